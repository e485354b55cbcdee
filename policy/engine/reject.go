package engine

import (
	"slices"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/topology"
)

// obstacleToRejection says why the Certificate is held instead, or returns "". A denial stops the
// shim's whole sync for that owner, and keeps cert-manager from writing a temporary certificate.
func obstacleToRejection(a *certmanager.Attempt, reason finding.Reason) string {
	if a.Shim() == "" {
		return "no shim made it, and a denial may stop the controller that did"
	}
	lacksGateways := reason == finding.GatewayNotFound && everySolverLacksItsGateway(a)
	if reason != finding.IssuedByControlPlane && !lacksGateways {
		return "that would also stop its owner's other certificates, which this fault may not affect"
	}
	// Under a propagated owner, a temporary Secret would keep Karmada's out.
	if certmanager.WantsTemporary(a.Certificate) && !a.OwnerPropagated() {
		return "it asks for a temporary certificate"
	}
	if ref := certmanager.ControllerRef(a.Certificate); ref != nil && ref.Kind == certmanager.IngressKind {
		if _, known := a.Cluster.Ingress(a.Certificate.Namespace, ref.Name); !known {
			return "certfence cannot read its Ingress to see the other certificates"
		}
	}

	var fallback *certmanager.Parent
	if lacksGateways {
		fallback = fallbackParent(a)
	}
	mayServe := func(name certmanager.Identifier) bool {
		return topology.Attach(a, name.Value, *fallback).Serves == topology.Maybe
	}
	if fallback != nil && slices.ContainsFunc(a.Names, mayServe) {
		return "it could issue through " + fallback.String() + " if its Secret exists, which is not known yet"
	}
	if sibling := siblingThatMayIssue(a, fallback, lacksGateways && a.MayNotValidate()); sibling != "" {
		return "that would also stop Certificate " + sibling + ", which may issue"
	}
	return ""
}

func everySolverLacksItsGateway(a *certmanager.Attempt) bool {
	return !slices.ContainsFunc(a.Issuer.GetSpec().ACME.Solvers, func(solver cmacme.ACMEChallengeSolver) bool {
		route := certmanager.RouteSolver(&solver)
		return route == nil || topology.AnyExists(a, topology.Wanted(certmanager.ParentsOf(a.Certificate, route)))
	})
}

// fallbackParent is the annotated parent if the Certificate and its siblings may issue through it, and otherwise nil.
func fallbackParent(a *certmanager.Attempt) *certmanager.Parent {
	annotated := certmanager.ParentsOf(a.Certificate, &cmacme.ACMEChallengeSolverHTTP01GatewayHTTPRoute{}).Annotated
	if annotated == nil || !topology.FallbackApplies(a, *annotated) || topology.ServesNothing(a, *annotated) {
		return nil
	}
	return annotated
}

// siblingThatMayIssue names another Certificate of the owner that would not be stopped, or returns "".
// Siblings share the issuer and so the fault. Only their names can set them apart.
func siblingThatMayIssue(a *certmanager.Attempt, fallback *certmanager.Parent, mayNotValidate bool) string {
	byHostname := slices.ContainsFunc(a.Policy.Exemptions, func(e policy.Exemption) bool {
		return len(e.Hostnames) > 0
	})
	if (fallback == nil && !byHostname && !mayNotValidate) || a.Owner() == nil {
		return ""
	}
	fails := func(name string) bool {
		wildcard := strings.HasPrefix(name, "*.")
		switch {
		case a.Policy.Excuses(a.Certificate.Namespace, a.IssuerID, name, a.Now):
			return false
		case wildcard:
			return !mayNotValidate
		default:
			return fallback == nil || topology.Attach(a, name, *fallback).Serves == topology.No
		}
	}
	for _, request := range a.Owner().Requests() {
		isSibling := request.Fault.Verdict != finding.Fail && request.Secret.Name != a.Certificate.Name
		if isSibling && !slices.ContainsFunc(request.Hosts, fails) {
			return request.Secret.Name
		}
	}
	return ""
}
