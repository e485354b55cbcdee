package diagnosis

import (
	"context"
	"slices"
	"strings"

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
	// topologyYields is true if the topology's finding does not block the issuance.
	topologyYields bool
	// spared is why the preflight's Fail is not acted on. Its message may end with that.
	spared string
	// suspect is a fault of the solver's route on the control plane.
	suspect Cause
}

// decided reports whether the topology has a Fail that nothing else can outrank.
func (c *Checks) decided() bool { return c.Topology.Verdict == finding.Fail && !c.topologyYields }

// evaluate runs both checks whatever the role and the mode, since either may know the cause.
// With causeOnly, a member's DNS is left alone once the topology has decided: no action depends on it.
func (e *Examination) evaluate(ctx context.Context, subject engine.Subject, causeOnly bool) *Checks {
	subject.Diagnose = true
	topologyFirst := causeOnly && !e.Cluster.Role.ChecksPreflight()
	if topologyFirst {
		subject.Only = policy.TopologyCheck
	}
	standIns := e.standIns(ctx, subject)
	view := e.Cluster.View(ctx, standIns...)
	report := e.engine.Evaluate(ctx, subject, view)
	checks := &Checks{
		Issuer: report.Issuer, NoIssuer: report.NoIssuer, IssuerAssumed: len(standIns) > 0, Names: report.Names,
		enforcement: enforcementOf(report),
	}
	if report.Topology != nil {
		checks.takeTopology(report.Topology, e.Cluster.Role, subject.Challenge != nil)
	}
	if topologyFirst && !checks.decided() {
		subject.Only, subject.Certificate = policy.PreflightCheck, report.Certificate
		if view.Err() != nil {
			view = e.Cluster.View(ctx, standIns...)
		}
		report = e.engine.Evaluate(ctx, subject, view)
	}
	if report.Preflight != nil {
		checks.Preflight, checks.Order = e.withPublished(report.Preflight.Outcome, subject), report.Order
		checks.spared = report.Preflight.Spared
	}
	return checks
}

func enforcementOf(report engine.Report) Enforcement {
	exempt := func(ruling *engine.Ruling) bool {
		return ruling != nil && ruling.Exempt && ruling.Mode != policy.Disabled
	}
	return Enforcement{
		Action: report.Would, Enforced: report.Does != policy.Allow,
		Exempt: report.Would == policy.Allow && (exempt(report.Topology) || exempt(report.Preflight)),
	}
}

func (c *Checks) takeTopology(ruling *engine.Ruling, role policy.Role, ofChallenge bool) {
	c.Topology, c.topologyYields = ruling.Outcome, ruling.Deliberate && ofChallenge
	switch {
	case ruling.Does == policy.Redirect && !ofChallenge:
		c.topologyYields = true
		c.Topology = mapFindings(c.Topology, func(f finding.Finding) finding.Finding {
			if f.Verdict == finding.Fail {
				f.Message = "the policy redirects it, since " + f.Message
			}
			return f.Likely()
		})
	case !role.ChecksTopology():
		c.excuseRoutes()
	}
}

// regardlessOfRoutes are the topology's faults that no controller of the operator's own can make up for.
var regardlessOfRoutes = []finding.Reason{
	finding.ShimRefuses, finding.SecretTaken, finding.ConflictingOverrides, finding.IngressNotFound,
	finding.NoSolver, finding.WildcardNeedsDNS01,
}

// excuseRoutes is for the control plane, where a solver's route that cannot attach proves nothing.
func (c *Checks) excuseRoutes() {
	if f := c.Topology.Finding; f.Verdict == finding.Fail && !slices.Contains(regardlessOfRoutes, f.Reason) {
		f.Message = "unless another controller serves its challenges: " + f.Message
		c.suspect = Cause{NameFinding: finding.NameFinding{Finding: f.Likely()}, Source: FromTopology, yields: true}
	}
	c.Topology = mapFindings(c.Topology, func(f finding.Finding) finding.Finding {
		if f.Verdict.WorseThan(finding.Unknown) && !slices.Contains(regardlessOfRoutes, f.Reason) {
			f.Verdict = finding.NotApplicable
			f.Message = "a controller of the operator's own may serve the control plane's challenges"
		}
		return f
	})
}

func mapFindings(outcome finding.Outcome, change func(finding.Finding) finding.Finding) finding.Outcome {
	changed := finding.Outcome{Finding: change(outcome.Finding), Names: slices.Clone(outcome.Names)}
	for i := range changed.Names {
		changed.Names[i].Finding = change(changed.Names[i].Finding)
	}
	return changed
}

// weigh lists what the checks hold against a subject.
func (e *Examination) weigh(ctx context.Context, checks *Checks) (d Diagnosis) {
	d.causes = slices.Concat(causesIn(checks.Topology, FromTopology, checks.topologyYields),
		causesIn(checks.Preflight, FromPreflight, false))
	for i, c := range d.causes {
		d.causes[i].plain = strings.TrimSuffix(c.Message, " ("+checks.spared+")")
	}
	if isConfigured(e.Policy().Preflight.Edge) {
		return d
	}
	for _, name := range checks.Preflight.Names {
		if name.Reason != finding.EdgeUnknown {
			continue
		}
		if order, found := checks.OrderOf(name.Name); found {
			d.unplaced = append(d.unplaced, destinationOf(name.Name, e.Trace(ctx, order)))
		}
	}
	return d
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

func causesIn(outcome finding.Outcome, source Source, yields bool) (causes []Cause) {
	named := false
	for _, name := range outcome.Names {
		// The outcome's own message may go on to say why it is not acted on.
		if !named && name.Reason == outcome.Reason && name.Verdict == outcome.Verdict {
			name.Finding, named = outcome.Finding, true
		}
		if name.Verdict.WorseThan(finding.Pass) {
			causes = append(causes, Cause{NameFinding: name, Source: source, yields: yields})
		}
	}
	if !named && outcome.Verdict.WorseThan(finding.Pass) {
		whole := NewCause(source, "", outcome.Finding)
		whole.yields = yields
		causes = slices.Insert(causes, 0, whole)
	}
	return causes
}
