package attempt

import (
	"github.com/certfence/certfence/policy/finding"
)

// A Check judges the whole Certificate. It gives the zero Finding if it has nothing to say.
// A Warn is kept, and the checks go on. Any other finding settles the outcome.
type Check func(*Attempt) finding.Finding

// Run goes through the checks in order. Unless one of them settles the outcome, it has the names judged.
func (a *Attempt) Run(checks []Check, judgeNames func() []finding.NameFinding) finding.Outcome {
	var warning, settled finding.Finding
	for _, check := range checks {
		f := check(a)
		if f.Verdict == finding.Warn {
			warning = finding.Worse(warning, f)
		} else if f.Reason != "" {
			settled = f
			break
		}
	}
	outcome := finding.Whole(settled)
	if settled.Reason == "" {
		outcome = finding.Worst(judgeNames())
	}
	outcome.Finding = finding.Worse(outcome.Finding, warning)
	return outcome
}

// ACMEIssuer finds an issuer that is missing, or is not an ACME one.
func ACMEIssuer(a *Attempt) finding.Finding { return a.NoIssuer }

// TooManyNames finds a Certificate that is too large to evaluate.
func TooManyNames(a *Attempt) finding.Finding { return a.TooMany }

// PreAuthorized finds a CA that needs no challenge.
func PreAuthorized(a *Attempt) finding.Finding {
	switch {
	case a.CA.PreAuthorized:
		return finding.PreAuthorized.Because(
			"the CA of %s validates domains beforehand (preflight.authorities); there is nothing to check",
			a.DescribeIssuer())
	case len(a.Issuer.GetSpec().ACME.Solvers) == 0 && !a.CA.AlwaysValidates:
		return finding.PreAuthorized.Because(
			"%s has no solvers, so its CA is taken to validate domains beforehand; there is nothing to check",
			a.DescribeIssuer())
	default:
		return finding.Finding{}
	}
}
