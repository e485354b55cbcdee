package certmanager

import (
	"cmp"
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Writers returns the Certificates that ask cert-manager to write a Secret, oldest first.
func Writers(cluster Cluster, secret types.NamespacedName) []*cmapi.Certificate {
	certs := slices.DeleteFunc(cluster.CertificatesOfSecret(secret.Namespace, secret.Name), func(cert *cmapi.Certificate) bool {
		return cert.Spec.SecretName != secret.Name || cert.DeletionTimestamp != nil
	})
	slices.SortFunc(certs, ByAge)
	return certs
}

// WriterOf returns the Certificate that cert-manager issues into a Secret, or nil if there is none.
func WriterOf(cluster Cluster, secret types.NamespacedName) *cmapi.Certificate {
	writers := Writers(cluster, secret)
	if len(writers) <= 1 {
		return cmp.Or(writers...)
	}
	holder, _ := HolderAmong(cluster, writers)
	return holder
}

// HolderAmong follows cert-manager's rule for Certificates that share a Secret, given oldest first:
// the one that the Secret names has it, or else the oldest. With no Secret to read, a Ready one has it.
func HolderAmong(cluster Cluster, writers []*cmapi.Certificate) (holder *cmapi.Certificate, certain bool) {
	secret, readable := cluster.Secret(writers[0].Namespace, writers[0].Spec.SecretName)
	i := slices.IndexFunc(writers, func(cert *cmapi.Certificate) bool {
		if secret != nil {
			return cert.Name == secret.GetAnnotations()[cmapi.CertificateNameKey]
		}
		return Condition(cert, cmapi.CertificateConditionReady) != nil
	})
	// Files may leave out a Secret that a status shows, and it may name any of them.
	leftOut := slices.ContainsFunc(writers, func(cert *cmapi.Certificate) bool {
		return HasCertificate(cert) && !ShowsNoSecret(cert)
	})
	return writers[max(0, i)], secret != nil || i >= 0 || (readable && !leftOut)
}

// ByAge puts the oldest first. A Certificate with no creation time, as in a manifest, is the youngest.
func ByAge(a, b *cmapi.Certificate) int {
	order := a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	if a.CreationTimestamp.IsZero() || b.CreationTimestamp.IsZero() {
		order = -order
	}
	return cmp.Or(order, cmp.Compare(a.Name, b.Name))
}
