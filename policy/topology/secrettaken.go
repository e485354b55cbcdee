package topology

import (
	"cmp"
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy/attempt"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// secretTaken follows cert-manager's rule for Certificates that share a Secret: the
// one that the Secret names has it, or else the oldest. The others never start to issue.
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
	slices.SortFunc(rivals, byAge)
	all := slices.Concat(rivals, []*cmapi.Certificate{a.Certificate})
	if a.Stage != attempt.Predicted && a.Stage != attempt.CertificateCreate {
		slices.SortFunc(all, byAge)
	}
	secret, readable := a.Cluster.Secret(a.Certificate.Namespace, a.Certificate.Spec.SecretName)
	if secret != nil {
		named := secret.GetAnnotations()[cmapi.CertificateNameKey]
		i := slices.IndexFunc(all, func(cert *cmapi.Certificate) bool { return cert.Name == named })
		return all[max(0, i)], true // the oldest, if the Secret names none of them
	}
	isReady := func(cert *cmapi.Certificate) bool {
		return certmanager.Condition(cert, cmapi.CertificateConditionReady) != nil
	}
	if i := slices.IndexFunc(all, isReady); i >= 0 {
		return all[i], true
	}
	// Files may leave out a Secret that exists, and that may name any of them.
	return all[0], readable && !slices.ContainsFunc(all, attempt.StatusShowsSecret)
}

// byAge takes a Certificate with no creation time, as in a manifest, to be the youngest.
func byAge(a, b *cmapi.Certificate) int {
	order := a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	if a.CreationTimestamp.IsZero() || b.CreationTimestamp.IsZero() {
		order = -order
	}
	return cmp.Or(order, cmp.Compare(a.Name, b.Name))
}
