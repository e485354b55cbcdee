package topology

import (
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// secretTaken finds a Certificate that never starts to issue, because another has its Secret.
func secretTaken(a *certmanager.Attempt) finding.Finding {
	cert := a.Certificate
	// An Order shows that cert-manager has started.
	if a.Stage == certmanager.OrderCreate || a.Challenge != nil || cert.Spec.SecretName == "" {
		return finding.Finding{}
	}
	// Only a default issuer, which no object shows, would have the shim make this one.
	if a.Stage == certmanager.Predicted && a.IssuerID.Name == "" {
		return finding.Finding{}
	}
	secret := certmanager.SecretOf(cert)
	writers := append(slices.DeleteFunc(certmanager.Writers(a.Cluster, secret),
		func(other *cmapi.Certificate) bool { return other.Name == cert.Name }), cert)
	if len(writers) == 1 {
		return finding.Finding{}
	}
	// One that does not exist yet is the youngest.
	if a.Stage != certmanager.Predicted && a.Stage != certmanager.CertificateCreate {
		slices.SortFunc(writers, certmanager.ByAge)
	}
	holder, certain := certmanager.HolderAmong(a.Cluster, writers)
	if holder == cert {
		return finding.Finding{}
	}
	advice := "give one of them another secretName, or delete one"
	if ref := certmanager.ControllerRef(cert); ref != nil && a.Shim() != "" {
		advice = "name another Secret in " + ref.Kind + " " + ref.Name + ", or take its issuer annotation off"
	}
	if !certain {
		return finding.SecretTaken.Because(
			"Certificate %s also writes Secret %s, and cert-manager issues only one of the two; %s",
			holder.Name, secret, advice).Likely()
	}
	return finding.SecretTaken.Because(
		"Secret %s belongs to Certificate %s, so cert-manager never issues this one; %s",
		secret, holder.Name, advice)
}
