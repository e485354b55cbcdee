package diagnose

import (
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/preflight"
)

// Checks are the engine's Report, as far as it bears on a diagnosis in this cluster.
type Checks struct {
	// Topology and Preflight are empty for a check that did not run.
	Topology, Preflight finding.Outcome
	// Issuer is nil unless it is an ACME one, and NoIssuer then says why. IssuerAssumed is true of a stand-in.
	Issuer        cmapi.GenericIssuer
	NoIssuer      finding.Finding
	IssuerAssumed bool
	Names         []certmanager.Identifier
	Order         preflight.Order

	enforcement Enforcement
	// engineTopology is the topology's finding without regard to a redirect or to the cluster's role.
	engineTopology finding.Finding
	// topologySecondary is true if the topology's finding does not block the issuance.
	topologySecondary bool
	// notHeld says why the policy, which enforces the preflight, does not act on its Fail.
	notHeld string
	// advice is set for a duplicate that has a Fail in the topology.
	advice *Advice
}

// An Enforcement is what the policy makes of a Certificate.
type Enforcement struct {
	// Action is what enforce would do.
	Action policy.Action `json:"action"`
	// Enforced is true if this policy does it.
	Enforced bool `json:"enforced"`
	// Exempt is true if an exemption covers a Fail.
	Exempt bool `json:"exempt"`
}

// unenforced is the enforcement of what the webhooks never act on.
var unenforced = Enforcement{Action: policy.Allow}

// Rejected reports whether certfence keeps the Certificate from being created.
func (e Enforcement) Rejected() bool { return e.Enforced && e.Action == policy.Reject }

// decided reports whether the topology has a Fail that nothing else can outrank.
func (c *Checks) decided() bool { return c.Topology.Verdict == finding.Fail && !c.topologySecondary }

// check runs both checks whatever the role and the mode, since either may know the cause.
// For the cause only, a member's DNS is left alone once the topology has decided: no action depends on it.
func (p *Pass) check(subject engine.Subject, depth depth) *Checks {
	topologyFirst := depth == causeOnly && !p.Role.ChecksPreflight()
	if topologyFirst || p.Resolver == nil {
		subject.Only = policy.TopologyCheck
	}
	standIns := p.standIns(subject)
	report := p.EvaluateAll(p.ctx, subject, p.View().Assuming(standIns...))
	checks := &Checks{
		Issuer: report.Issuer, NoIssuer: report.NoIssuer, IssuerAssumed: len(standIns) > 0, Names: report.Names,
		enforcement: enforcementOf(report),
	}
	if topology := report.Topology; topology != nil {
		ofChallenge := subject.Challenge != nil
		checks.Topology, checks.engineTopology = p.unexcused(subject, topology.Outcome), topology.Finding
		checks.topologySecondary = topology.Deliberate && ofChallenge
		switch {
		case topology.Does == policy.Redirect && !ofChallenge:
			checks.Topology, checks.topologySecondary = derive(topology.Outcome, underRedirect), true
		case p.isControlPlane():
			checks.Topology = derive(topology.Outcome, onControlPlane)
		}
	}
	if topologyFirst && !checks.decided() && p.Resolver != nil {
		subject.Only, subject.Certificate = policy.PreflightCheck, report.Certificate
		report = p.EvaluateAll(p.ctx, subject, p.View().Assuming(standIns...))
	}
	if dns := report.Preflight; dns != nil {
		checks.Preflight, checks.Order = p.withPublished(dns.Outcome, subject), report.Order
		if dns.Mode == policy.Enforce && !dns.Exempt {
			checks.notHeld = dns.AllowedBecause
		}
	}
	checks.Topology = p.forOperator(subject.Certificate, checks.Topology)
	checks.Preflight = p.forOperator(subject.Certificate, checks.Preflight)
	p.adviseOnDuplicate(subject.Certificate, checks)
	return checks
}

func enforcementOf(report engine.Report) Enforcement {
	exempt := func(check *engine.CheckResult) bool {
		return check != nil && check.Exempt && check.Mode != policy.Disabled
	}
	return Enforcement{
		Action: report.Would, Enforced: report.Does != policy.Allow,
		Exempt: report.Would == policy.Allow && (exempt(report.Topology) || exempt(report.Preflight)),
	}
}

// derive makes a new outcome from each of another's findings.
func derive(outcome finding.Outcome, from func(finding.Finding) finding.Finding) finding.Outcome {
	derived := finding.Outcome{Finding: from(outcome.Finding)}
	for _, name := range outcome.Names {
		derived.Names = append(derived.Names, finding.NameFinding{Name: name.Name, Finding: from(name.Finding)})
	}
	return derived
}

// underRedirect is what a fault comes to where the policy makes up for it.
func underRedirect(f finding.Finding) finding.Finding {
	if f.Verdict != finding.Fail {
		return f
	}
	return f.Reason.Because("the policy redirects it, since %s", f.Message).Likely()
}

// onControlPlane is what a fault comes to there, where a solver's route that cannot attach proves nothing.
func onControlPlane(f finding.Finding) finding.Finding {
	if !f.Verdict.WorseThan(finding.Unknown) || f.Reason.Is(finding.OfRequest) {
		return f
	}
	return f.Reason.Because("a controller of the operator's own may serve the control plane's challenges").
		As(finding.NotApplicable)
}

// fromChecks starts a diagnosis with what the checks found.
func (p *Pass) fromChecks(checks *Checks) Diagnosis {
	return Diagnosis{
		causes: slices.Concat(
			causesIn(checks.Topology, Cause{Source: FromTopology, secondary: checks.topologySecondary}),
			causesIn(checks.Preflight, Cause{Source: FromPreflight, notHeld: checks.notHeld})),
		uncompared: p.uncomparedIn(checks), advice: checks.advice,
	}
}

// causesIn returns a cause like the template for each finding that is worse than a Pass.
func causesIn(outcome finding.Outcome, template Cause) (causes []Cause) {
	findings := outcome.Names
	if !slices.ContainsFunc(findings, func(name finding.NameFinding) bool {
		return name.Reason == outcome.Reason && name.Verdict == outcome.Verdict
	}) {
		findings = append([]finding.NameFinding{{Finding: outcome.Finding}}, findings...)
	}
	for _, f := range findings {
		if f.Verdict.WorseThan(finding.Pass) {
			template.NameFinding = f
			causes = append(causes, template)
		}
	}
	return causes
}

// OrderOf narrows the order to one name, if DNS was asked about that.
func (c *Checks) OrderOf(name string) (order preflight.Order, found bool) {
	i := slices.IndexFunc(c.Order.Names, func(n preflight.Name) bool { return n.Value == name })
	if i < 0 || c.Order.Names[i].Method == "" {
		return order, false
	}
	order = c.Order
	order.Names = order.Names[i : i+1]
	return order, true
}
