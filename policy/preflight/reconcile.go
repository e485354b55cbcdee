package preflight

import (
	"net/netip"
	"slices"

	"github.com/certfence/certfence/policy/finding"
)

// A viewResult is a finding by one resolver's answers.
type viewResult struct {
	finding.Finding
	resolver  string
	addresses []netip.Addr // those that the resolver gave for the name
	// unfinished is set if an answer that is still missing could change the remedy.
	unfinished bool
}

func (o viewResult) final() bool { return o.Reason != finding.Pending && !o.unfinished }

// reconcile checks a name in each view and makes one finding of the results.
// It is a Fail only if every resolver that answered makes it one.
func reconcile(s subject, views []View, evaluate func(subject, View) viewResult) viewResult {
	var answered, failed, pending []viewResult
	unfinished := false
	for _, view := range views {
		o := evaluate(s, view)
		o.resolver, unfinished = view.Resolver, unfinished || o.unfinished
		switch o.Reason {
		case finding.Pending:
			pending = append(pending, o)
		case finding.LookupFailed, finding.PrivateView:
			failed = append(failed, o)
		default:
			answered = append(answered, o)
		}
	}
	switch {
	case len(pending) > 0:
		return pending[0]
	case len(answered) > 0:
		return viewResult{Finding: compare(s, answered, failed), unfinished: unfinished}
	case len(failed) > 0:
		return failed[0]
	default:
		return viewResult{Finding: finding.LookupFailed.Because(
			"there is no resolver to ask about %s; set preflight.resolvers", show(s.Value))}
	}
}

func compare(s subject, answered, failed []viewResult) finding.Finding {
	best, worst := slices.MinFunc(answered, bySeverity), slices.MaxFunc(answered, bySeverity)
	if best.Verdict != worst.Verdict && worst.Verdict != finding.Unknown {
		return finding.ResolversDisagree.Because("the resolvers disagree about %s: by %s, %s; but by %s, %s",
			show(s.Value), best.resolver, best.Message, worst.resolver, worst.Message)
	}
	if worst.Verdict == finding.Fail {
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

func bySeverity(a, b viewResult) int { return a.Verdict.Compare(b.Verdict) }
