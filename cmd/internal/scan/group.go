package scan

import (
	"cmp"
	"slices"
	"time"

	"github.com/certfence/certfence/policy/finding"
)

var problemsByUrgency = []problem{stuckChallenge, notReady, notCreated, listenerLacking, renewalAtRisk, duplicateName}

func byUrgency(a, b problem) int {
	return cmp.Compare(slices.Index(problemsByUrgency, a), slices.Index(problemsByUrgency, b))
}

// soonestFirst puts what has no expiry date last.
func soonestFirst(a, b *time.Time) int {
	switch {
	case a != nil && b != nil:
		return a.Compare(*b)
	case a != nil:
		return -1
	case b != nil:
		return 1
	default:
		return 0
	}
}

// group sorts findings into causes, the most pressing first.
func group(findings []*entry) []*cause {
	causes := []*cause{}
	for _, f := range onceForEachTenantFault(findings) {
		who := cmp.Or(f.who, f.reason.Who())
		i := slices.IndexFunc(causes, func(c *cause) bool {
			return c.Problem == f.problem && c.Reason == f.reason && c.Verdict == f.verdict && c.Who == who
		})
		if i < 0 {
			i = len(causes)
			causes = append(causes, &cause{
				Problem: f.problem, Verdict: f.verdict, Reason: f.reason, Who: who,
				Explanation: f.reason.Meaning(),
			})
		}
		causes[i].Findings = append(causes[i].Findings, f)
	}
	for _, c := range causes {
		c.Advice = advise(c)
		slices.SortStableFunc(c.Findings, func(a, b *entry) int { return soonestFirst(a.NotAfter, b.NotAfter) })
	}
	slices.SortStableFunc(causes, func(a, b *cause) int {
		byExpiry := 0
		if a.Problem == renewalAtRisk {
			byExpiry = soonestFirst(a.Findings[0].NotAfter, b.Findings[0].NotAfter)
		}
		return cmp.Or(b.Verdict.Compare(a.Verdict), byUrgency(a.Problem, b.Problem), byExpiry,
			cmp.Compare(len(b.Findings), len(a.Findings)))
	})
	return causes
}

// onceForEachTenantFault keeps the most pressing finding of a fault that several clusters show.
// The tenant fixes it once.
func onceForEachTenantFault(findings []*entry) (kept []*entry) {
	type fault struct {
		reason                           finding.Reason
		namespace, certificate, hostname string
	}
	places := map[fault]int{}
	for _, f := range findings {
		if f.ForTenant == "" {
			kept = append(kept, f)
			continue
		}
		key := fault{f.reason, f.Namespace, cmp.Or(f.Certificate, f.Name), f.Hostname}
		i, seen := places[key]
		if !seen {
			places[key] = len(kept)
			kept = append(kept, f)
			continue
		}
		first, second := kept[i], f
		if cmp.Or(first.verdict.Compare(second.verdict), byUrgency(second.problem, first.problem)) < 0 {
			first, second = second, first
		}
		for _, name := range append(second.AlsoOn, second.Cluster) {
			if name != first.Cluster && !slices.Contains(first.AlsoOn, name) {
				first.AlsoOn = append(first.AlsoOn, name)
			}
		}
		first.slots += second.slots
		kept[i] = first
	}
	return kept
}
