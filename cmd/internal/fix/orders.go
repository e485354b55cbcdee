package fix

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/status"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/attempt"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/resolver"
)

// A pendingOrder is an Order with an unsolved Challenge, which cert-manager would replace if it were deleted.
type pendingOrder struct {
	*cmacme.Order
	cert       *cmapi.Certificate
	request    *cmapi.CertificateRequest
	challenges []*cmacme.Challenge
}

// planOrders finds a cluster's stuck Orders whose replacements certfence would hold. It writes nothing.
func planOrders(ctx context.Context, c *fleet.Cluster, dns *resolver.Resolver, policyNamespace string) *plan {
	made, pending := &plan{}, pendingOrders(c)
	if c.Client == nil {
		made.Notes = []string{"A dump does not show whether certfence is running, so this plan goes by the policy alone."}
	}
	if len(pending) == 0 {
		return made
	}
	e, blocker := webhookEngine(ctx, c, policyNamespace)
	if blocker != nil {
		made.LeftAlone = []leftAlone{leave(c.Name, cluster.Key{}, blocker)}
		return made
	}
	e.Resolver = dns
	// The walk reports a context that has ended.
	rulings, _ := fleet.Each(ctx, pending, func(o pendingOrder) orderRuling { return judgeOrder(ctx, e, c, o) })
	for i, o := range pending {
		switch ruling := rulings[i]; {
		case ruling.held:
			made.Orders = append(made.Orders, o.step(c, ruling.reason))
		case ruling.spared != "":
			blocker := because(spared, "it fails with %s, but %s", ruling.reason, ruling.spared)
			made.LeftAlone = append(made.LeftAlone, leave(c.Name, cluster.KeyOf(o.Order), blocker))
		}
	}
	return made
}

func pendingOrders(c *fleet.Cluster) (pending []pendingOrder) {
	for _, cert := range c.Certificates {
		for _, request := range cluster.Owned[*cmapi.CertificateRequest](c.Store.View(), cert) {
			for _, o := range cluster.Owned[*cmacme.Order](c.Store.View(), request) {
				challenges := cluster.Owned[*cmacme.Challenge](c.Store.View(), o)
				deleting := cert.DeletionTimestamp != nil || request.DeletionTimestamp != nil ||
					o.DeletionTimestamp != nil
				if !deleting && o.Status.State == cmacme.Pending && slices.ContainsFunc(challenges, certmanager.Open) {
					pending = append(pending, pendingOrder{
						Order: o, cert: cert, request: request, challenges: challenges,
					})
				}
			}
		}
	}
	return pending
}

// webhookEngine judges as the cluster's webhook does, with the role and the modes that its leader reports.
// It objects if nothing is held there.
func webhookEngine(ctx context.Context, c *fleet.Cluster, namespace string) (engine.Engine, *why) {
	p := *c.Policy
	e := engine.Engine{Role: c.Role, Policy: &p, Now: time.Now()}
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

// An orderRuling says what the webhook would do with an Order's replacement. It is zero if no check fails.
type orderRuling struct {
	reason finding.Reason
	held   bool
	spared string
}

func judgeOrder(ctx context.Context, e engine.Engine, c *fleet.Cluster, o pendingOrder) (ruled orderRuling) {
	subject := engine.Subject{Certificate: certmanager.AsOrdered(o.cert, o.Order), Stage: attempt.OrderCreate}
	report := e.Evaluate(ctx, subject, c.Reader.View(ctx))
	for _, ruling := range []*engine.Ruling{report.Topology, report.Preflight} {
		switch {
		case ruling == nil || ruling.Verdict != finding.Fail:
		case ruling.Does == policy.Hold || ruling.Does == policy.Reject: // either denies an Order
			return orderRuling{reason: ruling.Cause.Reason, held: true}
		case ruled.spared == "":
			ruled.reason = ruling.Cause.Reason
			ruled.spared = cmp.Or(ruling.Spared, "the mode is "+string(ruling.Mode))
		}
	}
	return ruled
}

func (o pendingOrder) step(c *fleet.Cluster, reason finding.Reason) *order {
	step := &order{
		Cluster: c.Name, Namespace: o.Namespace, Name: o.Name, UID: o.UID, Certificate: o.cert.Name,
		Reason: reason, Challenges: len(o.challenges), request: o.request.Name,
	}
	for _, challenge := range o.challenges {
		step.challengeUIDs = append(step.challengeUIDs, challenge.UID)
		if challenge.Status.Processing {
			step.Slots++
		}
	}
	return step
}
