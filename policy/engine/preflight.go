package engine

import (
	"slices"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/attempt"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

const (
	sparedForSystemResolvers = "no Order is held until preflight.resolvers is set, " +
		"since the system's resolvers may have a private view"
	sparedForUnknownCA = "no Order is held until its CA is declared in preflight.authorities, " +
		"since that CA may see other DNS"
	sparedAsRenewal = "it renews a valid certificate, which an undeclared CDN would let through; " +
		"preflight.holdRenewals holds these too"
)

// ruleOnPreflight rules on the outcome of the preflight checks.
func ruleOnPreflight(a *attempt.Attempt, outcome finding.Outcome, mode policy.Mode) Ruling {
	ruled := rule(a, outcome, mode, (*ruling).actOnPreflight)
	ruled.CAUnsure = ruled.CAUnsure || (outcome.Verdict == finding.Fail && unknownCA(a))
	// The annotation is all that most people see, and under enforce they expect a hold.
	surprising := []string{sparedByBinding, sparedForUnknownCA, sparedForSystemResolvers}
	if mode == policy.Enforce && slices.Contains(surprising, ruled.Spared) {
		ruled.Message += " (" + ruled.Spared + ")"
	}
	return ruled
}

func unknownCA(a *attempt.Attempt) bool { return a.Issuer != nil && !a.CA.BuiltIn && !a.CA.Declared }

func (r *ruling) actOnPreflight() {
	a := r.attempt
	r.spareBoundAccount()
	switch {
	case r.allSpared():
		return
	case len(a.CA.Resolvers(a.Policy.Preflight)) == 0:
		r.Spared = sparedForSystemResolvers
		return
	case unknownCA(a):
		r.Spared = sparedForUnknownCA
		return
	}

	renewal := certmanager.Serving(a.Certificate, a.Now) && !attempt.NotReady(a.Certificate)
	if renewal && !a.Policy.Preflight.HoldRenewals {
		r.spare(sparedAsRenewal, func(f finding.NameFinding) bool { return f.Reason == finding.PointsElsewhere })
	}
	r.spareRenewal()
	if !r.allSpared() {
		r.Action = policy.Hold
	}
}
