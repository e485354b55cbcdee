package diagnose

import (
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
)

// Advice says how to stop a shim from asking for a Certificate whose Secret is supplied from elsewhere.
type Advice struct {
	// Source says where the issuer annotation comes from, unless Change does.
	Source string
	// Change is the next thing to do.
	Change string
	// ByFix is true if the command fix would make the change.
	ByFix bool
}

// isDuplicate reports whether a shim asks for a Certificate whose Secret the control plane issues or a copier writes.
func (p *Pass) isDuplicate(cert *cmapi.Certificate) bool {
	if p.isControlPlane() || !p.MadeByShim(cert) {
		return false
	}
	if p.IssuedOnControlPlane(certmanager.SecretOf(cert)) != nil {
		return true
	}
	secret, _ := p.View().Secret(cert.Namespace, cert.Spec.SecretName)
	_, copied := certmanager.CopierOf(secret)
	return copied
}

// unexcused returns the topology of a duplicate's stuck Challenge as if its issuer were not declared to be
// solved externally. One policy often serves the whole fleet, while only the control plane's Challenges are served.
func (p *Pass) unexcused(subject engine.Subject, outcome finding.Outcome) finding.Outcome {
	cert, challenge := subject.Certificate, subject.Challenge
	if challenge == nil || !p.Policy.Topology.ExternallySolvedIssuers.Match(certmanager.IssuerOf(cert)) ||
		!overdue(challenge.CreationTimestamp.Time, p.Now) || !p.isDuplicate(cert) {
		return outcome
	}
	e, strict := p.Engine, *p.Policy
	strict.Topology.ExternallySolvedIssuers, e.Policy, subject.Only = nil, &strict, policy.TopologyCheck
	if ruling := e.Evaluate(p.ctx, subject, p.View()).Topology; ruling.Verdict == finding.Fail {
		return ruling.Outcome
	}
	return outcome
}

// adviseOnDuplicate replaces the advice of a Fail in the topology. That
// would have the Certificate issue here, over the Secret that is supplied.
func (p *Pass) adviseOnDuplicate(cert *cmapi.Certificate, checks *Checks) {
	owner := certmanager.ControllerRef(cert)
	if owner == nil || !checks.decided() || checks.Topology.Reason.Is(finding.OfRequest) || p.isControlPlane() {
		return
	}
	if p.Karmada != nil {
		checks.advice = p.Karmada.Advice(cert)
	}
	if checks.advice == nil && p.isDuplicate(cert) {
		checks.advice = &Advice{
			Change: "take the issuer annotation off this cluster's " + owner.Kind + ", since its Secret is supplied from elsewhere",
		}
	}
	if checks.advice == nil {
		return
	}
	text := checks.advice.Change
	if checks.advice.Source != "" {
		text = checks.advice.Source + "; " + text
	}
	checks.Topology = derive(checks.Topology, func(f finding.Finding) finding.Finding {
		if f.Verdict != finding.Fail {
			return f
		}
		return f.Advising(text)
	})
}
