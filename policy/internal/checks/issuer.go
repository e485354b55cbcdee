package checks

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/internal/attempt"
	"github.com/certfence/certfence/policy/issuance"
)

const knativeGroup = "networking.internal.knative.dev"

func shimFault(a *attempt.Attempt) policy.Finding { return a.ShimFault }

func acmeIssuer(a *attempt.Attempt) policy.Finding { return a.NoIssuer }

func tooManyNames(a *attempt.Attempt) policy.Finding { return a.TooMany }

func preAuthorized(a *attempt.Attempt) policy.Finding {
	switch {
	case a.CA.PreAuthorized:
		return policy.PreAuthorized.Because(
			"the CA of %s validates domains beforehand (preflight.authorities); there is nothing to check",
			a.DescribeIssuer())
	case len(a.Issuer.GetSpec().ACME.Solvers) == 0 && !a.CA.AlwaysValidates:
		return policy.PreAuthorized.Because(
			"%s has no solvers, so its CA is taken to validate domains beforehand; there is nothing to check",
			a.DescribeIssuer())
	default:
		return policy.Finding{}
	}
}

func solvedExternally(a *attempt.Attempt) policy.Finding {
	if a.Policy.Topology.ExternallySolvedIssuers.Match(a.IssuerID) {
		return policy.SolvedExternally.Because(
			"another controller solves the challenges of %s (topology.externallySolvedIssuers); "+
				"there is nothing to check", a.DescribeIssuer())
	}
	ref := metav1.GetControllerOfNoCopy(a.Certificate)
	if ref != nil && strings.HasPrefix(ref.APIVersion, knativeGroup+"/") {
		return policy.SolvedExternally.Because(
			"Knative owns the Certificate and routes its challenges; there is nothing to check")
	}
	return policy.Finding{}
}

func nothingToSolve(a *attempt.Attempt) policy.Finding {
	if len(a.Names) > 0 {
		return policy.Finding{}
	}
	return policy.NoGatewaySolver.Because(
		"the Certificate has no DNS name or IP address to solve; there is nothing to check")
}

// anySolver gives the finding for a name that has no solver, or whose solver makes no HTTPRoute.
func anySolver(a *attempt.Attempt, name issuance.Identifier) policy.Finding {
	if name.Solver == nil || issuance.RouteSolver(name.Solver) != nil {
		return name.Unsolvable
	}
	return policy.NoGatewaySolver.Because(
		"%s solves %s by DNS-01 or through an Ingress; there is no Gateway to check", a.DescribeIssuer(), name.Value)
}
