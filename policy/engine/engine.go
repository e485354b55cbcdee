// Package engine evaluates Certificates. Admission, the leader and the commands
// all call Evaluate, and read the Report that it gives.
package engine

import (
	"context"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/preflight"
	"github.com/certfence/certfence/policy/resolver"
	"github.com/certfence/certfence/policy/topology"
)

// An Engine evaluates Certificates under one policy, at one moment.
type Engine struct {
	Role     policy.Role
	Policy   *policy.Policy
	Resolver *resolver.Resolver
	Now      time.Time
}

// A Subject is a Certificate to evaluate, and at which stage.
type Subject struct {
	// Certificate is, for an Order or a Challenge, the Certificate as the Order asks for it.
	Certificate *cmapi.Certificate
	Stage       certmanager.Stage
	// Request is that of an Order. Its status and annotations say whether it is held already.
	Request *cmapi.CertificateRequest
	// Challenge narrows the evaluation to its name and solver.
	Challenge *cmacme.Challenge

	// Only leaves the other check out.
	Only policy.Check

	shimFault finding.Finding
}

// Evaluate predicts what cert-manager will do with the subject, runs the checks that the role
// and the policy call for, and applies the policy. It waits for DNS until the context ends.
func (e Engine) Evaluate(ctx context.Context, subject Subject, cluster certmanager.Cluster) Report {
	return e.evaluate(ctx, subject, cluster, func(check policy.Check) bool { return e.callsFor(check, subject, cluster) })
}

// EvaluateAll also runs a check that the role or the policy leaves out. That check causes no action.
func (e Engine) EvaluateAll(ctx context.Context, subject Subject, cluster certmanager.Cluster) Report {
	return e.evaluate(ctx, subject, cluster, func(policy.Check) bool { return true })
}

func (e Engine) evaluate(
	ctx context.Context, subject Subject, cluster certmanager.Cluster, wanted func(policy.Check) bool,
) Report {
	report := Report{Certificate: subject.Certificate, Would: policy.Allow, Does: policy.Allow, Final: true}
	withTopology := subject.Only != policy.PreflightCheck && wanted(policy.TopologyCheck)
	// What the shim refuses has no order to preflight.
	withPreflight := subject.Only != policy.TopologyCheck && subject.shimFault.Reason == "" && wanted(policy.PreflightCheck)
	if !withTopology && !withPreflight {
		return report
	}
	a := e.attempt(subject, cluster)
	report.Issuer, report.NoIssuer, report.Names = a.Issuer, a.NoIssuer, a.Names

	if withTopology {
		checked := decideOnTopology(a, topology.Check(a), e.mode(policy.TopologyCheck))
		report.Topology, report.Would, report.Does = &checked, checked.Action, checked.Does
		if checked.Does == policy.Redirect {
			a = e.redirected(a)
			report.Certificate = a.Certificate
		}
	} else if e.redirectsOrders() && decideOnTopology(a, topology.Check(a), policy.Enforce).Does == policy.Redirect {
		a = e.redirected(a) // the preflight is about the Order that will be placed
	}
	if withPreflight {
		result := preflight.Run(a, func(resolvers []string, count int, evaluate func(int, []preflight.View) bool) {
			report.TTL, report.Final = e.Resolver.Ask(ctx, resolvers, count, evaluate)
		})
		checked := decideOnPreflight(a, result, e.mode(policy.PreflightCheck))
		report.Preflight, report.Order = &checked, result.Order
		report.Unanswered, report.Resolvers = len(result.Unanswered) > 0, a.CA.Resolvers(a.Policy.Preflight)
		report.Would, report.Does = stronger(report.Would, checked.Action), stronger(report.Does, checked.Does)
	}
	return report
}

// callsFor reports whether the role and the policy have a check run on the subject.
func (e Engine) callsFor(check policy.Check, subject Subject, cluster certmanager.Cluster) bool {
	switch {
	case subject.shimFault.Reason != "": // even on the control plane
		return e.Policy.Topology.Mode != policy.Disabled
	case e.mode(check) == policy.Disabled:
		return false
	case check == policy.TopologyCheck && subject.Stage >= certmanager.CertificateCreate:
		return checkedAtAdmission(subject.Certificate, e.Policy, cluster)
	default:
		return true
	}
}

// Enforcing returns the engine with topology enforced where it is only audited, so that the preflight follows a redirect.
func (e Engine) Enforcing() Engine {
	if e.Policy.Topology.Mode == policy.Audit {
		e.Policy = new(*e.Policy)
		e.Policy.Topology.Mode = policy.Enforce
	}
	return e
}

func (e Engine) mode(check policy.Check) policy.Mode {
	switch {
	case check == policy.TopologyCheck && e.Role.ChecksTopology():
		return e.Policy.Topology.Mode
	case check == policy.PreflightCheck && e.Role.ChecksPreflight():
		return e.Policy.Preflight.Mode
	default:
		return policy.Disabled
	}
}

func (e Engine) attempt(subject Subject, cluster certmanager.Cluster) *certmanager.Attempt {
	return certmanager.NewAttempt(certmanager.AttemptInput{
		Certificate: subject.Certificate, Stage: subject.Stage, Request: subject.Request, Challenge: subject.Challenge,
		ShimFault: subject.shimFault, Role: e.Role, Policy: e.Policy, Now: e.Now,
	}, cluster)
}

// redirected is the attempt that follows a redirect. One to a Gateway leaves the Certificate as it is.
func (e Engine) redirected(a *certmanager.Attempt) *certmanager.Attempt {
	if e.Policy.Topology.Redirect.Issuer != nil && a.Challenge == nil {
		return underTargetIssuer(a)
	}
	return a
}

// stronger adds the preflight's hold to the topology's action. Only a rejection outranks it.
func stronger(topology, preflight policy.Action) policy.Action {
	if preflight == policy.Hold && topology != policy.Reject {
		return policy.Hold
	}
	return topology
}

// ChecksTopology reports whether the role and the policy call for that check.
func (e Engine) ChecksTopology() bool { return e.mode(policy.TopologyCheck) != policy.Disabled }

// ChecksPreflight reports whether the role and the policy call for that check.
func (e Engine) ChecksPreflight() bool { return e.mode(policy.PreflightCheck) != policy.Disabled }

// Enforces reports whether a check's actions are carried out.
func (e Engine) Enforces(check policy.Check) bool {
	return e.mode(check) == policy.Enforce && !e.Policy.Paused
}

// redirectsOrders reports whether Orders may be given another issuer.
func (e Engine) redirectsOrders() bool {
	t := e.Policy.Topology
	return e.Enforces(policy.TopologyCheck) && t.Action == policy.Redirect && t.Redirect.Issuer != nil
}
