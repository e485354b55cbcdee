package engine

import (
	"context"
	"slices"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/issuance"
	"github.com/certfence/certfence/policy/preflight"
	"github.com/certfence/certfence/policy/resolver"
)

const (
	sparedForSystemResolvers = "no Order is held until preflight.resolvers is set, since the system's resolvers may have a private view"
	sparedAsRenewal          = "it renews a valid certificate, which an undeclared CDN would let through; preflight.holdRenewals holds these too"
)

// A Plan is all that a preflight takes from the cluster.
type Plan struct {
	Order preflight.Order
	// Settled is the finding where there is nothing to ask DNS, and otherwise empty.
	Settled policy.Finding
}

// Preflight runs the preflight check on a Certificate. It waits for DNS until the context ends.
func (e Engine) Preflight(ctx context.Context, cert *cmapi.Certificate, cluster issuance.Cluster) policy.Decision {
	return e.DecidePreflight(cert, e.Resolve(ctx, e.Plan(cert, cluster)).Outcome)
}

// Plan works out the order that cert-manager would place for the Certificate.
func (e Engine) Plan(cert *cmapi.Certificate, cluster issuance.Cluster) Plan {
	issuer, finding := issuance.ACMEIssuer(cert, cluster)
	if err := cluster.Err(); err != nil {
		return Plan{Settled: issuance.Unreadable(err)}
	}
	if issuer == nil {
		return Plan{Settled: finding}
	}
	names := issuance.Names(cert)
	if finding, tooMany := issuance.TooManyNames(names); tooMany {
		return Plan{Settled: finding}
	}
	if len(names) == 0 {
		return Plan{Settled: policy.NotACME.Because("the Certificate has no DNS name or IP address for an ACME order; there is nothing to check")}
	}
	order := preflight.Order{Directory: issuer.GetSpec().ACME.Server}
	if account := issuer.GetStatus().ACME; account != nil {
		order.Account = account.URI
	}
	for _, value := range names {
		name := preflight.Name{Value: value}
		switch solver, unsolvable := issuance.PickSolver(cert, issuer, value); {
		case solver == nil:
			name.Unsolvable = unsolvable
		case solver.HTTP01 == nil:
			name.Method = preflight.DNS01
		default:
			name.Method, name.GatewayAddresses = preflight.HTTP01, e.gatewayAddresses(cert, solver, cluster)
		}
		order.Names = append(order.Names, name)
	}
	return Plan{Order: order}
}

// gatewayAddresses stand in for an edge that is not configured. They can only
// give a Pass, so Gateways that cannot be read are simply left out.
func (e Engine) gatewayAddresses(cert *cmapi.Certificate, solver *cmacme.ACMEChallengeSolver, cluster issuance.Cluster) (addresses []string) {
	if edge := e.Policy.Preflight.Edge; len(edge.Addresses)+len(edge.Hostnames) > 0 {
		return nil
	}
	hosts := []*issuance.Host{issuance.OwnerOf(cert, cluster)}
	if route := issuance.RouteSolver(solver); route != nil {
		for _, parent := range issuance.ParentsOf(cert, route).Effective {
			if parent.Supported() {
				hosts = append(hosts, issuance.FindHost(cluster, parent.Kind, parent.Namespace, parent.Name))
			}
		}
	}
	for _, host := range hosts {
		if host != nil && host.Gateway != nil {
			for _, address := range host.Gateway.Status.Addresses {
				addresses = append(addresses, address.Value)
			}
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

// Resolve carries out a plan. It waits for DNS until the context ends.
func (e Engine) Resolve(ctx context.Context, plan Plan) resolver.Result {
	if plan.Settled.Reason != "" {
		return resolver.Result{Outcome: policy.Whole(plan.Settled), Final: true}
	}
	result := e.Resolver.Preflight(ctx, plan.Order, e.Policy.Preflight)
	if result.Verdict == policy.Fail && e.Policy.Preflight.Mode == policy.Enforce && len(e.Policy.Preflight.Resolvers) == 0 {
		result.Message += " (" + sparedForSystemResolvers + ")"
	}
	return result
}

// DecidePreflight says whether enforce would hold the Certificate's Order for an outcome.
func (e Engine) DecidePreflight(cert *cmapi.Certificate, outcome policy.Outcome) policy.Decision {
	decision := policy.Allowed(outcome)
	if outcome.Verdict != policy.Fail {
		return decision
	}
	failures := e.Policy.Unexcused(cert.Namespace, issuance.IssuerOf(cert), outcome.Names, e.Now)
	if len(failures) == 0 {
		return decision.Sparing(policy.Exempt)
	}
	if len(e.Policy.Preflight.Resolvers) == 0 {
		return decision.Sparing(sparedForSystemResolvers)
	}
	if !e.Policy.Preflight.HoldRenewals && issuance.Serving(cert, e.Now) {
		failures = slices.DeleteFunc(failures, func(f policy.NameFinding) bool { return f.Reason == policy.PointsElsewhere })
		if len(failures) == 0 {
			return decision.Sparing(sparedAsRenewal)
		}
	}
	decision.Action, decision.Cause = policy.Hold, failures[0].Finding
	return e.unlessPaused(decision)
}
