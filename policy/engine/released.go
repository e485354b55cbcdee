package engine

import (
	"context"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/internal/checks"
	"github.com/certfence/certfence/policy/internal/enforce"
	"github.com/certfence/certfence/policy/issuance"
	"github.com/certfence/certfence/policy/preflight"
	"github.com/certfence/certfence/policy/resolver"
	"github.com/certfence/certfence/policy/topology"
)

// These methods came before Evaluate, and stay for the programs that call them.
// Each gives one part of a Report. Their actions are what enforce would do, whatever the mode.

// Judge runs both checks. It waits for DNS until the context ends.
func (e Engine) Judge(ctx context.Context, cert *cmapi.Certificate, cluster issuance.Cluster) Result {
	return e.Evaluate(ctx, Subject{Certificate: cert, AssumeEnforce: true}, cluster).Result()
}

// EnforcesTopology reports whether that check's actions are carried out.
func (e Engine) EnforcesTopology() bool {
	return e.mode(policy.TopologyCheck) == policy.Enforce && !e.Policy.Paused
}

// EnforcesPreflight reports whether that check's holds are carried out.
func (e Engine) EnforcesPreflight() bool {
	return e.mode(policy.PreflightCheck) == policy.Enforce && !e.Policy.Paused
}

// RedirectsIssuers reports whether Certificates may be given another issuer.
func (e Engine) RedirectsIssuers() bool {
	t := e.Policy.Topology
	return e.EnforcesTopology() && t.Action == policy.Redirect && t.Redirect.Issuer != nil
}

// Topology runs the topology check on a Certificate.
func (e Engine) Topology(cert *cmapi.Certificate, cluster issuance.Cluster) policy.Decision {
	return e.topology(Subject{Certificate: cert}, cluster)
}

// OrderTopology runs the topology check on a Certificate as its Order asks for
// it. The Order is denied unless the action is allow.
func (e Engine) OrderTopology(ordered *cmapi.Certificate, cluster issuance.Cluster) policy.Decision {
	return e.topology(Subject{Certificate: ordered, Stage: policy.OrderCreate}, cluster)
}

// ChallengeTopology runs the topology check on a Challenge of the Certificate.
func (e Engine) ChallengeTopology(
	challenge *cmacme.Challenge, cert *cmapi.Certificate, cluster issuance.Cluster,
) policy.Decision {
	return e.topology(Subject{Certificate: cert, Stage: policy.ChallengeCreate, Challenge: challenge}, cluster)
}

func (e Engine) topology(subject Subject, cluster issuance.Cluster) policy.Decision {
	subject.Only, subject.Diagnose = policy.TopologyCheck, true
	return e.everyCheck().Evaluate(context.Background(), subject, cluster).Topology.Decision
}

// everyCheck is the engine for a method that runs its check whatever the role and the mode.
func (e Engine) everyCheck() Engine {
	p := *e.Policy
	for _, mode := range []*policy.Mode{&p.Topology.Mode, &p.Preflight.Mode} {
		if *mode == policy.Disabled {
			*mode = policy.Audit
		}
	}
	e.Role, e.Policy = policy.Standalone, &p
	return e
}

// Redirected is the Certificate as a topology decision leaves it: with another issuer, or as it was.
func (e Engine) Redirected(cert *cmapi.Certificate, decision policy.Decision) *cmapi.Certificate {
	if target := e.Policy.Topology.Redirect.Issuer; target != nil && decision.Action == policy.Redirect {
		return topology.RedirectedCertificate(target, cert)
	}
	return cert
}

// Preflight runs the preflight check on a Certificate. It waits for DNS until the context ends.
func (e Engine) Preflight(ctx context.Context, cert *cmapi.Certificate, cluster issuance.Cluster) policy.Decision {
	subject := Subject{Certificate: cert, Only: policy.PreflightCheck}
	return e.everyCheck().Evaluate(ctx, subject, cluster).Preflight.Decision
}

// A Plan is all that a preflight of addresses and CAA takes from the cluster.
type Plan struct {
	Order preflight.Order
	// Settled is the finding where there is nothing to ask DNS, and otherwise empty.
	Settled policy.Finding
}

// Plan works out the order that cert-manager would place for the Certificate.
func (e Engine) Plan(cert *cmapi.Certificate, cluster issuance.Cluster) Plan {
	askNothing := func([]string, int, func(int, []preflight.View) bool) {}
	result := checks.Preflight(e.attempt(Subject{Certificate: cert}, cluster), askNothing)
	if len(result.Order.Names) == 0 {
		return Plan{Settled: result.Finding}
	}
	return Plan{Order: result.Order}
}

// Resolve carries out a plan. It waits for DNS until the context ends.
func (e Engine) Resolve(ctx context.Context, plan Plan) resolver.Result {
	if plan.Settled.Reason != "" {
		return resolver.Result{Outcome: policy.Whole(plan.Settled), Final: true}
	}
	return e.Resolver.Preflight(ctx, plan.Order, e.Policy.Preflight)
}

// DecidePreflight says whether enforce would hold the Certificate's Order for an outcome.
// It does not see the issuer, so unlike Evaluate it takes every CA to validate and to see our DNS.
func (e Engine) DecidePreflight(cert *cmapi.Certificate, outcome policy.Outcome) policy.Decision {
	nothing := new(cluster.Store).View()
	return enforce.Preflight(e.attempt(Subject{Certificate: cert}, nothing), outcome, policy.Audit).Decision
}
