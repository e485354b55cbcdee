// Package dnstest is a loopback DNS server that answers from zone text as a
// recursive resolver would, and misbehaves on request. It never sends a query.
package dnstest

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/miekg/dns"
)

const (
	ednsSize = 1232
	// Room for a burst of queries, so that the only losses are those asked for.
	socketBuffer = 4 << 20
	bindAttempts = 20
)

// A Server answers over UDP and TCP on one port. Its methods are safe for concurrent use.
type Server struct {
	addr      string
	listeners []*dns.Server
	closed    chan struct{}
	closeOnce sync.Once

	mu      sync.Mutex
	zone    *zone
	faults  faults
	latency time.Duration
	asked   map[question]int
	total   int
}

type question struct {
	name  string
	qtype uint16
}

// Start serves the zone on a free port of 127.0.0.1. The text is in master
// file format, with "." as origin and a default TTL of 60 s.
func Start(zone string) (*Server, error) { return StartAt("127.0.0.1:0", zone) }

// StartAt is Start on a given loopback address.
func StartAt(addr, zone string) (*Server, error) {
	s := &Server{closed: make(chan struct{}), asked: map[question]int{}}
	if err := s.SetZone(zone); err != nil {
		return nil, err
	}
	tcp, udp, err := listen(addr)
	if err != nil {
		return nil, err
	}
	s.addr = tcp.Addr().String()
	for _, listener := range []*dns.Server{{Listener: tcp}, {PacketConn: udp}} {
		started := make(chan error, 2)
		listener.Handler = dns.HandlerFunc(s.serve)
		listener.NotifyStartedFunc = func() { started <- nil }
		go func() { started <- listener.ActivateAndServe() }()
		if err := <-started; err != nil {
			s.Close()
			return nil, errors.Join(err, tcp.Close(), udp.Close())
		}
		s.listeners = append(s.listeners, listener)
	}
	return s, nil
}

// listen finds a port that is free for both protocols.
func listen(addr string) (tcp net.Listener, udp *net.UDPConn, err error) {
	if parsed, err := netip.ParseAddrPort(addr); err != nil || !parsed.Addr().IsLoopback() {
		return nil, nil, fmt.Errorf("%q is not a loopback IP address and port", addr)
	}
	for range bindAttempts {
		tcp, err = net.Listen("tcp", addr)
		if err != nil {
			return nil, nil, err
		}
		bound := netip.MustParseAddrPort(tcp.Addr().String())
		udp, err = net.ListenUDP("udp", net.UDPAddrFromAddrPort(bound))
		if err == nil {
			_ = udp.SetReadBuffer(socketBuffer) // the default size serves too
			return tcp, udp, nil
		}
		err = errors.Join(err, tcp.Close())
	}
	return nil, nil, err
}

// Addr is the server's host:port.
func (s *Server) Addr() string { return s.addr }

// Close stops the server and abandons delayed answers. It may be called twice.
func (s *Server) Close() {
	s.closeOnce.Do(func() {
		close(s.closed)
		for _, listener := range s.listeners {
			_ = listener.Shutdown() // fails only for one that never started
		}
	})
}

// SetZone replaces all records.
func (s *Server) SetZone(text string) error {
	replacement := newZone()
	if err := replacement.add(text); err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.zone = replacement
	return nil
}

// Add adds the records of some zone text, or none if it does not parse.
func (s *Server) Add(text string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.zone.add(text)
}

// Remove deletes a name's records of the given types, such as "A", or all of them.
func (s *Server) Remove(name string, types ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.zone.remove(dns.CanonicalName(name), types)
}

// SetFaults replaces all faults with those in the text, one "NAME TYPE FAULT" a
// line. NAME is a name, "*.name" for all below it, or "*"; TYPE is a type or "*".
// The most specific line applies. FAULT is one of:
//
//	SERVFAIL, REFUSED  answer with that code
//	TIMEOUT            never answer
//	LOSSY              ignore the first query for each question
//	DELAY=50ms         answer late
//	BOGUS              fail as a validating resolver does, unless checking is disabled
//	TRUNCATE           answer over TCP only
//	GARBAGE            send bytes that are no DNS message
//	MISMATCH           answer another question
//	WRONGID            answer with another message ID
//	HUGE               pad the answer to nearly 64 KiB with records of other names
//	REFERRAL           refer to other servers instead of answering
//	NORECURSION        answer without offering recursion
func (s *Server) SetFaults(text string) error {
	parsed, err := parseFaults(text)
	if err != nil {
		return err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = parsed
	return nil
}

// SetLatency delays every answer, as distance would.
func (s *Server) SetLatency(latency time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latency = latency
}

// Queries counts the queries received.
func (s *Server) Queries() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.total
}

// QueriesFor counts the queries received for a name and a type such as "A".
func (s *Server) QueriesFor(name, qtype string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.asked[question{dns.CanonicalName(name), dns.StringToType[qtype]}]
}

func (s *Server) serve(w dns.ResponseWriter, query *dns.Msg) {
	if len(query.Question) != 1 {
		return
	}
	packet, delay := s.answer(query, w.LocalAddr().Network() == "udp")
	if packet == nil {
		return
	}
	select {
	case <-time.After(delay):
		_, _ = w.Write(packet) // the client may have given up
	case <-s.closed:
	}
}

// answer gives the bytes to send, if any, and how long to wait first.
func (s *Server) answer(query *dns.Msg, overUDP bool) ([]byte, time.Duration) {
	s.mu.Lock()
	defer s.mu.Unlock()
	q := question{dns.CanonicalName(query.Question[0].Name), query.Question[0].Qtype}
	s.total++
	s.asked[q]++

	reply := new(dns.Msg).SetReply(query)
	reply.RecursionAvailable = true
	size := dns.MinMsgSize
	if opt := query.IsEdns0(); opt != nil {
		size = min(int(opt.UDPSize()), ednsSize)
		reply.SetEdns0(ednsSize, opt.Do())
	}
	if !overUDP {
		size = dns.MaxMsgSize
	}
	s.zone.resolve(reply)
	fault := s.faults.match(q)
	return fault.render(reply, delivery{overUDP: overUDP, size: size, first: s.asked[q] == 1}), s.latency + fault.delay
}
