package lab

import (
	"io"
	"net"
	"sync/atomic"
)

// A balancer stands in for a Service: it sends each new connection to the next
// ready replica, and leaves established connections alone.
type balancer struct {
	endpoint endpoint
	ready    func() []endpoint
	turn     atomic.Uint32
}

func (l *Lab) startBalancer(ready func() []endpoint) (*balancer, error) {
	listener, endpoint, err := l.listen()
	if err != nil {
		return nil, err
	}
	b := &balancer{endpoint: endpoint, ready: ready}
	go func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			go b.forward(conn)
		}
	}()
	return b, nil
}

// forward reports no errors: as with a Service, the caller sees its connection close.
func (b *balancer) forward(caller net.Conn) {
	defer func() { _ = caller.Close() }()
	ready := b.ready()
	if len(ready) == 0 {
		return
	}
	replica, err := net.Dial("tcp", ready[int(b.turn.Add(1))%len(ready)].String())
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(replica, caller)
		_ = replica.Close()
	}()
	_, _ = io.Copy(caller, replica)
}
