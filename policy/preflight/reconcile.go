package preflight

import (
	"net/netip"
	"slices"

	"github.com/certfence/certfence/policy"
)

// An opinion is a finding by one resolver's answers.
type opinion struct {
	policy.Finding
	resolver  string
	addresses []netip.Addr // those that the resolver gave for the name
}

// reconcile judges a name in each view and makes one finding of the results.
// It is a Fail only if every resolver that answered makes it one.
func reconcile(s subject, views []View, judge func(subject, View) opinion) policy.Finding {
	var answered, failed []opinion
	for _, view := range views {
		o := judge(s, view)
		o.resolver = view.Resolver
		switch o.Reason {
		case policy.Pending:
			return o.Finding
		case policy.LookupFailed:
			failed = append(failed, o)
		default:
			answered = append(answered, o)
		}
	}
	if len(answered) == 0 {
		if len(failed) == 0 {
			return policy.LookupFailed.Because("there is no resolver to ask about %s; set preflight.resolvers", show(s.Value))
		}
		return failed[0].Finding
	}

	best, worst := slices.MinFunc(answered, bySeverity), slices.MaxFunc(answered, bySeverity)
	if best.Verdict != worst.Verdict && worst.Verdict != policy.Unknown {
		return policy.ResolversDisagree.Because("the resolvers disagree about %s: by %s, %s; but by %s, %s",
			show(s.Value), best.resolver, best.Message, worst.resolver, worst.Message)
	}
	if worst.Verdict == policy.Fail {
		// A resolver that failed halfway may still have seen the address that works.
		for _, o := range failed {
			if slices.ContainsFunc(o.addresses, func(addr netip.Addr) bool { return !slices.Contains(worst.addresses, addr) }) {
				return o.Finding
			}
		}
	}
	return worst.Finding
}

func bySeverity(a, b opinion) int { return a.Verdict.Compare(b.Verdict) }
