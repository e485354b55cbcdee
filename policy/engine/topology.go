package engine

import (
	"slices"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/attempt"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/topology"
)

// ruleOnTopology rules on the outcome of the topology checks.
func ruleOnTopology(a *attempt.Attempt, outcome finding.Outcome, mode policy.Mode) Ruling {
	if original, failure, found := redirectedOverAnotherWriter(a, outcome); found {
		a, outcome = original, failure
	}
	ruled := rule(a, outcome, mode, (*ruling).actOnTopology)
	if outcome.Verdict == finding.Fail {
		ruled.Deliberate = topology.Deliberate(a, outcome)
	}
	target := redirectToKeep(a, outcome)
	if err := a.Cluster.Err(); err != nil {
		ruled = rule(a, finding.Whole(certmanager.Unreadable(err)), mode, nil)
		target = redirectToKeepUnread(a)
	}
	if target != "" {
		ruled.Action, ruled.RedirectedTo = policy.Redirect, target
		ruled = applyMode(ruled, a.Policy)
	}
	return ruled
}

// inScope reports whether the policy acts on the Certificates of a shim, or with "" on those of none.
func inScope(shim policy.Shim, p *policy.Policy) bool {
	if p.Topology.Scope == policy.ScopeAll {
		return true
	}
	if len(p.Topology.Shims) == 0 {
		return shim == policy.GatewayShim
	}
	return slices.Contains(p.Topology.Shims, shim)
}

func (r *ruling) actOnTopology() {
	a, wanted := r.attempt, r.attempt.Policy.Topology.Action
	switch shim := a.Shim(); {
	case a.ShimFault.Reason != "" || r.Reason == finding.SecretTaken:
		r.Spared = "cert-manager places no order for it"
		return
	case inScope(shim, a.Policy):
	case shim == "":
		r.OutOfScope, r.Spared = true, "the shim did not make it, and topology.scope is shim"
		return
	default:
		r.OutOfScope, r.Spared = true, "the "+string(shim)+" shim made it, and topology.shims leaves that one out"
		return
	}
	r.spareBoundAccount()
	if r.allSpared() {
		return
	}
	if r.Reason == finding.IssuedByControlPlane && placesNoOrder(a) {
		r.Action = policy.Reject
		return
	}

	var obstacle string
	if wanted == policy.Redirect {
		obstacle = obstacleToRedirect(a, r.failures)
		if obstacle == "" {
			r.redirect()
			return
		}
	}
	r.spareRenewal()
	if r.allSpared() {
		return
	}
	if wanted == policy.Reject {
		obstacle = obstacleToRejection(a, r.failures[0].Reason)
		if obstacle == "" {
			r.Action = policy.Reject
			return
		}
	}
	r.Action = policy.Hold
	if obstacle != "" {
		r.HeldBecause = "not " + string(wanted) + "ed, since " + obstacle
	}
}

// placesNoOrder reports whether the issuer is known to sign without ACME, which leaves nothing to hold.
func placesNoOrder(a *attempt.Attempt) bool {
	return a.Issuer == nil && a.Cluster.Issuer(a.IssuerID) != nil
}
