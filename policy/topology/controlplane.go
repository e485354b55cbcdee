package topology

import (
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/attempt"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// issuedByControlPlane is skipped on the control plane itself, which may have the fleet's policy too.
func issuedByControlPlane(a *attempt.Attempt) finding.Finding {
	if a.Role == policy.ControlPlane || !a.Policy.Topology.ControlPlaneIssuers.Match(a.IssuerID) {
		return finding.Finding{}
	}
	return finding.IssuedByControlPlane.Because(
		"%s issues on the control plane (topology.controlPlaneIssuers), so this cluster must not; "+
			"%s, or use a local issuer",
		a.DescribeIssuer(), stopAsking(a))
}

func secretPropagated(a *attempt.Attempt) finding.Finding {
	if a.Role == policy.ControlPlane || a.Issuer == nil || !a.SecretPropagated() {
		return finding.Finding{}
	}
	return finding.SecretPropagated.Because(
		"Karmada delivers Secret %s/%s, and issuing here would overwrite it; %s, or stop propagating the Secret",
		a.Certificate.Namespace, a.Certificate.Spec.SecretName, stopAsking(a))
}

func stopAsking(a *attempt.Attempt) string {
	if ref := certmanager.ControllerRef(a.Certificate); ref != nil {
		return "take the issuer annotation off this member's " + ref.Kind
	}
	return "remove this member's Certificate"
}
