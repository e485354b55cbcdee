// Package checks finds what is wrong with an attempt. Each check is a pure
// function in a file of its own, and knows nothing of modes or exemptions.
package checks

import (
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/internal/attempt"
	"github.com/certfence/certfence/policy/issuance"
)

// A certificateCheck judges the whole Certificate. It gives the zero Finding if it has nothing to say.
// A Warn is kept, and the checks go on. Any other finding settles the outcome.
type certificateCheck func(*attempt.Attempt) policy.Finding

// A nameCheck judges one name from objects. It gives the zero Finding if it has nothing to say.
type nameCheck func(*attempt.Attempt, issuance.Identifier) policy.Finding

// run goes through the checks in order. Unless one of them settles the outcome, it has the names judged.
func run(a *attempt.Attempt, checks []certificateCheck, judgeNames func() []policy.NameFinding) policy.Outcome {
	var warning, settled policy.Finding
	for _, check := range checks {
		finding := check(a)
		if finding.Verdict == policy.Warn {
			warning = worse(warning, finding)
		} else if finding.Reason != "" {
			settled = finding
			break
		}
	}
	outcome := policy.Whole(settled)
	if settled.Reason == "" {
		outcome = policy.Worst(judgeNames())
	}
	outcome.Finding = worse(outcome.Finding, warning)
	return outcome
}

// worse prefers the first of two equals.
func worse(first, second policy.Finding) policy.Finding {
	if second.Verdict.WorseThan(first.Verdict) {
		return second
	}
	return first
}
