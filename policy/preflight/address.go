package preflight

import (
	"net/netip"
	"slices"

	"github.com/certfence/certfence/policy"
)

// judgeAddresses decides whether an HTTP-01 challenge would arrive at the edge.
func (c *Check) judgeAddresses(s subject, view View) opinion {
	d := s.destination(view)
	doubt, incomplete := d.doubt(view)
	if doubt.Reason == policy.Pending {
		return opinion{Finding: doubt}
	}
	var finding policy.Finding
	if len(d.addresses) == 0 {
		finding = judgeAbsence(d, s.edge)
	} else {
		finding = c.judgePlaces(s, d, view)
	}
	// The CA needs only one family, and may be able to look up the one that we could not.
	if incomplete && finding.Verdict == policy.Fail {
		finding = doubt
	}
	return opinion{Finding: finding, addresses: d.addresses}
}

// judgeAbsence says why a name has no address.
func judgeAbsence(d destination, e edge) policy.Finding {
	for _, status := range []Status{Bogus, Looped} {
		if family, found := d.find(status); found {
			return family.broken()
		}
	}
	// Some servers deny the name when they lack only the type, so both families must agree.
	if _, exists := d.find(Answered); exists {
		return policy.NoAddress.Because("%s has no A or AAAA record, so the CA cannot reach it; %s", d, remedy(d, e))
	}
	if len(d.aliases) > 0 {
		return policy.DanglingCNAME.Because("%s does not exist, so the CA cannot reach it; %s", d, remedy(d, e))
	}
	return policy.NoSuchName.Because("%s does not exist in DNS, so the CA cannot reach it; %s", d, remedy(d, e))
}

func (c *Check) judgePlaces(s subject, d destination, view View) policy.Finding {
	places := c.locate(d, s.edge, view)
	ours, proxied, foreign := places[PlaceEdge], places[PlaceProxy], places[PlaceElsewhere]
	others := slices.Concat(proxied, foreign)
	if len(others) > 0 {
		// A proxy's address stays one even if the edge's hostnames cannot be looked up.
		if doubt, found := c.edgeDoubt(s, view); found && (len(foreign) > 0 || doubt.Reason == policy.Pending) {
			return doubt
		}
	}
	switch {
	case len(ours)+len(others) == 0:
		return policy.ReservedAddress.Because("%s private or reserved, and a public CA dials no such address; %s",
			leadsTo(d, d.addresses), publicRemedy(d, s.edge))
	case len(others) == 0:
		return policy.AtEdge.Because("%s at the edge", leadsTo(d, ours))
	case len(ours) == 0 && len(proxied) > 0:
		return behindProxy(d, proxied, foreign)
	case s.edge.empty():
		return policy.EdgeUnknown.Because(
			"%s not known to be the edge: no edge is configured and no Gateway has an address; set preflight.edge",
			leadsTo(d, others))
	case !s.edge.configured:
		return policy.EdgeUnknown.Because(
			"%s not the Gateways' %s, but there may be NAT between; set preflight.edge to be sure", leadsTo(d, others), s.edge)
	case len(ours) > 0:
		return policy.PartlyElsewhere.Because(
			"%s at the edge, but also to %s; the CA may pick either and tries IPv6 first; remove or correct the other %s of %s",
			leadsTo(d, ours), showAddresses(others), recordsHolding(others), show(d.end()))
	default:
		return policy.PointsElsewhere.Because("%s not at the edge; %s", leadsTo(d, foreign), remedy(d, s.edge))
	}
}

func behindProxy(d destination, proxied, foreign []netip.Addr) policy.Finding {
	finding := policy.BehindProxy.Because(
		"%s at a declared proxy; make sure that it forwards /.well-known/acme-challenge/ to the edge", leadsTo(d, proxied))
	if len(foreign) > 0 {
		finding.Message += ", and remove the " + recordsHolding(foreign) + " for " + showAddresses(foreign)
	}
	return finding
}

// leadsTo begins a sentence that describes some of a destination's addresses.
func leadsTo(d destination, addresses []netip.Addr) string {
	if len(d.families) == 0 {
		return d.String() + " is"
	}
	return d.String() + " resolves to " + showAddresses(addresses) + plural(addresses, ", which is", ", which are")
}

// remedy names the record to change, and what it should point at.
func remedy(d destination, e edge) string {
	target := "the edge"
	if e.configured {
		target = e.String()
	}
	return remedyTowards(target, d, e)
}

// publicRemedy does not quote the edge, whose own address may be the reserved one.
func publicRemedy(d destination, e edge) string {
	return remedyTowards("a public address of the edge", d, e) + ", or use a private issuer"
}

func remedyTowards(target string, d destination, e edge) string {
	switch {
	case len(d.families) == 0:
		return "replace it in the certificate with " + target
	case e.isNamedBy(d):
		return "the operator should give the edge's hostname a public address"
	case len(d.aliases) > 0:
		return "change the CNAME record of " + show(d.host) + " so that it leads to " + target
	case len(d.addresses) > 0:
		return "change the " + recordsHolding(d.addresses) + " of " + show(d.host) + " to point at " + target
	default:
		return "add an A, AAAA or CNAME record for " + show(d.host) + " that points at " + target
	}
}

func recordsHolding(addresses []netip.Addr) string {
	switch v4, v6 := slices.ContainsFunc(addresses, netip.Addr.Is4), slices.ContainsFunc(addresses, netip.Addr.Is6); {
	case v4 && v6:
		return "A and AAAA records"
	case v4:
		return plural(addresses, "A record", "A records")
	default:
		return plural(addresses, "AAAA record", "AAAA records")
	}
}
