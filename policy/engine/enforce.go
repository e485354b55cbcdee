package engine

import (
	"slices"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/attempt"
	"github.com/certfence/certfence/policy/finding"
)

// Exempt is how a Decision says that exemptions spared it.
const Exempt = "an exemption covers it"

const (
	sparedByPause   = "the policy is paused"
	sparedByBinding = "the issuer has an external account binding, so its CA may not validate; " +
		"declare the CA in preflight.authorities to hold these"
)

// A ruling is a Ruling in the making.
type ruling struct {
	Ruling
	attempt *attempt.Attempt
	// failures are the failing names that nothing has spared so far.
	failures []finding.NameFinding
}

// rule applies what both checks have in common. act is called only for a Fail that no exemption covers.
func rule(a *attempt.Attempt, outcome finding.Outcome, mode policy.Mode, act func(*ruling)) Ruling {
	r := &ruling{Ruling: Ruling{Decision: Allowed(outcome), Mode: mode, Does: policy.Allow}, attempt: a}
	isCause := func(name finding.NameFinding) bool { return name.Finding == outcome.Finding }
	if i := slices.IndexFunc(outcome.Names, isCause); i >= 0 {
		r.Name = outcome.Names[i].Name
	}
	if outcome.Verdict != finding.Fail {
		return r.Ruling
	}
	findings := findingsByName(a, outcome)
	r.CAUnsure = a.MayNotValidate() && !slices.ContainsFunc(findings, failsIfPreAuthorized)
	r.failures = slices.DeleteFunc(slices.Clone(findings), func(f finding.NameFinding) bool {
		return f.Verdict != finding.Fail || a.Policy.Excuses(a.Certificate.Namespace, a.IssuerID, f.Name, a.Now)
	})
	if len(r.failures) == 0 {
		r.Exempt, r.Spared = true, Exempt
		return r.Ruling
	}
	act(r)
	if len(r.failures) > 0 && len(outcome.Names) > 0 {
		r.Cause, r.Name = r.failures[0].Finding, r.failures[0].Name
	}
	return applyMode(r.Ruling, a.Policy)
}

// applyMode says what this policy does about the action that enforce would take.
func applyMode(r Ruling, p *policy.Policy) Ruling {
	switch {
	case r.Action == policy.Allow:
	case r.Mode == policy.Disabled:
		r.Decision = r.Sparing("this check does not run here")
	case p.Paused:
		r.Decision = r.Sparing(sparedByPause)
	case r.Mode == policy.Enforce:
		r.Does = r.Action
	}
	return r
}

// findingsByName counts a Fail of the whole Certificate against each name.
func findingsByName(a *attempt.Attempt, outcome finding.Outcome) []finding.NameFinding {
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

// spare drops the failures whose reason matches. If none is left, it records why.
func (r *ruling) spare(why string, matches func(finding.NameFinding) bool) {
	r.failures = slices.DeleteFunc(r.failures, matches)
	if r.allSpared() {
		r.Spared = why
	}
}

// allSpared reports whether nothing is left to act on.
func (r *ruling) allSpared() bool { return len(r.failures) == 0 }

func having(trait finding.Trait) func(finding.NameFinding) bool {
	return func(f finding.NameFinding) bool { return f.Reason.Is(trait) }
}

func failsIfPreAuthorized(f finding.NameFinding) bool {
	return f.Verdict == finding.Fail && !f.Reason.Is(finding.OfChallenge)
}

// spareBoundAccount drops the failures that do not matter to a CA that may not validate.
func (r *ruling) spareBoundAccount() {
	if r.attempt.MayNotValidate() {
		r.spare(sparedByBinding, having(finding.OfChallenge))
	}
}

// spareRenewal lets a Certificate that has issued here try again: its solver has
// worked, perhaps in a way that no object shows.
func (r *ruling) spareRenewal() {
	a := r.attempt
	if a.Policy.Topology.HoldRenewals || !slices.ContainsFunc(r.failures, having(finding.OfSolver)) {
		return
	}
	if attempt.IssuedHere(a.Certificate) && !a.Duplicate() {
		r.spare("it has issued here before; topology.holdRenewals holds such renewals too", having(finding.OfSolver))
	}
}
