package preflight

import "net/netip"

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
}

// A TracedAddress is an address with its place.
type TracedAddress struct {
	Addr  netip.Addr
	Place Place
}

// Traces gives the Trace of the order's i-th name in each view. They are final if no answer was missing.
func (c *Check) Traces(i int, views []View) (traces []Trace, final bool) {
	c.startLookups(c.subjects[i], views)
	final = true
	for _, view := range views {
		traces = append(traces, c.Trace(i, View{Resolver: view.Resolver, Answer: func(question Question) Answer {
			answer := view.Answer(question)
			final = final && answer.Status != Unanswered
			return answer
		}}))
	}
	return traces, final
}

// Trace gathers what a view shows of the order's i-th name. A name that was
// judged without DNS has no evidence, and a DNS-01 name has no addresses.
func (c *Check) Trace(i int, view View) Trace {
	s := c.subjects[i]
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
	if trace.CAAChecked = c.needsCAA(s); trace.CAAChecked {
		if set := climb(s.host, view); len(set.CAA) > 0 {
			trace.CAAOwner, trace.CAA = show(set.Name), sortedTexts(set.CAA)
		}
	}
	return trace
}
