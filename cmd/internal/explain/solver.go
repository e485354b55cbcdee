package explain

import (
	"context"
	"slices"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/cmd/internal/diagnosis"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/issuance"
)

// prospects draws what an order for the Certificate depends on. The Challenge may be nil.
func (t *tracer) prospects(ctx context.Context, c *fleet.Cluster, cert *cmapi.Certificate, challenge *cmacme.Challenge) []*link {
	e, name := t.Engine(c), t.nameIn(cert)
	links := []*link{t.solver(ctx, c, cert, challenge)}
	// One look at DNS will do for all the members that repeat a certificate.
	if plan := e.Plan(cert, c.Store.View()); plan.Settled.Reason == "" && (!t.dnsDrawn || c.Role != policy.Member) {
		links = append(links, t.dns(ctx, c, plan.Order, name)...)
	}
	return links
}

func (t *tracer) solver(ctx context.Context, c *fleet.Cluster, cert *cmapi.Certificate, challenge *cmacme.Challenge) *link {
	id, name := issuance.IssuerOf(cert), t.nameIn(cert)
	topology := t.topology(ctx, c, cert, challenge)
	issuer, finding := issuance.ACMEIssuer(cert, c.Store.View())
	l := &link{Kind: id.Kind, Name: id.Name, Verdict: policy.Pass}
	if topology.Reason == policy.IssuedByControlPlane || topology.Reason == policy.SecretPropagated {
		return l.judged(topology)
	}
	if fault, found := diagnosis.IssuerFault(c, cert); found {
		return l.judged(fault)
	}
	if issuer == nil {
		return l.judged(finding)
	}

	solver, unsolvable := issuance.PickSolver(cert, issuer, name)
	if challenge != nil {
		solver = &challenge.Spec.Solver
	}
	switch route := issuance.RouteSolver(solver); {
	case solver == nil:
		return l.judged(unsolvable)
	case solver.HTTP01 == nil:
		l.State = "DNS-01 solver"
	case route == nil:
		l.State = "HTTP-01 solver, through an Ingress"
	default:
		l.State = "HTTP-01 solver"
		var parents []string
		for _, parent := range issuance.ParentsOf(cert, route).Effective {
			if name := parent.Namespace + "/" + parent.Name; !slices.Contains(parents, name) {
				parents = append(parents, name)
			}
		}
		l.add((&link{Kind: "Parent", Name: strings.Join(parents, " or ")}).judged(topology))
	}
	return l
}

// topology gives the finding for the name, or that of another name which dooms its Certificate.
func (t *tracer) topology(ctx context.Context, c *fleet.Cluster, cert *cmapi.Certificate, challenge *cmacme.Challenge) policy.Finding {
	e, view := t.Engine(c), c.Store.View()
	if c.Role.ChecksTopology() {
		view = c.View(ctx)
	}
	decision := e.Topology(cert, view)
	if challenge != nil {
		decision = e.ChallengeTopology(challenge, cert, view)
	}
	finding := decision.Finding
	if i := slices.IndexFunc(decision.Names, func(n policy.NameFinding) bool { return n.Name == t.nameIn(cert) }); i >= 0 && decision.Names[i].Verdict == finding.Verdict {
		finding = decision.Names[i].Finding
	}
	switch {
	case finding.Verdict != policy.Fail:
		return finding
	case !c.Role.ChecksTopology():
		return diagnosis.Find(policy.NotApplicable, finding.Reason, "a controller of the operator's own may serve the control plane's challenges")
	case challenge == nil && decision.Action == policy.Redirect:
		return diagnosis.Find(policy.Warn, finding.Reason, "the policy redirects it, since %s", finding.Message)
	default:
		return finding
	}
}
