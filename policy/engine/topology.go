package engine

import (
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/topology"
)

// decideOnTopology decides what to do about the outcome of the topology checks.
func decideOnTopology(a *certmanager.Attempt, outcome finding.Outcome, mode policy.Mode) CheckResult {
	decided := decide(a, outcome, mode, (*draft).actOnTopology)
	switch {
	case outcome.Verdict == finding.Fail:
		decided.Deliberate = topology.Deliberate(a, outcome)
	case outcome.Verdict == finding.Warn && redirectsWarning(a, outcome):
		decided.Decision = redirect(a, decided.Decision)
		decided = applyMode(decided, a.Policy)
	}
	if err := a.Cluster.Err(); err != nil {
		return decide(a, finding.Whole(certmanager.Unreadable(err)), mode, nil)
	}
	return decided
}

// checkedAtAdmission is false for a Certificate that is admitted with no delay and no warning.
func checkedAtAdmission(cert *cmapi.Certificate, p *policy.Policy, cluster certmanager.Cluster) bool {
	return p.Topology.Scope == policy.ScopeAll || certmanager.ShimOf(cert, cluster) != "" ||
		p.Topology.ControlPlaneIssuers.Match(certmanager.IssuerOf(cert))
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

func (r *draft) actOnTopology() {
	a, wanted := r.attempt, r.attempt.Policy.Topology.Action
	switch shim := a.Shim(); {
	case a.ShimFault.Reason != "" || r.Reason == finding.SecretTaken:
		r.AllowedBecause = "cert-manager places no order for it"
		return
	case inScope(shim, a.Policy) || r.Reason == finding.IssuedByControlPlane:
	case shim == "":
		r.AllowedBecause = "the shim did not make it, and topology.scope is shim"
		return
	default:
		r.AllowedBecause = "the " + string(shim) + " shim made it, and topology.shims leaves that one out"
		return
	}
	if !r.remainsAfter(boundAccount) {
		return
	}

	var obstacle string
	if wanted == policy.Redirect {
		obstacle = obstacleToRedirect(a, r.failures)
		if obstacle == "" {
			r.Decision = redirect(a, r.Decision)
			return
		}
	}
	if !r.remainsAfter(hiddenSolver) {
		return
	}
	if wanted == policy.Reject {
		obstacle = obstacleToRejection(a, r.failures[0].Reason)
		if obstacle == "" {
			r.Action = policy.Reject
			return
		}
	}
	if a.NoIssuer.Reason == finding.NotACME && certmanager.WantsTemporary(a.Certificate) {
		r.AllowedBecause = "its issuer makes no Order, and holding its request would withhold the temporary certificate"
		return
	}
	r.Action = policy.Hold
	if obstacle != "" {
		r.HeldBecause = "not " + string(wanted) + "ed, since " + obstacle
	}
}
