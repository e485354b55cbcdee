package fix

import (
	"context"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/status"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/slots"
)

// planOrders finds a cluster's stuck Orders whose replacements certfence would hold. It writes nothing.
func planOrders(ctx context.Context, f *fleet.Fleet, c *fleet.Cluster, policyNamespace string) *plan {
	made := &plan{}
	if c.Client == nil {
		made.Notes = []string{"A dump does not show whether certfence is running, so this plan goes by the policy alone."}
	}
	var pending []slots.Order
	for _, o := range cluster.List[*cmacme.Order](c.Reader.View(ctx), f.Namespace) {
		if o, found := slots.Pending(c.Reader.View(ctx), o); found {
			pending = append(pending, o)
		}
	}
	if len(pending) == 0 {
		return made
	}
	e, blocker := webhookEngine(ctx, c, policyNamespace)
	if blocker != nil {
		made.LeftAlone = []leftAlone{leave(c.Name, cluster.Key{}, blocker)}
		return made
	}
	e.Resolver, e.Now = f.Resolver, f.Now
	// The walk reports a context that has ended.
	candidates, _ := fleet.Each(ctx, pending, func(o slots.Order) slots.Candidate {
		return o.Evaluate(ctx, e, c.Reader.View(ctx), func(challenge *cmacme.Challenge) bool {
			return certmanager.FailsSelfCheck(challenge) && e.Now.Sub(certmanager.PresentedBy(challenge)) >= slots.DefaultWaits.Stuck
		})
	})
	for i, candidate := range candidates {
		o := pending[i]
		if candidate.Clearable() {
			made.Orders = append(made.Orders, newOrder(c, o, candidate))
		} else if candidate.Skipped != "" {
			blocker := because(skipped, "it fails with %s, but %s", candidate.Reason, candidate.Skipped)
			made.LeftAlone = append(made.LeftAlone, leave(c.Name, cluster.KeyOf(o.Order), blocker))
		}
	}
	return made
}

// webhookEngine evaluates as the cluster's webhook does, with the role and the modes that its leader reports.
// It returns a blocker if nothing is held there.
func webhookEngine(ctx context.Context, c *fleet.Cluster, namespace string) (engine.Engine, *why) {
	p := *c.Policy
	e := engine.Engine{Role: c.Role, Policy: &p}
	if c.Client != nil {
		s := status.Read(ctx, c, namespace)
		switch {
		case s.State == status.Unknown:
			return e, because(unreadable, "certfence's status %s", strings.Join(s.Notes, "; "))
		case s.State != status.Running:
			return e, because(notEnforcing,
				"certfence is %s here, so each deleted Order would be placed again", s.State)
		case s.Published == nil:
			return e, because(notEnforcing, "certfence publishes no status here; upgrade it")
		}
		e.Role, p.Paused, p.Topology.Mode, p.Preflight.Mode = s.Role, s.Paused, s.TopologyMode, s.PreflightMode
	}
	if p.Paused {
		return e, because(notEnforcing, "certfence is paused here, so each deleted Order would be placed again")
	}
	return e, nil
}

func newOrder(c *fleet.Cluster, o slots.Order, candidate slots.Candidate) *order {
	step := &order{
		Cluster: c.Name, Namespace: o.Namespace, Name: o.Name, UID: o.UID, Certificate: o.Certificate.Name,
		Reason: candidate.Reason, Challenges: len(o.Challenges), Slots: slots.Used(o.Challenges), candidate: candidate,
	}
	for _, challenge := range o.Challenges {
		step.challengeUIDs = append(step.challengeUIDs, challenge.UID)
	}
	return step
}
