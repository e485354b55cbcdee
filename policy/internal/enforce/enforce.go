// Package enforce turns a check's outcome into a ruling. It is the one place
// where scope, exemptions, the pause and the mode are applied.
package enforce

import (
	"slices"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/internal/attempt"
)

const (
	sparedByPause   = "the policy is paused"
	sparedByBinding = "the issuer has an external account binding, so its CA may not validate; " +
		"declare the CA in preflight.authorities to hold these"
)

// A ruling is a policy.Ruling in the making.
type ruling struct {
	policy.Ruling
	attempt *attempt.Attempt
	// failures are the failing names that nothing has spared so far.
	failures []policy.NameFinding
}

// rule applies what both checks have in common. act is called only for a Fail that no exemption covers.
func rule(a *attempt.Attempt, outcome policy.Outcome, mode policy.Mode, act func(*ruling)) policy.Ruling {
	r := &ruling{Ruling: policy.Ruling{Decision: policy.Allowed(outcome), Mode: mode, Does: policy.Allow}, attempt: a}
	isCause := func(name policy.NameFinding) bool { return name.Finding == outcome.Finding }
	if i := slices.IndexFunc(outcome.Names, isCause); i >= 0 {
		r.Name = outcome.Names[i].Name
	}
	if outcome.Verdict != policy.Fail {
		return r.Ruling
	}
	findings := findingsByName(a, outcome)
	r.CAUnsure = a.MayNotValidate() && !slices.ContainsFunc(findings, failsIfPreAuthorized)
	r.failures = a.Policy.Unexcused(a.Certificate.Namespace, a.IssuerID, findings, a.Now)
	if len(r.failures) == 0 {
		r.Exempt, r.Spared = true, policy.Exempt
		return r.Ruling
	}
	act(r)
	if len(r.failures) > 0 && len(outcome.Names) > 0 {
		r.Cause, r.Name = r.failures[0].Finding, r.failures[0].Name
	}
	return applyMode(r.Ruling, a.Policy)
}

// applyMode says what this policy does about the action that enforce would take.
func applyMode(r policy.Ruling, p *policy.Policy) policy.Ruling {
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
func findingsByName(a *attempt.Attempt, outcome policy.Outcome) []policy.NameFinding {
	if len(outcome.Names) > 0 {
		return outcome.Names
	}
	findings := make([]policy.NameFinding, max(1, len(a.Names)))
	for i := range findings {
		findings[i].Finding = outcome.Finding
	}
	for i, name := range a.Names {
		findings[i].Name = name.Value
	}
	return findings
}

// spare drops the failures that have one of the reasons. If none is left, it records why.
func (r *ruling) spare(why string, reasons ...policy.Reason) {
	r.failures = slices.DeleteFunc(r.failures, hasReason(reasons))
	if r.allSpared() {
		r.Spared = why
	}
}

// allSpared reports whether nothing is left to act on.
func (r *ruling) allSpared() bool { return len(r.failures) == 0 }

func hasReason(reasons []policy.Reason) func(policy.NameFinding) bool {
	return func(f policy.NameFinding) bool { return slices.Contains(reasons, f.Reason) }
}

// unneededIfPreAuthorized are the faults of solvers and addresses, which an order with no challenge never meets.
var unneededIfPreAuthorized = []policy.Reason{
	policy.NoSolver, policy.WildcardNeedsDNS01, policy.PointsElsewhere, policy.NoSuchName, policy.NoAddress,
	policy.DanglingCNAME, policy.CNAMELoop, policy.ReservedAddress, policy.DNSSECBogus, policy.ChallengeAliasIgnored,
}

func failsIfPreAuthorized(f policy.NameFinding) bool {
	return f.Verdict == policy.Fail && !slices.Contains(unneededIfPreAuthorized, f.Reason)
}

// spareBoundAccount drops the failures that do not matter to a CA that may not validate.
func (r *ruling) spareBoundAccount() {
	if r.attempt.MayNotValidate() {
		r.spare(sparedByBinding, unneededIfPreAuthorized...)
	}
}

var faultsOfSolver = []policy.Reason{
	policy.NoSolver, policy.WildcardNeedsDNS01, policy.IngressNotFound, policy.ConflictingOverrides,
	policy.GatewayNotFound, policy.NoMatchingParent, policy.NotAllowedByListeners,
	policy.NoMatchingListenerHostname, policy.NoHTTPListener,
}

// spareRenewal lets a Certificate that has issued here try again: its solver has
// worked, perhaps in a way that no object shows.
func (r *ruling) spareRenewal() {
	a := r.attempt
	if a.Policy.Topology.HoldRenewals || !slices.ContainsFunc(r.failures, hasReason(faultsOfSolver)) {
		return
	}
	if attempt.IssuedHere(a.Certificate) && !a.OwnerPropagated() && !a.SecretPropagated() {
		r.spare("it has issued here before; topology.holdRenewals holds such renewals too", faultsOfSolver...)
	}
}
