package preflight

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/certfence/certfence/policy/finding"
)

// checkAddresses decides whether an HTTP-01 challenge would arrive at the edge.
func (c *Check) checkAddresses(s subject, view View) viewResult {
	d := s.destination(view)
	incomplete := d.inconclusive(view)
	if incomplete.Reason == finding.Pending {
		return viewResult{Finding: incomplete}
	}
	var f finding.Finding
	if len(d.addresses) == 0 {
		f = c.checkAbsence(d)
	} else {
		f = c.checkPlaces(s, d, view)
	}
	o := viewResult{Finding: f, addresses: d.addresses}
	switch {
	case f.Verdict != finding.Fail:
	case incomplete.Found():
		// The CA needs only one family, and may be able to look up the one that we could not.
		o.Finding = incomplete
	case f.Reason != finding.DNSSECBogus:
		o.Finding = c.withRemedy(f, s, d, view.trackingUnanswered(&o.unfinished))
	}
	return o
}

// checkAbsence says why a name has no address.
func (c *Check) checkAbsence(d destination) finding.Finding {
	for _, status := range []Status{Bogus, Looped} {
		if family, found := d.find(status); found {
			return family.broken()
		}
	}
	// Some servers deny the name when they lack only the type, so both families must agree.
	_, exists := d.find(Answered)
	switch {
	case c.mayBePrivate(d.host) && len(d.aliases) == 0 && (!exists || parent(d.host) == ""):
		return privateView(d.host)
	case exists:
		return finding.NoAddress.Because("%s has no A or AAAA record, so the CA cannot reach it", d)
	case len(d.aliases) > 0:
		return finding.DanglingCNAME.Because("%s does not exist, so the CA cannot reach it", d)
	default:
		return finding.NoSuchName.Because("%s does not exist in DNS, so the CA cannot reach it", d)
	}
}

// mayBePrivate reports whether the CA may know a name that our resolvers do not.
func (c *Check) mayBePrivate(host string) bool {
	public := icannSuffix(host) != "" && !strings.HasSuffix(host, ".home.arpa")
	return !public && !c.authority.BuiltIn && !c.authority.Declared
}

func privateView(host string) finding.Finding {
	return finding.PrivateView.Because("%s is not a public name and our resolvers do not know it, but the CA's may; "+
		"to have it checked, declare the CA and its resolvers in preflight.authorities", show(host))
}

func (c *Check) checkPlaces(s subject, d destination, view View) finding.Finding {
	places := c.locate(d, s.edge, view)
	ours, proxied, foreign := places[PlaceEdge], places[PlaceProxy], places[PlaceElsewhere]
	others := slices.Concat(proxied, foreign)
	if len(others) > 0 {
		// A proxy's address stays one even if the edge's hostnames cannot be looked up.
		if f := c.edgeUncertainty(s, view); f.Found() && (len(foreign) > 0 || f.Reason == finding.Pending) {
			return f
		}
	}
	switch {
	case len(ours)+len(others) == 0:
		return finding.ReservedAddress.Because(
			"%s private or reserved, and a public CA dials no such address", leadsTo(d, d.addresses))
	case len(others) == 0:
		return finding.AtEdge.Because("%s at the edge", leadsTo(d, ours))
	case len(ours) == 0 && len(proxied) > 0:
		return behindProxy(d, proxied, foreign)
	case s.edge.empty() && s.edge.configured:
		return finding.EdgeUnknown.Because(
			"%s not known to be the edge: its Gateway has no name below %s to compare with; "+
				"add preflight.edge.addresses", leadsTo(d, others), showList(s.edge.suffixes, "or", show))
	case s.edge.empty():
		return finding.EdgeUnknown.Because(
			"%s not known to be the edge: no edge is configured and no Gateway or Ingress has an address; "+
				"set preflight.edge", leadsTo(d, others))
	case !s.edge.configured:
		return finding.EdgeUnknown.Because(
			"%s not the load balancer's %s, but there may be NAT between; set preflight.edge to be sure",
			leadsTo(d, others), s.edge)
	case len(ours) > 0:
		return finding.PartlyElsewhere.Because(
			"%s on this platform, but also to %s; the CA may pick either and tries IPv6 first; "+
				"remove the other %s of %s",
			leadsTo(d, ours), showAddresses(others), recordsHolding(others), show(d.end()))
	default:
		return finding.PointsElsewhere.Because("%s not on this platform", leadsTo(d, foreign))
	}
}

func behindProxy(d destination, proxied, foreign []netip.Addr) finding.Finding {
	var stray string
	if len(foreign) > 0 {
		stray = ", and remove the " + recordsHolding(foreign) + " for " + showAddresses(foreign)
	}
	return finding.BehindProxy.Because(
		"%s at %s; make sure that it forwards /.well-known/acme-challenge/ to this platform%s",
		leadsTo(d, proxied), cmp.Or(cdnAt(d, proxied[0]), "a proxy"), stray)
}

// leadsTo begins a sentence that describes some of a destination's addresses.
func leadsTo(d destination, addresses []netip.Addr) string {
	if len(d.families) == 0 {
		return d.String() + " is"
	}
	return d.String() + " resolves to " + showAddresses(addresses) + plural(addresses, ", which is", ", which are")
}
