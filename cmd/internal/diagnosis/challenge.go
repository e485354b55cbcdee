package diagnosis

import (
	"context"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/issuance"
)

// Open reports whether cert-manager is still working on a Challenge, or has yet to.
func Open(challenge *cmacme.Challenge) bool {
	switch challenge.Status.State {
	case cmacme.Valid, cmacme.Invalid, cmacme.Expired, cmacme.Errored:
		return false
	default:
		return true
	}
}

// Stuck reports whether an open Challenge cannot succeed, or should have by now, and gives the true cause.
func (d *Doctor) Stuck(ctx context.Context, c *fleet.Cluster, challenge *cmacme.Challenge) (cause Cause, stuck bool) {
	cert := c.CertificateOf(challenge)
	cause = d.checkChallenge(ctx, c, challenge, cert)
	if cause.Verdict == policy.Fail {
		return cause, true
	}
	if fault, found := IssuerFault(c, cert); found {
		return Cause{NameFinding: policy.NameFinding{Name: cause.Name, Finding: fault}}, true
	}
	if !d.Overdue(challenge.CreationTimestamp.Time) {
		return cause, false
	}
	// On the control plane this proves nothing, as the operator's own controller may serve challenges.
	solver := d.Engine(c).ChallengeTopology(challenge, cert, c.Store.View())
	switch {
	case !challenge.Status.Processing:
		cause.Finding = Find(policy.Warn, WaitingForSlot, "no check fails for %s, but cert-manager has not started on it: other Challenges hold its slots", cause.Name)
	case solver.Verdict == policy.Fail && issuance.SymptomOf(challenge) == issuance.Symptom404:
		cause.Finding = Find(policy.Warn, solver.Reason, "unless another controller serves its challenges: %s", solver.Message)
	case !cause.Verdict.WorseThan(policy.Pass):
		cause.Finding = Find(policy.Unknown, Unexplained, "no check fails for %s; cert-manager says: %s", cause.Name, challenge.Status.Reason)
	}
	return cause, true
}

func (d *Doctor) checkChallenge(ctx context.Context, c *fleet.Cluster, challenge *cmacme.Challenge, cert *cmapi.Certificate) Cause {
	e, name := d.Engine(c), issuance.ChallengeName(challenge)
	cause := Cause{NameFinding: policy.NameFinding{Name: name}}
	if c.Role.ChecksTopology() {
		cause.Finding = e.ChallengeTopology(challenge, cert, c.View(ctx)).Finding
		if cause.Verdict == policy.Fail && !couldAttach(e, c, challenge, cert) {
			return cause
		}
	}
	plan := e.Plan(cert, c.Store.View())
	for _, dns := range d.Preflight(ctx, c, plan.Order) {
		if dns.Name == name && !cause.Verdict.WorseThan(dns.Verdict) {
			return dns
		}
	}
	if plan.Settled.Verdict.WorseThan(cause.Verdict) {
		cause.Finding = plan.Settled
	}
	return cause
}

// couldAttach is true of a Challenge that fails only a rule about whose job it
// is. That does not make it stick, so DNS may have the better explanation.
func couldAttach(e engine.Engine, c *fleet.Cluster, challenge *cmacme.Challenge, cert *cmapi.Certificate) bool {
	lenient := *e.Policy
	lenient.Topology.OwnerFallback = new(true)
	e.Policy = &lenient
	finding := e.ChallengeTopology(challenge, cert, c.Store.View()).Finding
	return finding.Verdict != policy.Fail || finding.Reason == policy.SecretPropagated
}
