package diagnose

import (
	"cmp"

	"github.com/certfence/certfence/policy/finding"
)

// The ranks of the causes of one verdict, the most telling first.
const (
	byCheck = iota
	secondaryFail
	byRule
	inferredFail
	secondary
	symptom
	unreadable
)

// byRank orders causes by verdict, and then by how much they say about what to change.
func byRank(a, b Cause) int { return cmp.Or(b.Verdict.Compare(a.Verdict), rank(a)-rank(b)) }

func rank(c Cause) int {
	fails := c.Verdict == finding.Fail
	switch {
	case c.Reason == finding.NotSynced:
		return unreadable
	case c.Reason.Is(finding.Symptom):
		return symptom
	case c.Inferred && fails:
		return inferredFail
	case c.secondary && fails:
		return secondaryFail
	case c.secondary:
		return secondary
	case c.Source == FromTopology || c.Source == FromPreflight:
		return byCheck
	default:
		return byRule
	}
}
