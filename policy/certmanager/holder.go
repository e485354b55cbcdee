package certmanager

import (
	"cmp"
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// WriterOf returns the Certificate that cert-manager issues into a Secret, or nil if there is none.
func WriterOf(cluster Cluster, name types.NamespacedName) *cmapi.Certificate {
	certs := slices.DeleteFunc(cluster.CertificatesOfSecret(name.Namespace, name.Name), func(cert *cmapi.Certificate) bool {
		return cert.Spec.SecretName != name.Name || cert.DeletionTimestamp != nil
	})
	if len(certs) <= 1 {
		return cmp.Or(certs...)
	}
	slices.SortFunc(certs, ByAge)
	secret, _ := cluster.Secret(name.Namespace, name.Name)
	holder, _ := HolderOf(secret, certs)
	return holder
}

// HolderOf follows cert-manager's rule for Certificates that share a Secret, given oldest first: the one that the
// Secret names has it, or else the oldest. With no Secret to read, it is shown only if one of them is Ready.
func HolderOf(secret metav1.Object, certs []*cmapi.Certificate) (holder *cmapi.Certificate, shown bool) {
	i := slices.IndexFunc(certs, func(cert *cmapi.Certificate) bool {
		if secret != nil {
			return cert.Name == secret.GetAnnotations()[cmapi.CertificateNameKey]
		}
		return Condition(cert, cmapi.CertificateConditionReady) != nil
	})
	return certs[max(0, i)], secret != nil || i >= 0
}

// ByAge puts the oldest first. A Certificate with no creation time, as in a manifest, is the youngest.
func ByAge(a, b *cmapi.Certificate) int {
	order := a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	if a.CreationTimestamp.IsZero() || b.CreationTimestamp.IsZero() {
		order = -order
	}
	return cmp.Or(order, cmp.Compare(a.Name, b.Name))
}
