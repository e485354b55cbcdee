package resolver

import (
	"cmp"
	"net"
	"net/netip"
	"slices"
	"strings"
	"time"

	"github.com/miekg/dns"

	"github.com/certfence/certfence/policy/preflight"
)

const maxAliases = 32

// A chain reads replies, following aliases from the name asked and ignoring all
// records off that path. A DNAME is followed through the CNAME that comes with it.
type chain struct {
	question preflight.Question
	found    resolution
}

func newChain(question preflight.Question) *chain {
	return &chain{question: question, found: resolution{ttl: maxLifetime}}
}

// end is the last name reached.
func (c *chain) end() string {
	if count := len(c.found.Aliases); count > 0 {
		return c.found.Aliases[count-1]
	}
	return c.question.Name
}

// follow reads a reply about the chain's end. Unless the walk has ended, the
// reply stopped at an alias, and the new end must be asked about.
func (c *chain) follow(reply *dns.Msg) (found resolution, ended bool) {
	if slices.ContainsFunc(extendedErrors(reply), admitsTampering) {
		return failure(problemUnreliable), true
	}
	if c.question.Type == preflight.TypeCNAME && conclusive(reply) {
		return c.readAlias(reply)
	}
	before := len(c.found.Aliases)
	looped := c.followAliases(reply.Answer)
	switch {
	case looped && (conclusive(reply) || reply.Rcode == dns.RcodeServerFailure):
		return c.finish(preflight.Looped), true
	case !conclusive(reply):
		return failure(cmp.Or(dns.RcodeToString[reply.Rcode], "unknown error code")), true
	case len(c.found.Aliases) > maxAliases:
		return failure(problemLongChain), true
	}
	wellFormed := c.collect(reply.Answer)
	switch {
	case !wellFormed:
		return failure(problemMalformed), true
	case c.found.hasRecords:
		return c.finish(preflight.Answered), true
	}
	return c.readAbsence(reply, len(c.found.Aliases) > before)
}

// readAlias reads the reply to a question of type CNAME, which is about one hop only.
func (c *chain) readAlias(reply *dns.Msg) (found resolution, ended bool) {
	alias, isAlias := first[*dns.CNAME](ownedBy(c.question.Name, reply.Answer))
	switch {
	case !isAlias:
		return c.readAbsence(reply, false)
	case alias.Target == "":
		return failure(problemMalformed), true
	}
	c.limitTTL(alias.Hdr.Ttl)
	c.found.Aliases, c.found.hasRecords = []string{plainName(alias.Target)}, true
	return c.finish(preflight.Answered), true
}

// readAbsence tells a denial from a reply that merely lacks the answer (RFC 2308).
func (c *chain) readAbsence(reply *dns.Msg, advanced bool) (found resolution, ended bool) {
	soa, hasSOA := first[*dns.SOA](reply.Ns)
	_, hasNS := first[*dns.NS](reply.Ns)
	if hasSOA {
		c.limitTTL(min(soa.Hdr.Ttl, soa.Minttl))
	}
	switch {
	case !reply.RecursionAvailable:
		return failure(problemNotRecursive), true
	case !hasSOA && advanced:
		return resolution{}, false
	case !hasSOA && hasNS && reply.Rcode == dns.RcodeSuccess:
		return failure(problemNotRecursive), true
	case !hasSOA:
		c.found.ttl = min(c.found.ttl, failureLifetime)
	}
	if reply.Rcode == dns.RcodeNameError {
		return c.finish(preflight.NXDomain), true
	}
	return c.finish(preflight.Answered), true
}

func (c *chain) followAliases(records []dns.RR) (looped bool) {
	for len(c.found.Aliases) <= maxAliases {
		alias, found := first[*dns.CNAME](ownedBy(c.end(), records))
		if !found {
			break
		}
		target := plainName(alias.Target)
		looped = target == c.question.Name || slices.Contains(c.found.Aliases, target)
		c.found.Aliases = append(c.found.Aliases, target)
		c.limitTTL(alias.Hdr.Ttl)
		if looped {
			break
		}
	}
	return looped
}

// collect takes the records asked for at the chain's end, and reports whether they are sound.
func (c *chain) collect(records []dns.RR) bool {
	for _, record := range ownedBy(c.end(), records) {
		if dns.TypeToString[record.Header().Rrtype] != string(c.question.Type) {
			continue
		}
		if record.Header().Rdlength == 0 {
			return false
		}
		c.limitTTL(record.Header().Ttl)
		c.found.hasRecords = true
		switch record := record.(type) {
		case *dns.SOA:
			c.found.SOA = true
		case *dns.NS:
			c.found.NS = append(c.found.NS, plainName(record.Ns))
		case *dns.TXT:
			c.found.TXT = append(c.found.TXT, strings.Join(record.Txt, ""))
		case *dns.A:
			c.addAddress(record.A.To4())
		case *dns.AAAA:
			c.addAddress(record.AAAA)
		case *dns.CAA:
			c.found.CAA = append(c.found.CAA, preflight.CAA{Flags: record.Flag, Tag: record.Tag, Value: record.Value})
		}
	}
	return true
}

func (c *chain) addAddress(ip net.IP) {
	if addr, ok := netip.AddrFromSlice(ip); ok {
		c.found.Addresses = append(c.found.Addresses, addr)
	}
}

func (c *chain) limitTTL(seconds uint32) {
	c.found.ttl = min(c.found.ttl, time.Duration(seconds)*time.Second)
}

func (c *chain) finish(status preflight.Status) resolution {
	c.found.Status = status
	return c.found
}

func ownedBy(name string, records []dns.RR) (owned []dns.RR) {
	for _, record := range records {
		if header := record.Header(); header.Class == dns.ClassINET && plainName(header.Name) == name {
			owned = append(owned, record)
		}
	}
	return owned
}

func recordsOf[T dns.RR](records []dns.RR) (found []T) {
	for _, record := range records {
		if typed, ok := record.(T); ok {
			found = append(found, typed)
		}
	}
	return found
}

func first[T dns.RR](records []dns.RR) (record T, ok bool) {
	if found := recordsOf[T](records); len(found) > 0 {
		return found[0], true
	}
	return record, false
}

// plainName writes a name from the wire as package preflight does.
func plainName(name string) string { return strings.TrimSuffix(strings.ToLower(name), ".") }
