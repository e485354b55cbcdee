package preflight

import (
	"cmp"
	"slices"

	"github.com/certfence/certfence/policy/finding"
)

const (
	challengeLabel = "_acme-challenge."
	// probeLabel is in no zone, so only a wildcard or a DNAME can give it a CNAME.
	probeLabel = "_certfence-probe."

	maxChallengeAliases = 8
)

// A ChallengeTrace is the way from a name's _acme-challenge to the zone that
// the CA reads it in. A field is set only if answers prove it.
type ChallengeTrace struct {
	Name string
	// Aliases are the CNAME targets that Name leads through, in order.
	Aliases []string
	Looped  bool
	// Explicit is set if the first alias is a record of Name's own, and Wildcard
	// if other names beside it have the same. DNS may prove neither.
	Explicit, Wildcard bool

	// Zone holds the end of the aliases, where the CA reads and "cnameStrategy: Follow" writes.
	Zone    string
	Servers []string
	// Unregistered is the end's domain, if that does not exist.
	Unregistered string

	// WriteZone holds Name itself, where "cnameStrategy: None" writes.
	WriteZone    string
	WriteServers []string
	// WriteUnregistered is Name's domain, if that does not exist.
	WriteUnregistered string

	// TXT holds the values at the end of the aliases. Only Check.Traces asks for them.
	TXT      []string
	TXTKnown bool

	// Inconclusive is a Pending or LookupFailed finding if an answer was missing.
	Inconclusive finding.Finding
}

// End is the name that the CA reads the TXT record at.
func (t *ChallengeTrace) End() string {
	if len(t.Aliases) == 0 {
		return t.Name
	}
	return t.Aliases[len(t.Aliases)-1]
}

// Challenge follows cert-manager's own way from the _acme-challenge of a name, or
// of a wildcard, to its zone. It returns nil for a name that cannot be looked up.
func (v View) Challenge(name string) *ChallengeTrace {
	host, _ := hostOf(name)
	if !askable(challengeLabel + host) {
		return nil
	}
	w := challengeWalk{view: v, trace: &ChallengeTrace{Name: challengeLabel + host}}
	t := w.trace
	end := w.followAliases()
	if len(t.Aliases) > 0 && askable(probeLabel+host) {
		t.Explicit, t.Wildcard = w.probe(host, t.Aliases[0])
	}
	t.WriteZone, t.WriteServers, t.WriteUnregistered = w.findZone(t.Name)
	if end != "" {
		t.Zone, t.Servers, t.Unregistered = w.findZone(end)
	}
	for i, alias := range t.Aliases {
		t.Aliases[i] = show(alias)
	}
	return t
}

type challengeWalk struct {
	view  View
	trace *ChallengeTrace
}

// ask returns an answer and whether it proves anything. If not, the trace is marked inconclusive.
func (w challengeWalk) ask(name string, recordType RecordType) (lookup, bool) {
	l := w.view.lookup(name, recordType)
	switch l.Status {
	case Answered, NXDomain:
		return l, true
	case Looped:
		// cert-manager's search for the zone stops here too, but not every provider needs that search.
		l.Problem = "its aliases loop"
	case Bogus:
		// Perhaps only the proof that there is no record is broken, and the TXT record will validate.
		l.Problem = "its DNSSEC signatures are bad"
	}
	if l.Status == Unanswered || w.trace.Inconclusive.Reason == "" {
		w.trace.Inconclusive = l.inconclusive(w.view)
	}
	return l, false
}

// followAliases asks for one CNAME after another, and returns the end, or "" if it reaches none.
func (w challengeWalk) followAliases() (end string) {
	t := w.trace
	for len(t.Aliases) <= maxChallengeAliases && askable(t.End()) {
		hop, ok := w.ask(t.End(), TypeCNAME)
		if !ok {
			return ""
		}
		if len(hop.Aliases) == 0 {
			return t.End()
		}
		target := hop.Aliases[0]
		t.Looped = target == t.Name || slices.Contains(t.Aliases, target)
		t.Aliases = append(t.Aliases, target)
		if t.Looped {
			return ""
		}
	}
	t.Inconclusive = cmp.Or(t.Inconclusive, finding.LookupFailed.Because(
		"the aliases of %s are too many or too odd to follow (%s), which proves nothing", t.Name, showChain(t.Aliases)))
	return ""
}

// probe tells a challenge name's own alias from a wildcard's, by asking about a name beside it.
func (w challengeWalk) probe(host, target string) (explicit, wildcard bool) {
	beside, proven := w.ask(probeLabel+host, TypeCNAME)
	if !proven || len(beside.Aliases) > 0 {
		return false, slices.Contains(beside.Aliases, target)
	}
	// During a challenge, the TXT record hides a wildcard further up, whose alias may still be cached.
	for above := parent(host); parent(above) != "" && above != icannSuffix(host); above = parent(above) {
		answer, ok := w.ask(probeLabel+above, TypeCNAME)
		proven, wildcard = proven && ok, wildcard || slices.Contains(answer.Aliases, target)
	}
	return proven && !wildcard, wildcard
}

// findZone returns the nearest name, at or above this one, that has an SOA record and is no alias.
func (w challengeWalk) findZone(name string) (zone string, servers []string, unregistered string) {
	for owner := range ancestry(name) {
		w.view.lookup(owner, TypeSOA) // so that the lookups overlap
	}
	domain := registeredDomain(name)
	domainMissing := false
	for owner := range ancestry(name) {
		soa, ok := w.ask(owner, TypeSOA)
		switch {
		case !ok:
			return "", nil, ""
		case len(soa.Aliases) > 0:
		case soa.SOA && domainMissing:
			return owner, nil, domain
		case soa.SOA:
			return owner, w.servers(owner), ""
		case owner == domain:
			domainMissing = soa.Status == NXDomain
		}
	}
	return "", nil, ""
}

func (w challengeWalk) servers(zone string) (servers []string) {
	ns, _ := w.ask(zone, TypeNS)
	for _, server := range slices.Sorted(slices.Values(ns.NS)) {
		servers = append(servers, show(server))
	}
	return servers
}
