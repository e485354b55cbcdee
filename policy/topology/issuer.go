package topology

import (
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

const knativeGroup = "networking.internal.knative.dev"

func shimFault(a *certmanager.Attempt) finding.Finding { return a.ShimFault }

func solvedExternally(a *certmanager.Attempt) finding.Finding {
	if a.Policy.Topology.ExternallySolvedIssuers.Match(a.IssuerID) {
		return finding.SolvedExternally.Because(
			"another controller solves the challenges of %s (topology.externallySolvedIssuers); "+
				"there is nothing to check", a.DescribeIssuer())
	}
	ref := metav1.GetControllerOfNoCopy(a.Certificate)
	if ref != nil && strings.HasPrefix(ref.APIVersion, knativeGroup+"/") {
		return finding.SolvedExternally.Because(
			"Knative owns the Certificate and routes its challenges; there is nothing to check")
	}
	return finding.Finding{}
}

func nothingToSolve(a *certmanager.Attempt) finding.Finding {
	if len(a.Names) > 0 {
		return finding.Finding{}
	}
	return finding.NoGatewaySolver.Because(
		"the Certificate has no DNS name or IP address to solve; there is nothing to check")
}

// anySolver returns the finding for a name that has no solver, or whose solver makes no HTTPRoute.
func anySolver(a *certmanager.Attempt, name certmanager.Identifier) finding.Finding {
	if name.Solver == nil || certmanager.RouteSolver(name.Solver) != nil {
		return name.Unsolvable
	}
	return finding.NoGatewaySolver.Because(
		"%s solves %s by DNS-01 or through an Ingress; there is no Gateway to check", a.DescribeIssuer(), name.Value)
}
