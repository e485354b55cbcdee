// Package diagnosis asks the engine why a certificate does not issue. Unlike a
// webhook, it runs whichever check can answer that, whatever the mode, and may
// draw on the whole fleet.
package diagnosis

import (
	"context"
	"sync"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/preflight"
	"github.com/certfence/certfence/policy/resolver"
)

// A Doctor diagnoses one fleet at one moment. It is safe for concurrent use.
type Doctor struct {
	Fleet *fleet.Fleet
	Now   time.Time

	resolver *resolver.Resolver
	infer    sync.Once
	inferred []string
}

// New makes a Doctor. Close it when done.
func New(f *fleet.Fleet, now time.Time) *Doctor {
	return &Doctor{Fleet: f, Now: now, resolver: resolver.New(resolver.Options{})}
}

// Close ends the lookups that are still running.
func (d *Doctor) Close() { d.resolver.Close() }

// Engine is the cluster's own, except that a member that says nothing of DNS
// takes after the control plane: the fleet has one edge.
func (d *Doctor) Engine(c *fleet.Cluster) engine.Engine {
	p := *c.Policy
	if hub := d.Fleet.ControlPlane; hub != nil {
		own, shared := &p.Preflight, hub.Policy.Preflight
		if len(own.Resolvers) == 0 {
			own.Resolvers = shared.Resolvers
		}
		if len(own.Edge.Addresses)+len(own.Edge.Hostnames) == 0 {
			own.Edge = shared.Edge
		}
		if len(own.Authorities) == 0 {
			own.Authorities = shared.Authorities
		}
	}
	return engine.Engine{Role: c.Role, Policy: &p, Resolver: d.resolver, Now: d.Now}
}

// A Cause is what stands in the way of a name, if its verdict is Fail.
type Cause struct {
	policy.NameFinding
	// Inferred is true if it rests on an edge that was inferred, not configured.
	Inferred bool
}

// Certificate gives the worst that either check finds.
func (d *Doctor) Certificate(ctx context.Context, c *fleet.Cluster, cert *cmapi.Certificate) Cause {
	e, view := d.Engine(c), c.View(ctx)
	if c.Role.ChecksTopology() {
		decision := e.Topology(cert, view)
		if cause := worst(decision.Outcome); cause.Verdict == policy.Fail && decision.Action != policy.Redirect {
			return cause
		}
		cert = e.Redirected(cert, decision)
	}
	plan := e.Plan(cert, view)
	if plan.Settled.Reason != "" {
		return Cause{NameFinding: policy.NameFinding{Finding: plan.Settled}}
	}
	var found Cause
	for _, cause := range d.Preflight(ctx, c, plan.Order) {
		// What is certain outranks what is inferred.
		if cause.Verdict.WorseThan(found.Verdict) || cause.Verdict == found.Verdict && found.Inferred && !cause.Inferred {
			found = cause
		}
	}
	return found
}

func worst(outcome policy.Outcome) Cause {
	for _, name := range outcome.Names {
		if name.Finding == outcome.Finding {
			return Cause{NameFinding: name}
		}
	}
	return Cause{NameFinding: policy.NameFinding{Finding: outcome.Finding}}
}

// Preflight judges each name of an order. Where the policy knows no edge to
// compare a name with, the one that the fleet's own evidence shows is used.
func (d *Doctor) Preflight(ctx context.Context, c *fleet.Cluster, order preflight.Order) []Cause {
	config := d.Engine(c).Policy.Preflight
	var causes []Cause
	var again []policy.NameFinding
	for i, name := range d.resolver.Preflight(ctx, order, config).Names {
		cause := Cause{NameFinding: name}
		if name.Reason == policy.EdgeUnknown {
			if inferring, ok := d.withInferredEdge(ctx, config); ok {
				if again == nil {
					again = d.resolver.Preflight(ctx, order, inferring).Names
				}
				cause = Cause{NameFinding: again[i], Inferred: true}
			}
		}
		causes = append(causes, cause)
	}
	return causes
}

// Trace gives the evidence behind Preflight.
func (d *Doctor) Trace(ctx context.Context, c *fleet.Cluster, order preflight.Order) []preflight.Trace {
	return d.resolver.Trace(ctx, order, d.Engine(c).Policy.Preflight)
}
