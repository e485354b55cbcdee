package resolver

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"os"
	"strings"
	"time"

	"github.com/miekg/dns"
)

const (
	// ednsSize fits any path without fragments.
	ednsSize = 1232
	// A query is sent up to this often, evenly spread over the time that it has.
	maxSends = 3

	headerSize = 12
)

func newQuery(name string, qtype uint16) *dns.Msg {
	return new(dns.Msg).SetQuestion(dns.Fqdn(name), qtype).SetEdns0(ednsSize, false)
}

// exchange gets a whole reply to the query, or says why not.
func (s server) exchange(ctx context.Context, query *dns.Msg) (reply *dns.Msg, problem string) {
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	reply, problem = s.over(ctx, "udp", query, exchangeDatagrams)
	if problem != "" || !reply.Truncated {
		return reply, problem
	}
	reply, problem = s.over(ctx, "tcp", query, exchangeStream)
	if problem != "" || reply.Truncated {
		return nil, problemTruncated
	}
	return reply, ""
}

type transport func(conn net.Conn, query *dns.Msg, deadline time.Time) (reply *dns.Msg, problem string)

// over uses a socket of its own, whose random port makes replies hard to forge.
func (s server) over(ctx context.Context, network string, query *dns.Msg, exchange transport) (*dns.Msg, string) {
	conn, err := new(net.Dialer).DialContext(ctx, network, s.address)
	if err != nil {
		return nil, problemUnreachable
	}
	hangUp := func() { _ = conn.Close() } // nothing is left to flush
	defer hangUp()
	defer context.AfterFunc(ctx, func() {
		if errors.Is(ctx.Err(), context.Canceled) { // a deadline is the transport's to report
			hangUp()
		}
	})()
	deadline, _ := ctx.Deadline()
	return exchange(conn, query, deadline)
}

// exchangeDatagrams resends on the same socket, so that a late reply still
// counts. It reads on past a packet that is no reply, which anyone could have sent.
func exchangeDatagrams(conn net.Conn, query *dns.Msg, deadline time.Time) (*dns.Msg, string) {
	packet, err := query.Pack()
	if err != nil {
		return nil, problemMalformed
	}
	buffer := make([]byte, ednsSize+1)
	problem := problemTimeout
	for sendsLeft := time.Duration(maxSends); sendsLeft > 0; sendsLeft-- {
		_, err = conn.Write(packet)
		if err == nil {
			err = conn.SetReadDeadline(time.Now().Add(time.Until(deadline) / sendsLeft))
		}
		for err == nil {
			var size int
			size, err = conn.Read(buffer)
			if err != nil {
				break
			}
			if reply := decode(buffer[:size], query, size > ednsSize); reply != nil {
				return reply, ""
			}
			problem = problemGarbled
		}
		if !errors.Is(err, os.ErrDeadlineExceeded) {
			return nil, problemUnreachable
		}
	}
	return nil, problem
}

func exchangeStream(conn net.Conn, query *dns.Msg, deadline time.Time) (*dns.Msg, string) {
	framed := &dns.Conn{Conn: conn}
	if err := conn.SetDeadline(deadline); err != nil {
		return nil, problemUnreachable
	}
	if err := framed.WriteMsg(query); err != nil {
		return nil, problemUnreachable
	}
	if packet, err := framed.ReadMsgHeader(nil); err == nil {
		if reply := decode(packet, query, false); reply != nil {
			return reply, ""
		}
	}
	return nil, problemGarbled
}

// decode returns the packet as a reply to the query, or nil if it is none. One
// that overflowed the buffer counts as truncated.
func decode(packet []byte, query *dns.Msg, overflowed bool) *dns.Msg {
	reply := new(dns.Msg)
	err := reply.Unpack(packet)
	if len(packet) < headerSize || reply.Id != query.Id || !reply.Response || reply.Opcode != query.Opcode {
		return nil
	}
	reply.Truncated = reply.Truncated || overflowed
	if reply.Truncated {
		return reply // it may end anywhere, and will not be read
	}
	// The library accepts a message that stops short of the records it announces.
	answers, authorities := binary.BigEndian.Uint16(packet[6:]), binary.BigEndian.Uint16(packet[8:])
	if err != nil || len(reply.Answer) != int(answers) || len(reply.Ns) != int(authorities) {
		return nil
	}
	if len(reply.Question) == 0 && len(reply.Answer) == 0 && !conclusive(reply) {
		return reply // errors need not repeat the question
	}
	if len(reply.Question) != 1 || !sameQuestion(reply.Question[0], query.Question[0]) {
		return nil
	}
	return reply
}

func sameQuestion(a, b dns.Question) bool {
	return a.Qtype == b.Qtype && a.Qclass == b.Qclass && strings.EqualFold(a.Name, b.Name)
}
