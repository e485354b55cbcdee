package resolver

import (
	"net"
	"testing"

	"github.com/miekg/dns"

	"github.com/certfence/certfence/policy/preflight"
)

// A step returns the packets that answer one query. reply starts as an empty success.
type step func(t *testing.T, reply *dns.Msg) [][]byte

// scripted serves one step for each query over UDP, and has no TCP.
func scripted(t *testing.T, steps []step) server {
	t.Helper()
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	done := make(chan struct{})
	t.Cleanup(func() {
		must(t, conn.Close())
		<-done
	})
	go func() {
		defer close(done)
		buffer := make([]byte, ednsSize)
		for _, next := range steps {
			size, client, err := conn.ReadFrom(buffer)
			query := new(dns.Msg)
			if err != nil || query.Unpack(buffer[:size]) != nil {
				t.Error("an expected query did not arrive")
				return
			}
			reply := new(dns.Msg).SetReply(query)
			reply.RecursionAvailable = true
			for _, packet := range next(t, reply) {
				if _, err := conn.WriteTo(packet, client); err != nil {
					t.Error(err)
				}
			}
		}
	}()
	return server{address: conn.LocalAddr().String(), timeout: 10 * defaultTimeout}
}

func replying(rcode int, records ...string) step {
	return func(t *testing.T, reply *dns.Msg) [][]byte {
		reply.Rcode = rcode
		for _, text := range records {
			record, err := dns.NewRR(text)
			if err != nil {
				t.Error(err)
				return nil
			}
			reply.Answer = append(reply.Answer, record)
		}
		packet, err := reply.Pack()
		if err != nil {
			t.Error(err)
		}
		return [][]byte{packet}
	}
}

func explaining(rcode int, extended uint16) step {
	return func(t *testing.T, reply *dns.Msg) [][]byte {
		reply.SetEdns0(ednsSize, false).IsEdns0().Option = []dns.EDNS0{&dns.EDNS0_EDE{InfoCode: extended}}
		return replying(rcode)(t, reply)
	}
}

func TestUnusualReplies(t *testing.T) {
	t.Parallel()
	good, servfail := replying(dns.RcodeSuccess, atEdge), replying(dns.RcodeServerFailure)
	empty := replying(dns.RcodeSuccess)
	afterNoise := func(t *testing.T, reply *dns.Msg) [][]byte {
		header := replying(dns.RcodeSuccess)(t, reply)[0]
		whole := good(t, reply)[0]
		return [][]byte{{}, []byte("noise"), whole[:len(header)], whole[:len(whole)-1], whole}
	}
	truncated := func(t *testing.T, reply *dns.Msg) [][]byte {
		reply.Truncated = true
		return replying(dns.RcodeSuccess)(t, reply)
	}
	for title, row := range map[string]struct {
		steps []step
		want  string // the problem, or else the label
	}{
		"noise and cut-off packets first":       {[]step{afterNoise}, "answer"},
		"truncation without TCP":                {[]step{truncated}, problemTruncated},
		"a passing SERVFAIL":                    {[]step{servfail, good, good}, "answer"},
		"a cached SERVFAIL in an unsigned zone": {[]step{servfail, good, servfail, empty, empty, empty, empty, empty}, "SERVFAIL"},
		"SERVFAIL for another cause":            {[]step{explaining(dns.RcodeServerFailure, dns.ExtendedErrorCodeCachedError), empty}, "SERVFAIL"},
		"a filtered name":                       {[]step{explaining(dns.RcodeNameError, dns.ExtendedErrorCodeBlocked)}, problemUnreliable},
		"a loop with SERVFAIL":                  {[]step{replying(dns.RcodeServerFailure, "app.example.com. CNAME app.example.com.")}, "broken"},
		"an address without data":               {[]step{replying(dns.RcodeSuccess, "app.example.com. A")}, problemMalformed},
		"another class":                         {[]step{replying(dns.RcodeSuccess, "app.example.com. CH A 192.0.2.10")}, "negative"},
		"an alias left unfollowed": {[]step{
			replying(dns.RcodeSuccess, "app.example.com. CNAME lb.example.org."), replying(dns.RcodeSuccess, "lb.example.org. A 192.0.2.10"),
		}, "answer"},
	} {
		t.Run(title, func(t *testing.T) {
			found := scripted(t, row.steps).resolve(t.Context(), preflight.Question{Name: app, Type: preflight.TypeA})
			got := found.Problem
			if got == "" {
				got = found.label()
			}
			if got != row.want {
				t.Errorf("got %q, want %q", got, row.want)
			}
		})
	}
}

func FuzzReply(f *testing.F) {
	query := newQuery(app, dns.TypeA)
	query.Id = 1
	for _, text := range []string{atEdge, "app.example.com. CNAME app.example.com.", "app.example.com. CNAME lb.example.org."} {
		reply := new(dns.Msg).SetReply(query)
		reply.RecursionAvailable = true
		record, err := dns.NewRR(text)
		must(f, err)
		reply.Answer = []dns.RR{record}
		packet, err := reply.Pack()
		must(f, err)
		f.Add(packet)
	}
	f.Fuzz(func(t *testing.T, packet []byte) {
		reply := decode(packet, query, false)
		if reply == nil || reply.Truncated {
			return
		}
		walk := newChain(preflight.Question{Name: app, Type: preflight.TypeA})
		found, ended := walk.follow(reply)
		switch {
		case !ended && walk.end() == app:
			t.Error("the walk would ask the same question for ever")
		case ended && found.Status == preflight.Unanswered:
			t.Error("the walk ended without a status")
		case found.hasRecords && found.Status != preflight.Answered:
			t.Errorf("status %d came with records", found.Status)
		}
	})
}
