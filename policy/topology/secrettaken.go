package topology

import (
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy/attempt"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// secretTaken finds a Certificate that never starts to issue, because another has its Secret.
func secretTaken(a *attempt.Attempt) finding.Finding {
	cert := a.Certificate
	// An Order shows that cert-manager has started.
	if a.Stage == attempt.OrderCreate || a.Challenge != nil || cert.Spec.SecretName == "" {
		return finding.Finding{}
	}
	// Only a default issuer, which no object shows, would have the shim make this one.
	if a.Stage == attempt.Predicted && a.IssuerID.Name == "" {
		return finding.Finding{}
	}
	secretName := cert.Spec.SecretName
	candidates := a.Cluster.CertificatesOfSecret(cert.Namespace, secretName)
	rivals := slices.DeleteFunc(candidates, func(other *cmapi.Certificate) bool {
		return other.Name == cert.Name || other.Spec.SecretName != secretName || other.DeletionTimestamp != nil
	})
	if len(rivals) == 0 {
		return finding.Finding{}
	}
	holder, certain := holderOfSecret(a, rivals)
	if holder == cert {
		return finding.Finding{}
	}
	advice := "give one of them another secretName, or delete one"
	if ref := certmanager.ControllerRef(cert); ref != nil && a.Shim() != "" {
		advice = "name another Secret in " + ref.Kind + " " + ref.Name + ", or take its issuer annotation off"
	}
	if !certain {
		return finding.SecretTaken.Because(
			"Certificate %s also writes Secret %s/%s, and cert-manager issues only one of the two; %s",
			holder.Name, cert.Namespace, secretName, advice).Likely()
	}
	return finding.SecretTaken.Because(
		"Secret %s/%s belongs to Certificate %s, so cert-manager never issues this one; %s",
		cert.Namespace, secretName, holder.Name, advice)
}

func holderOfSecret(a *attempt.Attempt, rivals []*cmapi.Certificate) (holder *cmapi.Certificate, certain bool) {
	slices.SortFunc(rivals, certmanager.ByAge)
	all := slices.Concat(rivals, []*cmapi.Certificate{a.Certificate})
	if a.Stage != attempt.Predicted && a.Stage != attempt.CertificateCreate {
		slices.SortFunc(all, certmanager.ByAge)
	}
	secret, readable := a.Cluster.Secret(a.Certificate.Namespace, a.Certificate.Spec.SecretName)
	holder, shown := certmanager.HolderOf(secret, all)
	// Files may leave out a Secret that exists, and that may name any of them.
	return holder, shown || (readable && !slices.ContainsFunc(all, attempt.StatusShowsSecret))
}
