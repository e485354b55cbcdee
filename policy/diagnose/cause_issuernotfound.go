package diagnose

import (
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// issuerNotFound finds an issuer that has had time to arrive, and has not.
func issuerNotFound(i *Issuance) finding.Finding {
	cert, id := i.Certificate, certmanager.IssuerOf(i.Certificate)
	missing := i.checks.NoIssuer.Reason == finding.IssuerNotFound && i.sees(cluster.Kind(id.Kind))
	if !missing || !overdue(cert.CreationTimestamp.Time, i.Now) || (i.isControlPlane() && isTemplate(cert)) {
		return finding.Finding{}
	}
	hint := ""
	if elsewhere := i.issuerNamespaces()[id.Name]; id.Kind == cmapi.IssuerKind && len(elsewhere) > 0 {
		hint = "; an Issuer serves only its own namespace, and that name is in " + finding.Abridge(elsewhere, 3)
	}
	return finding.IssuerNotFound.Because("%s does not exist; %s%s",
		i.describeIssuer(), certmanager.MissingIssuerAdvice(id, cert, i.View()), hint).As(finding.Fail)
}

// isTemplate reports whether Karmada sends the Certificate to members, which may be where its issuer is.
func isTemplate(cert *cmapi.Certificate) bool {
	return cert.Annotations[policyv1alpha1.PropagationPolicyNameAnnotation] != "" ||
		cert.Annotations[policyv1alpha1.ClusterPropagationPolicyAnnotation] != ""
}

// indexIssuers returns, for each name, the namespaces with an Issuer of it.
func (p *Pass) indexIssuers() map[string][]string {
	namespaces := map[string][]string{}
	for _, issuer := range cluster.List[*cmapi.Issuer](p.View(), "") {
		namespaces[issuer.Name] = append(namespaces[issuer.Name], issuer.Namespace)
	}
	return namespaces
}
