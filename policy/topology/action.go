package topology

import (
	"slices"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/issuance"
)

// act chooses the action for an outcome.
func (j *judgement) act(outcome policy.Outcome) policy.Decision {
	decision := policy.Allowed(outcome)
	if outcome.Verdict != policy.Fail {
		return decision
	}
	if !InScope(j.cert, j.cluster, j.policy) {
		return decision.Sparing("the shim did not make it, and topology.scope is shim")
	}
	failures := j.unexcused(outcome)
	if len(failures) == 0 {
		return decision.Sparing(policy.Exempt)
	}
	decision.Cause = failures[0].Finding
	switch wanted := j.policy.Topology.Action; {
	case decision.Cause.Reason == policy.IssuedByControlPlane && j.placesNoOrder():
		decision.Action = policy.Reject
	case wanted == policy.Reject && j.mayReject(decision.Cause.Reason):
		decision.Action = policy.Reject
	case wanted == policy.Redirect && j.mayRedirect(failures):
		decision.Action = policy.Redirect
	default:
		decision.Action = policy.Hold
	}
	return decision
}

// unexcused gives the failing names that no exemption covers. A Fail of the
// whole Certificate counts against each name.
func (j *judgement) unexcused(outcome policy.Outcome) []policy.NameFinding {
	findings := outcome.Names
	if len(findings) == 0 {
		for _, name := range j.names {
			findings = append(findings, policy.NameFinding{Name: name, Finding: outcome.Finding})
		}
	}
	if len(findings) == 0 {
		findings = []policy.NameFinding{{Finding: outcome.Finding}}
	}
	return j.policy.Unexcused(j.cert.Namespace, j.issuerID, findings, j.now)
}

// placesNoOrder reports whether the issuer is known to sign without ACME, which leaves nothing to hold.
func (j *judgement) placesNoOrder() bool {
	issuer := j.cluster.Issuer(j.issuerID)
	return issuer != nil && issuer.GetSpec().ACME == nil
}

// mayReject is strict because a denial stops the shim's whole sync for that
// Gateway, and keeps cert-manager from writing a temporary certificate.
func (j *judgement) mayReject(reason policy.Reason) bool {
	doomsAll := reason == policy.IssuedByControlPlane || reason == policy.GatewayNotFound && j.everySolverLacksItsGateway()
	if !doomsAll {
		return false
	}
	owner := issuance.OwnerOf(j.cert, j.cluster)
	// Under a propagated owner, a temporary Secret would keep Karmada's out.
	if issuance.WantsTemporary(j.cert) && (owner == nil || !issuance.Propagated(owner)) {
		return false
	}
	return owner == nil || !j.siblingCouldIssue(owner)
}

func (j *judgement) everySolverLacksItsGateway() bool {
	return !slices.ContainsFunc(j.issuer.GetSpec().ACME.Solvers, func(solver cmacme.ACMEChallengeSolver) bool {
		route := issuance.RouteSolver(&solver)
		if route == nil {
			return true
		}
		_, found := j.missingParents("", issuance.ParentsOf(j.cert, route))
		return found
	})
}

func (j *judgement) siblingCouldIssue(owner *issuance.Host) bool {
	for _, sibling := range owner.ShimCertificatesBeside(j.cert.Name) {
		// The Certificate at hand shows whether this cert-manager annotates parents.
		sibling.Annotations = j.cert.Annotations
		other := j.about(sibling)
		if len(other.unexcused(other.judge())) == 0 {
			return true
		}
	}
	return false
}
