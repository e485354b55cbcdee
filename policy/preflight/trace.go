package preflight

import (
	"net/netip"
	"slices"

	"github.com/certfence/certfence/policy/finding"
)

// A Trace is the evidence about one name at one resolver, for display. Its
// strings are escaped like those in messages.
type Trace struct {
	Name     string
	Resolver string
	// Aliases are the CNAME targets that lead to the addresses, in order.
	Aliases   []string
	Addresses []TracedAddress
	// CAAChecked is false for IP addresses, and for a CA whose identities are unknown.
	CAAChecked bool
	// CAAOwner is the name whose CAA records decide, or empty if none was found.
	CAAOwner string
	// CAA holds those records as in a zone file, sorted.
	CAA []string

	// Challenge is nil unless the name is validated by DNS-01.
	Challenge *ChallengeTrace
	// AddressFinding and CAAFinding are the two parts of the name's finding, by all resolvers together.
	// A part that is not checked is empty, and a finding that needs no DNS is the AddressFinding.
	AddressFinding, CAAFinding finding.Finding
}

// A TracedAddress is an address with its place.
type TracedAddress struct {
	Addr  netip.Addr
	Place Place
}

// Traces returns the Trace of the order's i-th name in each view. They are final if no answer was missing.
func (c *Check) Traces(i int, views []View) (traces []Trace, final bool) {
	s := c.subjects[i]
	var unfinished bool
	views = slices.Clone(views)
	for j := range views {
		views[j] = views[j].trackingUnanswered(&unfinished)
	}
	s.decided = c.checkName(s, views)
	address, caa := s.decided, finding.Finding{}
	if !s.decided.Found() && s.needsAddress() {
		address = reconcile(s, views, c.checkAddresses).Finding
	}
	if !s.decided.Found() && c.needsCAA(s) {
		caa = reconcile(s, views, c.checkCAA).Finding
	}
	for _, view := range views {
		trace := c.trace(s, view)
		trace.AddressFinding, trace.CAAFinding = address, caa
		if !s.decided.Found() && s.Method == DNS01 {
			trace.Challenge = traceChallenge(s, view)
		}
		traces = append(traces, trace)
	}
	return traces, !unfinished
}

// trace gathers what a view shows of a name. One that is decided without its
// records has no evidence, and a DNS-01 name has no addresses.
func (c *Check) trace(s subject, view View) Trace {
	trace := Trace{Name: show(s.Value), Resolver: view.Resolver}
	if s.decided.Reason != "" {
		return trace
	}
	if s.needsAddress() {
		d := s.destination(view)
		for _, alias := range d.aliases {
			trace.Aliases = append(trace.Aliases, show(alias))
		}
		places := c.locate(d, s.edge, view)
		for _, place := range []Place{PlaceEdge, PlaceProxy, PlaceElsewhere, PlaceReserved} {
			for _, addr := range places[place] {
				trace.Addresses = append(trace.Addresses, TracedAddress{addr, place})
			}
		}
	}
	trace.CAAChecked = c.needsCAA(s)
	if trace.CAAChecked {
		if set := findCAASet(s.host, view); len(set.CAA) > 0 {
			trace.CAAOwner, trace.CAA = show(set.Name), sortedTexts(set.CAA)
		}
	}
	return trace
}

func traceChallenge(s subject, view View) *ChallengeTrace {
	challenge := view.Challenge(s.Value)
	if challenge == nil {
		return nil
	}
	txt := view.lookup(challenge.Name, TypeTXT)
	challenge.TXTKnown = txt.Status == Answered || txt.Status == NXDomain
	for _, value := range slices.Sorted(slices.Values(txt.TXT)) {
		challenge.TXT = append(challenge.TXT, show(value))
	}
	return challenge
}
