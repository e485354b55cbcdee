package explain

import (
	"slices"
	"strings"

	"github.com/certfence/certfence/policy/diagnose"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/preflight"
)

const nameServersShown = 4

// drawDNS draws where one name leads, and who may issue for it.
func (t *tracer) drawDNS(d *drawing, checks *diagnose.Checks, name string) {
	i := slices.IndexFunc(checks.Preflight.Names, func(n finding.NameFinding) bool { return n.Name == name })
	order, asked := checks.OrderOf(name)
	if i < 0 || (!asked && len(checks.Order.Names) > 0) { // the issuer's link says why
		return
	}
	f := checks.Preflight.Names[i].Finding
	records := (&link{Kind: dnsKind, Name: name}).showing(f)
	d.dns[name] = records
	d.root.add(records)
	if !asked {
		records.State = "as certfence last saw it"
		return
	}

	traces := t.Trace(order)
	for _, trace := range traces {
		links := slices.Concat(addressLinks(trace), challengeLinks(trace.Challenge))
		if len(links) > 0 && f.Reason == finding.ResolversDisagree {
			records.add((&link{Kind: "Resolver", Name: trace.Resolver}).add(links...))
		} else if len(records.Links) == 0 {
			records.add(links...)
		}
	}
	caa := caaLink(traces)
	d.root.add(caa)
	if len(traces) == 0 {
		return
	}
	switch first := traces[0]; {
	case first.CAAFinding.Verdict == finding.Pass:
		caa.passedIf(true)
	case first.CAAFinding.Reason == f.Reason && first.AddressFinding.Reason != f.Reason:
		caa.showing(f)
		records.showing(first.AddressFinding)
	case first.CAAFinding.Reason != first.AddressFinding.Reason:
		caa.showing(first.CAAFinding)
	}
	if caa.Name == "" && traces[0].CAAFinding.Verdict == finding.Unknown {
		caa.State = "no answer"
	}
}

func caaLink(traces []preflight.Trace) *link {
	if len(traces) == 0 || !traces[0].CAAChecked {
		return &link{Kind: "CAA", State: "not checked for this CA and name"}
	}
	for _, trace := range traces {
		if trace.CAAOwner != "" {
			return &link{Kind: "CAA", Name: trace.CAAOwner, State: strings.Join(trace.CAA, ", ")}
		}
	}
	return &link{Kind: "CAA", State: "no records found"}
}

func addressLinks(trace preflight.Trace) (links []*link) {
	for _, alias := range trace.Aliases {
		links = append(links, &link{Kind: "CNAME", Name: alias})
	}
	for _, address := range trace.Addresses {
		l := &link{Kind: "AAAA", Name: address.Addr.String()}
		if address.Addr.Is4() {
			l.Kind = "A"
		}
		// "Elsewhere" is not shown, since only the finding can say how certain that is.
		if address.Place != preflight.PlaceElsewhere {
			l.State = string(address.Place)
		}
		links = append(links, l)
	}
	return links
}

// challengeLinks draws the way from _acme-challenge, through its aliases, to the zone in which the CA reads it.
func challengeLinks(trace *preflight.ChallengeTrace) []*link {
	if trace == nil {
		return nil
	}
	record := &link{Kind: "TXT", Name: trace.Name}
	switch {
	case len(trace.TXT) > 0:
		record.State = finding.Count(len(trace.TXT), "value")
	case trace.TXTKnown:
		record.State = "no value now"
	}
	for i, alias := range trace.Aliases {
		l := &link{Kind: "CNAME", Name: alias}
		if i == 0 && trace.Wildcard {
			l.State = "from a wildcard"
		}
		record.add(l)
	}
	if trace.Zone != "" {
		zone := &link{Kind: "Zone", Name: trace.Zone}
		if len(trace.Servers) > 0 {
			zone.State = "served by " + finding.Abridge(trace.Servers, nameServersShown)
		}
		record.add(zone)
	}
	return []*link{record}
}
