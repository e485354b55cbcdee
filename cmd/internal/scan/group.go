package scan

import (
	"cmp"
	"slices"
	"time"

	"github.com/certfence/certfence/cmd/internal/list"
	"github.com/certfence/certfence/policy/diagnose"
	"github.com/certfence/certfence/policy/finding"
)

func byUrgency(a, b diagnose.Symptom) int {
	return cmp.Compare(slices.Index(diagnose.ByUrgency, a), slices.Index(diagnose.ByUrgency, b))
}

// group sorts problems into causes, the most pressing first.
func group(problems []*diagnose.Problem, now time.Time) []*cause {
	causes := []*cause{}
	for _, f := range onceForEachTenantFault(problems, now) {
		who := f.Who()
		i := slices.IndexFunc(causes, func(c *cause) bool {
			return c.Problem == f.Symptom && c.Reason == f.Reason && c.Verdict == f.Verdict && c.Who == who
		})
		if i < 0 {
			i = len(causes)
			causes = append(causes, &cause{
				Problem: f.Symptom, Verdict: f.Verdict, Reason: f.Reason, Who: who,
				Explanation: f.Reason.Meaning(),
			})
		}
		causes[i].Findings = append(causes[i].Findings, f)
	}
	for _, c := range causes {
		c.Advice = advise(c)
		slices.SortStableFunc(c.Findings, func(a, b *entry) int { return list.SoonestFirst(a.NotAfter, b.NotAfter) })
	}
	slices.SortStableFunc(causes, func(a, b *cause) int {
		byExpiry := 0
		if a.Problem == diagnose.RenewalAtRisk {
			byExpiry = list.SoonestFirst(a.Findings[0].NotAfter, b.Findings[0].NotAfter)
		}
		return cmp.Or(b.Verdict.Compare(a.Verdict), byUrgency(a.Problem, b.Problem), byExpiry,
			cmp.Compare(len(b.Findings), len(a.Findings)))
	})
	return causes
}

// onceForEachTenantFault keeps the most pressing finding of a fault that several clusters show.
// The tenant fixes it once.
func onceForEachTenantFault(problems []*diagnose.Problem, now time.Time) (kept []*entry) {
	type fault struct {
		reason                           finding.Reason
		namespace, certificate, hostname string
	}
	places := map[fault]int{}
	for _, problem := range problems {
		f := &entry{Problem: problem, now: now}
		if f.HoldsSlot {
			f.slots = 1
		}
		if !f.TenantActs() {
			kept = append(kept, f)
			continue
		}
		key := fault{f.Reason, f.Object.Namespace, cmp.Or(f.Certificate, f.Object.Name), f.Hostname}
		i, seen := places[key]
		if !seen {
			places[key] = len(kept)
			kept = append(kept, f)
			continue
		}
		first, second := kept[i], f
		if cmp.Or(first.Verdict.Compare(second.Verdict), byUrgency(second.Symptom, first.Symptom)) < 0 {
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
