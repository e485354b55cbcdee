package boulder

import (
	"context"
	"net"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/letsencrypt/boulder/bdns"
	"github.com/miekg/dns"
	"github.com/weppos/publicsuffix-go/publicsuffix"
)

// suffixes are the ICANN section of Boulder's public suffix list, without wildcards.
var suffixes = sync.OnceValue(func() (names []string) {
	for _, rule := range publicsuffix.DefaultRules() {
		if !rule.Private {
			names = append(names, rule.Value)
		}
	}
	return names
})

var topLevelDomains = sync.OnceValue(func() map[string]bool {
	domains := map[string]bool{}
	for _, suffix := range suffixes() {
		domains[suffix[strings.LastIndex(suffix, ".")+1:]] = true
	}
	return domains
})

// A zone holds records by owner. It stands in for a recursive resolver, at which every name
// exists that ends in a top-level domain on Boulder's list.
type zone map[string][]dns.RR

func (z zone) add(t *testing.T, text string) {
	t.Helper()
	record, err := dns.NewRR(text)
	if err != nil {
		t.Fatal(err)
	}
	z[record.Header().Name] = append(z[record.Header().Name], record)
}

func (z zone) ServeDNS(out dns.ResponseWriter, query *dns.Msg) {
	reply := new(dns.Msg).SetReply(query)
	reply.RecursionAvailable, reply.Compress = true, true
	name, qtype := query.Question[0].Name, query.Question[0].Qtype
	labels := dns.SplitDomainName(name)
	if !topLevelDomains()[labels[len(labels)-1]] {
		reply.Rcode = dns.RcodeNameError
	} else if len(labels) == 1 && qtype == dns.TypeSOA {
		reply.Answer = []dns.RR{&dns.SOA{Hdr: dns.RR_Header{Name: name, Rrtype: qtype, Class: dns.ClassINET}, Ns: name, Mbox: name}}
	}
	if records := z[name]; len(records) > 0 && qtype != dns.TypeCNAME {
		if alias, ok := records[0].(*dns.CNAME); ok {
			reply.Answer, name = append(reply.Answer, alias), alias.Target
		}
	}
	for _, record := range z[name] {
		if record.Header().Rrtype == qtype {
			reply.Answer = append(reply.Answer, record)
		}
	}
	_ = out.WriteMsg(reply) // the client asks again
}

func (z zone) serve(t *testing.T) (address string) {
	t.Helper()
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	go func() { _ = dns.ActivateAndServe(nil, conn, z) }() // it ends when conn is closed
	return conn.LocalAddr().String()
}

// A udpClient takes the place of Boulder's own, which speaks only DNS over HTTPS. The CAA check needs one method.
type udpClient struct {
	bdns.Client
	t       *testing.T
	address string
}

func (c udpClient) LookupCAA(ctx context.Context, name string) (*bdns.Result[*dns.CAA], string, error) {
	client := dns.Client{Timeout: time.Minute}
	reply, _, err := client.ExchangeContext(ctx, new(dns.Msg).SetQuestion(dns.Fqdn(name), dns.TypeCAA).SetEdns0(4096, false), c.address)
	if err != nil {
		c.t.Error(err) // Boulder would take it for a refusal
		return nil, c.address, err
	}
	result := &bdns.Result[*dns.CAA]{Msg: reply}
	for _, record := range reply.Answer {
		if caa, ok := record.(*dns.CAA); ok {
			result.Final = append(result.Final, caa)
		}
	}
	return result, c.address, nil
}
