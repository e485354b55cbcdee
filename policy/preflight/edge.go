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
	// suffixes are the domains below which each Gateway has a name of its own. own are those names
	// of one certificate's Gateway, and the first of them is also among the hostnames.
	suffixes, own []string
	proxies       policy.Ranges
	// configured is false if the edge is known only from Gateways and Ingresses, which may be behind NAT.
	configured bool
}

func configuredEdge(config policy.Edge) edge {
	e := edge{addresses: config.Addresses, proxies: config.Proxies, configured: config.Configured()}
	for _, hostname := range config.Hostnames {
		if host, wildcard := hostOf(hostname); wildcard {
			e.suffixes = append(e.suffixes, host)
		} else {
			e.hostnames = append(e.hostnames, host)
		}
	}
	return e
}

// forName adds what the name's Gateways and Ingresses show of the edge.
func (e edge) forName(name Name) edge {
	if e.configured {
		if e.own = name.OwnHostnames; len(e.own) > 0 {
			e.hostnames = slices.Concat(e.own[:1], e.hostnames)
		}
		return e
	}
	for _, address := range slices.Compact(slices.Sorted(slices.Values(name.GatewayAddresses))) {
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
// yet be the edge's: see edgeUncertainty.
func (c *Check) locate(d destination, e edge, view View) map[Place][]netip.Addr {
	places := map[Place][]netip.Addr{}
	for _, addr := range d.addresses {
		place := PlaceElsewhere
		switch {
		case !c.dials(addr):
			place = PlaceReserved
		case e.addresses.Contains(addr) || slices.ContainsFunc(d.names(), e.hasName) || e.resolvesTo(addr, d, view):
			place = PlaceEdge
		case e.proxies.Contains(addr) || cdnAt(d, addr) != "":
			place = PlaceProxy
		}
		places[place] = append(places[place], addr)
	}
	return places
}

// hasName reports whether a name is a hostname of the edge, or of any Gateway on it.
func (e edge) hasName(name string) bool {
	return slices.Contains(e.hostnames, name) || isBelow(name, e.suffixes)
}

// platformName returns the name or alias that only the platform can make resolve, or "". An alias
// of a Gateway other than the certificate's own is the tenant's mistake.
func (e edge) platformName(d destination) string {
	for _, name := range d.names() {
		mistaken := name != d.host && len(e.own) > 0 && !slices.Contains(e.own, name)
		if slices.Contains(e.hostnames, name) || (isBelow(name, e.suffixes) && !mistaken) {
			return name
		}
	}
	return ""
}

// resolvesTo reports whether a hostname of the edge has the address, or ends at
// the same name as d: a load balancer may give each lookup different addresses.
func (e edge) resolvesTo(addr netip.Addr, d destination, view View) bool {
	return slices.ContainsFunc(e.hostnames, func(hostname string) bool {
		ours := view.destinationOf(hostname)
		return slices.Contains(ours.addresses, addr) || ours.end() == d.end()
	})
}

// edgeUncertainty says why the edge may have addresses that were not seen, if it may.
func (c *Check) edgeUncertainty(s subject, view View) (first finding.Finding) {
	for _, hostname := range s.edge.hostnames {
		ours := view.destinationOf(hostname)
		_, bogus := ours.find(Bogus)
		_, absent := ours.find(NXDomain)
		switch f := ours.inconclusive(view); {
		case f.Reason == finding.Pending:
			return f
		case first.Found():
		case f.Found():
			first = f.Reason.Because("%s cannot be compared with the edge: %s", show(s.Value), f.Message)
		case absent && slices.Contains(s.edge.own, hostname) && len(s.edge.addresses)+len(s.edge.hostnames) > 1:
			// A Gateway's name is often published after its Certificates are made. The rest of the edge decides.
		case bogus || !slices.ContainsFunc(ours.addresses, c.dials):
			first = finding.EdgeUnknown.Because(
				"%s cannot be compared with the edge, whose hostname %s does not resolve to an address "+
					"that the CA can use; the operator should correct that name or preflight.edge.hostnames",
				show(s.Value), show(hostname))
		}
	}
	return first
}
