package lab

import (
	"fmt"
	"net"
	"slices"

	"github.com/miekg/dns"
)

// Addresses for the lab's DNS. They are from the documentation ranges, and are never dialled.
const (
	// EdgeAddress is the fleet's public address.
	EdgeAddress = "192.0.2.10"
	// ElsewhereAddress is somebody else's web server, which answers 404 as every other address does.
	ElsewhereAddress = "198.51.100.7"
)

// TTL is that of the records that [Lab.Point] writes, in seconds.
const TTL = 5

// Point gives each hostname this IPv4 address, in place of any it had.
func (l *Lab) Point(address string, hostnames ...string) error {
	for _, hostname := range hostnames {
		l.DNS.Remove(hostname, "A")
		if err := l.DNS.Add(fmt.Sprintf("%s %d A %s", dns.Fqdn(hostname), TTL, address)); err != nil {
			return err
		}
	}
	return nil
}

// startNATResolver stands in for the routing between public addresses and
// loopback. It answers as the lab's DNS does, but every name that has an IPv4
// address has 127.0.0.1, so cert-manager and Pebble can dial nothing else.
func (l *Lab) startNATResolver() (string, error) {
	var e endpoint
	if err := reserve(&e); err != nil {
		return "", err
	}
	for _, network := range []string{"udp", "tcp"} {
		started := make(chan error, 2)
		server := &dns.Server{
			Net: network, Addr: e.String(), Handler: dns.HandlerFunc(l.translateAddresses),
			NotifyStartedFunc: func() { started <- nil },
		}
		go func() { started <- server.ListenAndServe() }()
		if err := <-started; err != nil {
			return "", err
		}
		l.onClose(server.Shutdown)
	}
	return e.String(), nil
}

func (l *Lab) translateAddresses(w dns.ResponseWriter, query *dns.Msg) {
	upstream := dns.Client{Net: w.LocalAddr().Network()}
	reply, _, err := upstream.Exchange(query, l.DNS.Addr())
	if err != nil {
		reply = new(dns.Msg).SetRcode(query, dns.RcodeServerFailure)
	}
	reply.Answer = slices.DeleteFunc(reply.Answer, func(record dns.RR) bool { return record.Header().Rrtype == dns.TypeAAAA })
	for _, record := range reply.Answer {
		if a, ok := record.(*dns.A); ok {
			a.A = net.ParseIP(loopback)
		}
	}
	_ = w.WriteMsg(reply) // A client that has gone needs no answer.
}
