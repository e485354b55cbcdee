package dnstest

import (
	"fmt"
	"slices"
	"strings"

	"github.com/miekg/dns"
)

const (
	defaultTTL = 60
	maxAliases = 64
)

// A zone holds the records of the whole name space, by canonical owner name.
type zone struct {
	records map[string][]dns.RR
	// population counts the records at and below each name, which tells an
	// empty non-terminal from a name that does not exist.
	population map[string]int
}

func newZone() *zone {
	return &zone{records: map[string][]dns.RR{}, population: map[string]int{}}
}

func (z *zone) add(text string) error {
	parser := dns.NewZoneParser(strings.NewReader(text+"\n"), ".", "")
	parser.SetDefaultTTL(defaultTTL)
	var parsed []dns.RR
	for record, more := parser.Next(); more; record, more = parser.Next() {
		parsed = append(parsed, record)
	}
	if err := parser.Err(); err != nil {
		return fmt.Errorf("reading zone: %w", err)
	}
	for _, record := range parsed {
		owner := dns.CanonicalName(record.Header().Name)
		z.records[owner] = append(z.records[owner], record)
		z.populate(owner, 1)
	}
	return nil
}

func (z *zone) remove(owner string, types []string) {
	before := len(z.records[owner])
	z.records[owner] = slices.DeleteFunc(z.records[owner], func(record dns.RR) bool {
		return len(types) == 0 || slices.Contains(types, dns.TypeToString[record.Header().Rrtype])
	})
	z.populate(owner, len(z.records[owner])-before)
}

func (z *zone) populate(owner string, change int) {
	for name := owner; name != "."; name = parent(name) {
		z.population[name] += change
	}
}

// exists takes every top-level domain to exist, so that zones need not list them.
func (z *zone) exists(name string) bool { return z.population[name] > 0 || parent(name) == "." }

// resolve fills in the reply to its question. A loop ends with the chain so far.
func (z *zone) resolve(reply *dns.Msg) {
	name, qtype := reply.Question[0].Name, reply.Question[0].Qtype
	var visited []string
	for len(visited) < maxAliases && !slices.Contains(visited, dns.CanonicalName(name)) {
		visited = append(visited, dns.CanonicalName(name))
		records, dname, exists := z.find(name)
		if dname != nil {
			reply.Answer = append(reply.Answer, dname)
		}
		if aliases := ofType(records, dns.TypeCNAME); len(aliases) > 0 && qtype != dns.TypeCNAME {
			reply.Answer = append(reply.Answer, aliases[0])
			name = aliases[0].(*dns.CNAME).Target
			continue
		}
		wanted := ofType(records, qtype)
		reply.Answer = append(reply.Answer, wanted...)
		if len(wanted) == 0 {
			reply.Ns = []dns.RR{z.soa(dns.CanonicalName(name))}
		}
		if !exists {
			reply.Rcode = dns.RcodeNameError
		}
		return
	}
}

// find gives a name's records: its own, a wildcard's, or the CNAME that a DNAME implies.
func (z *zone) find(name string) (records []dns.RR, dname dns.RR, exists bool) {
	canonical := dns.CanonicalName(name)
	encloser := canonical
	for !z.exists(encloser) {
		encloser = parent(encloser)
	}
	if encloser == canonical {
		return z.records[canonical], nil, true
	}
	if dnames := ofType(z.records[encloser], dns.TypeDNAME); len(dnames) > 0 {
		redirect := dnames[0].(*dns.DNAME)
		alias := &dns.CNAME{
			Hdr:    header(name, dns.TypeCNAME, redirect.Hdr.Ttl),
			Target: strings.TrimSuffix(canonical, encloser) + redirect.Target,
		}
		return []dns.RR{alias}, redirect, true
	}
	for _, record := range z.records["*."+encloser] {
		expanded := dns.Copy(record)
		expanded.Header().Name = name
		records = append(records, expanded)
	}
	return records, nil, z.exists("*." + encloser)
}

// soa is the nearest SOA record, which sets how long an absence may be cached.
func (z *zone) soa(name string) dns.RR {
	for ; ; name = parent(name) {
		if found := ofType(z.records[name], dns.TypeSOA); len(found) > 0 {
			return found[0]
		}
		if name == "." {
			return &dns.SOA{Hdr: header(".", dns.TypeSOA, defaultTTL), Ns: "ns.invalid.", Mbox: "hostmaster.invalid.", Minttl: defaultTTL}
		}
	}
}

func ofType(records []dns.RR, rrtype uint16) []dns.RR {
	return slices.DeleteFunc(slices.Clone(records), func(record dns.RR) bool { return record.Header().Rrtype != rrtype })
}

func header(name string, rrtype uint16, ttl uint32) dns.RR_Header {
	return dns.RR_Header{Name: name, Rrtype: rrtype, Class: dns.ClassINET, Ttl: ttl}
}

func parent(name string) string {
	next, last := dns.NextLabel(name, 0)
	if last {
		return "."
	}
	return name[next:]
}
