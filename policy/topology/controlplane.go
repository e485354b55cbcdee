package topology

import (
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// issuedByControlPlane is skipped on the control plane itself, which may have the fleet's policy too.
func issuedByControlPlane(a *certmanager.Attempt) finding.Finding {
	if a.Role == policy.ControlPlane || !a.Policy.Topology.ControlPlaneIssuers.Match(a.IssuerID) {
		return finding.Finding{}
	}
	return finding.IssuedByControlPlane.Because(
		"%s issues on the control plane (topology.controlPlaneIssuers), so this cluster must not",
		a.DescribeIssuer()).Advising(stopAsking(a.Certificate) + ", or use a local issuer")
}

// secretPropagated says nothing while the issuer is missing, since nothing would be written.
func secretPropagated(a *certmanager.Attempt) finding.Finding {
	if a.Role == policy.ControlPlane || a.NoIssuer.Reason == finding.IssuerNotFound {
		return finding.Finding{}
	}
	if copier, found := a.Copier(); found {
		return OverwritesCopy(a.Certificate, copier)
	}
	return finding.Finding{}
}

// OverwritesCopy returns the finding for a Certificate whose Secret a copier writes, or may write.
func OverwritesCopy(cert *cmapi.Certificate, copier certmanager.Copier) finding.Finding {
	secret := cert.Namespace + "/" + cert.Spec.SecretName
	if !copier.Certain {
		return finding.SecretPropagated.Because(
			"Secret %s is marked as a copy by %s, and issuing here would overwrite it; "+
				"if its managed fields show that %[2]s writes tls.crt, %s",
			secret, copier.Name, stopAsking(cert)).Likely()
	}
	return finding.SecretPropagated.Because("%s delivers Secret %s, and issuing here would overwrite it", copier.Name, secret).
		Advising(stopAsking(cert) + ", or stop propagating the Secret")
}

func stopAsking(cert *cmapi.Certificate) string {
	if ref := certmanager.ControllerRef(cert); ref != nil {
		return "take the issuer annotation off this member's " + ref.Kind
	}
	return "remove this member's Certificate"
}
