package checks

import (
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/internal/attempt"
)

// The topology checks, in order. A name takes the worst of its findings.
var (
	topologyOfCertificate = []certificateCheck{
		issuedByControlPlane,
		shimFault,
		secretTaken,
		acmeIssuer,
		preAuthorized,
		solvedExternally,
		tooManyNames,
		nothingToSolve,
	}
	topologyOfName = []nameCheck{
		gatewayRoute,
		ingressSolver,
		ingressClass,
		anySolver,
	}
)

// Topology asks whether this cluster should issue the Certificate, and whether its solvers can work here.
func Topology(a *attempt.Attempt) policy.Outcome {
	outcome := Solvers(a)
	// This comes last because a fault of the solver says more, and needs no Secret read.
	if outcome.Verdict != policy.Fail {
		if finding := secretPropagated(a); finding.Reason != "" {
			return policy.Whole(finding)
		}
	}
	return outcome
}

// Solvers is Topology without the question of whose Secret it is.
func Solvers(a *attempt.Attempt) policy.Outcome {
	return run(a, topologyOfCertificate, func() []policy.NameFinding {
		findings := make([]policy.NameFinding, len(a.Names))
		for i, name := range a.Names {
			findings[i].Name = name.Value
			for _, check := range topologyOfName {
				findings[i].Finding = worse(findings[i].Finding, check(a, name))
			}
		}
		return findings
	})
}
