package resolver

import (
	"crypto"
	"net"
	"testing"
	"time"

	"github.com/miekg/dns"

	"github.com/certfence/certfence/policy/preflight"
)

type signer struct {
	key     *dns.DNSKEY
	private crypto.Signer
}

func newSigner(t *testing.T) signer {
	t.Helper()
	key := &dns.DNSKEY{
		Hdr:   dns.RR_Header{Name: "example.com.", Rrtype: dns.TypeDNSKEY, Class: dns.ClassINET, Ttl: 60},
		Flags: dns.ZONE | dns.SEP, Protocol: 3, Algorithm: dns.ECDSAP256SHA256,
	}
	private, err := key.Generate(256)
	must(t, err)
	return signer{key, private.(crypto.Signer)}
}

// sign returns the record with a signature that expires after the given time.
func (s signer) sign(t *testing.T, record dns.RR, remaining time.Duration) []dns.RR {
	t.Helper()
	signature := &dns.RRSIG{
		Algorithm: s.key.Algorithm, KeyTag: s.key.KeyTag(), SignerName: s.key.Hdr.Name,
		Inception: uint32(time.Now().Add(-48 * time.Hour).Unix()), Expiration: uint32(time.Now().Add(remaining).Unix()),
	}
	must(t, signature.Sign(s.private, []dns.RR{record}))
	return []dns.RR{record, signature}
}

// refusing answers by record type. It returns a bare SERVFAIL for an address, unless validation is off.
func refusing(t *testing.T, records map[uint16][]dns.RR) server {
	t.Helper()
	conn, err := net.ListenPacket("udp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { must(t, conn.Close()) })
	handler := dns.HandlerFunc(func(w dns.ResponseWriter, query *dns.Msg) {
		reply := new(dns.Msg).SetReply(query)
		reply.RecursionAvailable = true
		if qtype := query.Question[0].Qtype; qtype == dns.TypeA && !query.CheckingDisabled {
			reply.Rcode = dns.RcodeServerFailure
		} else {
			reply.Answer = records[qtype]
		}
		_ = w.WriteMsg(reply) // a lost reply fails the lookup
	})
	go func() { _ = dns.ActivateAndServe(nil, conn, handler) }() // it ends when conn is closed
	return server{address: conn.LocalAddr().String(), timeout: 10 * defaultTimeout}
}

func TestABareSERVFAILIsBogusOnlyWithProof(t *testing.T) {
	t.Parallel()
	zone, other := newSigner(t), newSigner(t)
	address, err := dns.NewRR(atEdge)
	must(t, err)
	ds := []dns.RR{zone.key.ToDS(dns.SHA256)}
	keys, signed := zone.sign(t, zone.key, time.Hour), zone.sign(t, address, time.Hour)
	altered, err := dns.NewRR(elsewhere)
	must(t, err)
	for title, row := range map[string]struct {
		ds, keys, answer []dns.RR
		want             preflight.Status
	}{
		"a cached failure of a sound zone":    {ds, keys, signed, preflight.Failed},
		"a cached failure of an unsigned one": {nil, nil, []dns.RR{address}, preflight.Failed},
		"old signatures that nobody trusts":   {nil, keys, zone.sign(t, address, -time.Hour), preflight.Failed},
		"expired keys":                        {ds, zone.sign(t, zone.key, -time.Hour), signed, preflight.Bogus},
		"an expired record":                   {ds, keys, zone.sign(t, address, -time.Hour), preflight.Bogus},
		"an altered record":                   {ds, keys, []dns.RR{altered, signed[1]}, preflight.Bogus},
		"a DS record for another key":         {[]dns.RR{other.key.ToDS(dns.SHA256)}, keys, signed, preflight.Bogus},
		"a DS record left behind":             {ds, nil, []dns.RR{address}, preflight.Bogus},
	} {
		s := refusing(t, map[uint16][]dns.RR{dns.TypeDS: row.ds, dns.TypeDNSKEY: row.keys, dns.TypeA: row.answer})
		if got := s.resolve(t.Context(), preflight.Question{Name: app, Type: preflight.TypeA}); got.Status != row.want {
			t.Errorf("%s: got status %d (%s), want %d", title, got.Status, got.Problem, row.want)
		}
	}
}
