package engine

import (
	"slices"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/stored"
)

// Exempt is how a Decision says that exemptions cover the Fail.
const Exempt = "an exemption covers it"

// A draft is a CheckResult in the making.
type draft struct {
	CheckResult
	attempt *certmanager.Attempt
	// failures are the failing names that are left to act on.
	failures []finding.NameFinding
}

// decide applies what both checks have in common. act is called only for a Fail that no exemption covers.
func decide(a *certmanager.Attempt, outcome finding.Outcome, mode policy.Mode, act func(*draft)) CheckResult {
	r := &draft{CheckResult: CheckResult{Decision: Allowed(outcome), Mode: mode, Does: policy.Allow}, attempt: a}
	isCause := func(name finding.NameFinding) bool { return name.Finding == outcome.Finding }
	if i := slices.IndexFunc(outcome.Names, isCause); i >= 0 {
		r.Name = outcome.Names[i].Name
	}
	if outcome.Verdict != finding.Fail {
		return r.CheckResult
	}
	findings := findingsByName(a, outcome)
	r.CAUnsure = a.MayNotValidate() && !slices.ContainsFunc(findings, failsIfPreAuthorized)
	r.failures = slices.DeleteFunc(slices.Clone(findings), func(f finding.NameFinding) bool {
		return f.Verdict != finding.Fail || a.Policy.Excuses(a.Certificate.Namespace, a.IssuerID, f.Name, a.Now)
	})
	if len(r.failures) == 0 {
		r.Exempt, r.AllowedBecause = true, Exempt
		return r.CheckResult
	}
	for _, f := range r.failures {
		r.Failing = append(r.Failing, f.Name)
	}
	act(r)
	if len(r.failures) > 0 && len(outcome.Names) > 0 {
		r.Cause, r.Name = r.failures[0].Finding, r.failures[0].Name
	}
	r.tryBeforeExpiry()
	r.holdIfCleared()
	return applyMode(r.CheckResult, a.Policy)
}

// remainsAfter drops the failures that are unsure, and reports whether a certain one is left.
func (r *draft) remainsAfter(uncertainties ...uncertainty) bool {
	var why string
	for _, uncertain := range uncertainties {
		r.failures = slices.DeleteFunc(r.failures, func(f finding.NameFinding) bool {
			why = uncertain(r.attempt, f.Reason)
			return why != ""
		})
		if len(r.failures) == 0 {
			r.AllowedBecause, r.Unsure = why, true
			return false
		}
	}
	return true
}

// tryBeforeExpiry keeps a wrong verdict from causing an outage. A duplicate's certificate is renewed elsewhere.
func (r *draft) tryBeforeExpiry() {
	a, stopped := r.attempt, r.Action == policy.Hold || r.Action == policy.Reject
	if stopped && certmanager.InLastSixth(a.Certificate, a.Now) && !a.Duplicate() {
		r.Decision, r.Unsure = r.Allowing("its certificate is in the last sixth of its life, or has expired"), true
	}
}

// holdIfCleared holds an unsure Fail that has been tried, and whose Order was deleted as stuck.
func (r *draft) holdIfCleared() {
	if hold := stored.ReadHold(r.attempt.Request); r.Unsure && hold.AwaitsRetry() {
		r.Action, r.AllowedBecause = policy.Hold, ""
		r.HeldBecause = "its last Order got stuck, and it is tried again in turn from " + finding.Moment(hold.RetryAt)
	}
}

// applyMode says what this policy does about the action that enforce would take.
func applyMode(r CheckResult, p *policy.Policy) CheckResult {
	switch {
	case r.Action == policy.Allow:
	case r.Mode == policy.Disabled:
		r.Decision = r.Allowing("this check does not run here")
	case p.Paused:
		r.Decision = r.Allowing("the policy is paused")
	case r.Mode == policy.Enforce:
		r.Does = r.Action
	}
	return r
}

// findingsByName counts a Fail of the whole Certificate against each name.
func findingsByName(a *certmanager.Attempt, outcome finding.Outcome) []finding.NameFinding {
	if len(outcome.Names) > 0 {
		return outcome.Names
	}
	findings := make([]finding.NameFinding, max(1, len(a.Names)))
	for i := range findings {
		findings[i].Finding = outcome.Finding
	}
	for i, name := range a.Names {
		findings[i].Name = name.Value
	}
	return findings
}

func failsIfPreAuthorized(f finding.NameFinding) bool {
	return f.Verdict == finding.Fail && !f.Reason.Is(finding.OfChallenge)
}
