package diagnosis

import (
	"github.com/certfence/certfence/policy/finding"
)

// The ranks of causes, the most telling first. Within a verdict, a check's finding comes before one from history.
const (
	checkFail = iota
	yieldingFail
	issuerMissing
	historyFail
	inferredFail
	failedAttempt
	checkWarn
	historyWarn
	yieldingWarn
	overdue
	checkUnknown
	unexplained
	unreadable
)

func rank(c Cause) int {
	byCheck := c.Source == FromTopology || c.Source == FromPreflight
	switch c.Verdict {
	case finding.Fail:
		switch {
		case c.Inferred:
			return inferredFail
		case c.Reason == finding.IssuanceFailed: // often the symptom of another cause
			return failedAttempt
		case c.yields:
			return yieldingFail
		case byCheck:
			return checkFail
		default:
			return historyFail
		}
	case finding.Warn:
		switch {
		case c.Reason == finding.RenewalOverdue:
			return overdue
		case c.yields:
			return yieldingWarn
		case byCheck:
			return checkWarn
		default:
			return historyWarn
		}
	default:
		switch {
		case c.Reason == finding.IssuerNotFound: // nothing happens until it arrives
			return issuerMissing
		case c.Reason == finding.NotSynced:
			return unreadable
		case byCheck:
			return checkUnknown
		default:
			return unexplained
		}
	}
}
