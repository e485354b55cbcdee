package explain

import (
	"context"
	"slices"
	"strings"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/preflight"
)

// dns draws where one name of an order leads and who may issue for it, and any other name that holds it up.
func (t *tracer) dns(ctx context.Context, c *fleet.Cluster, order preflight.Order, name string) (links []*link) {
	t.dnsDrawn = true
	var siblings []*link
	for i, cause := range t.Preflight(ctx, c, order) {
		if cause.Name == name && order.Names[i].Method != "" {
			links = t.records(ctx, c, preflight.Order{Directory: order.Directory, Account: order.Account, Names: order.Names[i : i+1]}, cause.Finding)
		} else if cause.Name != name && cause.Verdict == policy.Fail {
			siblings = append(siblings, (&link{Kind: "DNS", Name: cause.Name, State: "on the same certificate"}).judged(cause.Finding))
		}
	}
	return append(links, siblings...)
}

// records draws an order of one name, whose finding is known.
func (t *tracer) records(ctx context.Context, c *fleet.Cluster, order preflight.Order, finding policy.Finding) []*link {
	traces := t.Trace(ctx, c, order)
	address := (&link{Kind: "DNS", Name: order.Names[0].Value}).judged(finding)
	for _, trace := range traces {
		if l := destination(trace); len(l) > 0 && finding.Reason == policy.ResolversDisagree {
			address.add((&link{Kind: "Resolver", Name: trace.Resolver}).add(l...))
		} else if len(address.Links) == 0 {
			address.add(l...)
		}
	}
	if len(traces) == 0 || !traces[0].CAAChecked {
		return []*link{address, {Kind: "CAA", State: "not checked for this CA and name"}}
	}

	caa := &link{Kind: "CAA", State: "no records found"}
	if i := slices.IndexFunc(traces, func(trace preflight.Trace) bool { return trace.CAAOwner != "" }); i >= 0 {
		caa.Name, caa.State = traces[i].CAAOwner, strings.Join(traces[i].CAA, ", ")
	}
	// The engine gives one finding for both links. A CA that is not named has no CAA to check, which tells them apart.
	addressOnly := t.Preflight(ctx, c, preflight.Order{Names: order.Names})[0].Finding
	mayBeCAA := []policy.Reason{policy.CAAForbids, policy.CAAAccountUnknown, policy.LookupFailed, policy.DNSSECBogus, policy.ResolversDisagree}
	if finding.Reason != addressOnly.Reason && slices.Contains(mayBeCAA, finding.Reason) {
		return []*link{address.judged(addressOnly), caa.judged(finding)}
	}
	return []*link{address, caa.passedIf(finding.Verdict == policy.Pass)}
}

func destination(trace preflight.Trace) (links []*link) {
	for _, alias := range trace.Aliases {
		links = append(links, &link{Kind: "CNAME", Name: alias})
	}
	for _, address := range trace.Addresses {
		l := &link{Kind: "AAAA", Name: address.Addr.String()}
		if address.Addr.Is4() {
			l.Kind = "A"
		}
		// The finding says whether elsewhere is certain.
		if address.Place != preflight.PlaceElsewhere {
			l.State = string(address.Place)
		}
		links = append(links, l)
	}
	return links
}
