// Package topology asks whether this cluster should issue a Certificate, and whether its solvers can work here.
// Each check is a pure function, and knows nothing of modes or exemptions.
package topology

import (
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// The topology checks, in order. A name takes the worst of its findings.
var (
	topologyOfCertificate = []certmanager.Check{
		issuedByControlPlane,
		shimFault,
		secretTaken,
		certmanager.CheckIssuer,
		certmanager.CheckPreAuthorized,
		solvedExternally,
		certmanager.CheckSize,
		nothingToSolve,
	}
	topologyOfName = []nameCheck{
		halfOverride,
		gatewayRoute,
		ingressSolver,
		ingressClass,
		anySolver,
	}
)

// A nameCheck evaluates one name from objects. It returns the zero Finding if it has nothing to say.
type nameCheck func(*certmanager.Attempt, certmanager.Identifier) finding.Finding

// Check asks whether this cluster should issue the Certificate, and whether its solvers can work here.
func Check(a *certmanager.Attempt) finding.Outcome {
	outcome := Solvers(a)
	// This comes last because a fault of the solver says more, and needs no Secret read.
	if outcome.Verdict != finding.Fail {
		if f := secretPropagated(a); f.Found() {
			return finding.Whole(f)
		}
	}
	return outcome
}

// Solvers is Check without the question of whose Secret it is.
func Solvers(a *certmanager.Attempt) finding.Outcome {
	// No solver matters to a Certificate that is never made, even where that is only a Warn.
	if a.ShimFault.Reason == finding.ShimRefuses && a.ShimFault.Verdict == finding.Warn {
		return finding.Whole(a.ShimFault)
	}
	return a.Run(topologyOfCertificate, func() []finding.NameFinding {
		findings := make([]finding.NameFinding, len(a.Names))
		for i, name := range a.Names {
			findings[i].Name = name.Value
			for _, check := range topologyOfName {
				findings[i].Finding = finding.Worse(findings[i].Finding, check(a, name))
			}
		}
		return findings
	})
}
