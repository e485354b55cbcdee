package certmanager

import (
	"cmp"
	"fmt"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
)

// IssuerOf names the Certificate's issuer.
func IssuerOf(cert *cmapi.Certificate) policy.IssuerID {
	ref := cert.Spec.IssuerRef
	id := policy.IssuerID{Kind: cmp.Or(ref.Kind, cmapi.IssuerKind), Name: ref.Name}
	if ref.Group != cmapi.SchemeGroupVersion.Group {
		id.Group = ref.Group
	}
	if id.Kind != cmapi.ClusterIssuerKind {
		id.Namespace = cert.Namespace
	}
	return id
}

// DescribeIssuer names an issuer in a message.
func DescribeIssuer(id policy.IssuerID) string {
	if id.Namespace != "" {
		return id.Kind + ` "` + id.Namespace + "/" + id.Name + `"`
	}
	return id.Kind + ` "` + id.Name + `"`
}

// ACMEIssuer finds the Certificate's issuer if it is an ACME one. If it returns
// nil, the finding says why there is nothing more to check.
func ACMEIssuer(cert *cmapi.Certificate, cluster Cluster) (cmapi.GenericIssuer, finding.Finding) {
	id := IssuerOf(cert)
	if id.Group != "" {
		return nil, finding.NotACME.Because(
			"%s %q is an external issuer, of API group %s; there is nothing to check", id.Kind, id.Name, id.Group)
	}
	issuer := cluster.Issuer(id)
	switch {
	case id.Name == "" && ControllerRef(cert) != nil:
		return nil, finding.IssuerNotFound.Because(
			"%s asks for cert-manager's default issuer, which no object shows; "+
				"to have it checked, name the issuer in the annotation %s",
			tlsACMEAnnotation, clusterIssuerKey)
	case issuer == nil:
		return nil, finding.IssuerNotFound.Because("%s does not exist, though it may still arrive; %s",
			DescribeIssuer(id), MissingIssuerAdvice(id, cert, cluster))
	case issuer.GetSpec().ACME == nil:
		return nil, finding.NotACME.Because("%s is not an ACME issuer; there is nothing to check", DescribeIssuer(id))
	default:
		return issuer, finding.Finding{}
	}
}

// MissingIssuerAdvice names the owner's annotation for a shim's Certificate, since the shim undoes edits of issuerRef.
func MissingIssuerAdvice(missing policy.IssuerID, cert *cmapi.Certificate, cluster Cluster) string {
	annotationFor := map[string]string{
		cmapi.IssuerKind:        issuerKey,
		cmapi.ClusterIssuerKind: clusterIssuerKey,
	}
	owner := ControllerRef(cert)
	byShim := owner != nil && ShimOf(cert, cluster) != ""
	for _, other := range []policy.IssuerID{
		{Kind: cmapi.ClusterIssuerKind, Name: missing.Name},
		{Kind: cmapi.IssuerKind, Namespace: cert.Namespace, Name: missing.Name},
	} {
		switch {
		case other == missing || cluster.Issuer(other) == nil:
		case byShim:
			return fmt.Sprintf("%s does: name it with the annotation %s on %s %s",
				DescribeIssuer(other), annotationFor[other.Kind], owner.Kind, owner.Name)
		default:
			return fmt.Sprintf("%s does: set issuerRef.kind to %s", DescribeIssuer(other), other.Kind)
		}
	}
	if byShim {
		return fmt.Sprintf("create it, or correct the annotation %s on %s %s",
			cmp.Or(annotationFor[missing.Kind], cmapi.IssuerKindAnnotationKey), owner.Kind, owner.Name)
	}
	return "create it, or correct issuerRef"
}
