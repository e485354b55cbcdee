package certmanager

import (
	"github.com/certfence/certfence/policy/finding"
)

// maxNames bounds the work of one evaluation. No CA signs nearly as many.
const maxNames = 1000

// A Check evaluates the whole Certificate. It returns the zero Finding if it has nothing to say.
// A Warn is kept, and the checks go on. Any other finding settles the outcome.
type Check func(*Attempt) finding.Finding

// Run goes through the checks in order. Unless one of them settles the outcome, it checks the names.
func (a *Attempt) Run(checks []Check, checkNames func() []finding.NameFinding) finding.Outcome {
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
		outcome = finding.Worst(checkNames())
	}
	outcome.Finding = finding.Worse(outcome.Finding, warning)
	return outcome
}

// CheckIssuer finds an issuer that is missing, or is not an ACME one.
func CheckIssuer(a *Attempt) finding.Finding { return a.NoIssuer }

// CheckSize finds a Certificate that is too large to evaluate.
func CheckSize(a *Attempt) finding.Finding {
	if a.nameCount <= maxNames {
		return finding.Finding{}
	}
	return finding.TooManyNames.Because(
		"the Certificate has %d names and certfence evaluates at most %d; split it", a.nameCount, maxNames)
}

// CheckPreAuthorized finds a CA that needs no challenge.
func CheckPreAuthorized(a *Attempt) finding.Finding {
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
