package preflight

import (
	"net/netip"
	"slices"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
)

// An edge is where challenges are answered.
type edge struct {
	addresses policy.Ranges
	hostnames []string
	proxies   policy.Ranges
	// configured is false if the edge is known only from Gateways and Ingresses, which may be behind NAT.
	configured bool
}

func configuredEdge(config policy.Edge) edge {
	e := edge{addresses: config.Addresses, proxies: config.Proxies}
	for _, hostname := range config.Hostnames {
		e.hostnames = append(e.hostnames, canonical(hostname))
	}
	e.configured = !e.empty()
	return e
}

func (e edge) withStatusAddresses(statusAddresses []string) edge {
	for _, address := range slices.Compact(slices.Sorted(slices.Values(statusAddresses))) {
		if _, err := netip.ParseAddr(address); err == nil {
			e.addresses = append(slices.Clip(e.addresses), address)
		} else if hostname := canonical(address); askable(hostname) {
			e.hostnames = append(slices.Clip(e.hostnames), hostname)
		}
	}
	return e
}

func (e edge) empty() bool { return len(e.addresses)+len(e.hostnames) == 0 }

// String lists its hostnames, addresses and ranges, for the operator.
func (e edge) String() string {
	return showList(slices.Concat(e.hostnames, e.addresses), "or", show)
}

// A Place says whose an address is.
type Place string

// The places.
const (
	PlaceEdge      Place = "edge"
	PlaceProxy     Place = "proxy"
	PlaceElsewhere Place = "elsewhere" // not known to be the edge's
	PlaceReserved  Place = "reserved"  // the CA will not dial it
)

// locate sorts a destination's addresses by place. Those placed elsewhere may
// yet be the edge's: see edgeDoubt.
func (c *Check) locate(d destination, e edge, view View) map[Place][]netip.Addr {
	places := map[Place][]netip.Addr{}
	for _, addr := range d.addresses {
		place := PlaceElsewhere
		switch {
		case !c.dials(addr):
			place = PlaceReserved
		case e.addresses.Contains(addr) || e.isNamedBy(d) || e.resolvesTo(addr, d, view):
			place = PlaceEdge
		case e.proxies.Contains(addr):
			place = PlaceProxy
		}
		places[place] = append(places[place], addr)
	}
	return places
}

// isNamedBy reports whether the name or one of its aliases is a hostname of the edge.
func (e edge) isNamedBy(d destination) bool {
	return slices.ContainsFunc(e.hostnames, func(hostname string) bool {
		return hostname == d.host || slices.Contains(d.aliases, hostname)
	})
}

// resolvesTo reports whether a hostname of the edge has the address, or ends at
// the same name as d: a load balancer may give each lookup different addresses.
func (e edge) resolvesTo(addr netip.Addr, d destination, view View) bool {
	return slices.ContainsFunc(e.hostnames, func(hostname string) bool {
		ours := view.destinationOf(hostname)
		return slices.Contains(ours.addresses, addr) || ours.end() == d.end()
	})
}

// edgeDoubt says why the edge may have addresses that were not seen, if it may.
func (c *Check) edgeDoubt(s subject, view View) (doubt finding.Finding, found bool) {
	for _, hostname := range s.edge.hostnames {
		ours := view.destinationOf(hostname)
		f, inconclusive := ours.doubt(view)
		_, bogus := ours.find(Bogus)
		switch {
		case f.Reason == finding.Pending:
			return f, true
		case found: // keep the first doubt, but look on for a pending one
		case inconclusive:
			f.Message = show(s.Value) + " cannot be compared with the edge: " + f.Message
			doubt, found = f, true
		case bogus || !slices.ContainsFunc(ours.addresses, c.dials):
			doubt, found = finding.EdgeUnknown.Because(
				"%s cannot be compared with the edge, whose hostname %s does not resolve to an address "+
					"that the CA can use; the operator should correct that name or preflight.edge.hostnames",
				show(s.Value), show(hostname)), true
		}
	}
	return doubt, found
}
