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
	// unfinished is set if an answer that is still missing could change the remedy.
	unfinished bool
}

func (o opinion) final() bool { return o.Reason != policy.Pending && !o.unfinished }

// Reconcile judges a name in each view and makes one finding of the results.
// It is a Fail only if every resolver that answered makes it one.
func Reconcile(name string, views []View, judge func(View) policy.Finding) policy.Finding {
	return reconcile(subject{Name: Name{Value: name}}, views, func(_ subject, view View) opinion {
		return opinion{Finding: judge(view)}
	}).Finding
}

func reconcile(s subject, views []View, judge func(subject, View) opinion) opinion {
	var answered, failed, pending []opinion
	unfinished := false
	for _, view := range views {
		o := judge(s, view)
		o.resolver, unfinished = view.Resolver, unfinished || o.unfinished
		switch o.Reason {
		case policy.Pending:
			pending = append(pending, o)
		case policy.LookupFailed, policy.PrivateView:
			failed = append(failed, o)
		default:
			answered = append(answered, o)
		}
	}
	switch {
	case len(pending) > 0:
		return pending[0]
	case len(answered) > 0:
		return opinion{Finding: compare(s, answered, failed), unfinished: unfinished}
	case len(failed) > 0:
		return failed[0]
	default:
		return opinion{Finding: policy.LookupFailed.Because(
			"there is no resolver to ask about %s; set preflight.resolvers", show(s.Value))}
	}
}

func compare(s subject, answered, failed []opinion) policy.Finding {
	best, worst := slices.MinFunc(answered, bySeverity), slices.MaxFunc(answered, bySeverity)
	if best.Verdict != worst.Verdict && worst.Verdict != policy.Unknown {
		return policy.ResolversDisagree.Because("the resolvers disagree about %s: by %s, %s; but by %s, %s",
			show(s.Value), best.resolver, best.Message, worst.resolver, worst.Message)
	}
	if worst.Verdict == policy.Fail {
		// A resolver that failed halfway may still have seen the address that works.
		unseen := func(addr netip.Addr) bool { return !slices.Contains(worst.addresses, addr) }
		for _, o := range failed {
			if slices.ContainsFunc(o.addresses, unseen) {
				return o.Finding
			}
		}
	}
	return worst.Finding
}

func bySeverity(a, b opinion) int { return a.Verdict.Compare(b.Verdict) }
