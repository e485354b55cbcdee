package diagnose

import (
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// solverGatewayMissing warns once for each issuer whose solver names a Gateway that the control plane lacks.
// A Certificate with an open Challenge shows the fault by itself.
func solverGatewayMissing(p *Pass, cases []*Case) (problems []*Problem) {
	if !p.isControlPlane() {
		return nil
	}
	reported := map[policy.IssuerID]bool{}
	for _, c := range cases {
		id := certmanager.IssuerOf(c.Certificate)
		affected := c.Stored && len(c.Open) == 0 && !isTemplate(c.Certificate)
		if affected && c.topology.Reason == finding.GatewayNotFound && !reported[id] {
			reported[id] = true
			issuer := cluster.Key{Kind: cluster.Kind(id.Kind), Namespace: id.Namespace, Name: id.Name}
			problems = append(problems, p.clusterFault(issuer, unlessServedOtherwise(c.topology)))
		}
	}
	return problems
}

// unlessServedOtherwise is what a fault of a solver's route comes to on the control plane.
func unlessServedOtherwise(f finding.Finding) finding.Finding {
	return f.Reason.Because("%s; if another controller serves its challenges, "+
		"list the issuer in topology.externallySolvedIssuers", f.Message).Likely()
}
