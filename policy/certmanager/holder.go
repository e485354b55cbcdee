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
		return Ready(cert)
	})
	// Files may leave out a Secret that a status shows, and it may name any of them.
	leftOut := slices.ContainsFunc(writers, showsSecret)
	return writers[max(0, i)], secret != nil || i >= 0 || (readable && !leftOut)
}

func showsSecret(cert *cmapi.Certificate) bool { return HasCertificate(cert) && !ShowsNoSecret(cert) }

// Contenders reduces the Certificates that share a Secret to those that can decide who holds it and whether it exists:
// the oldest in each state, and the next, in case the oldest is the one under evaluation. It reorders certs.
func Contenders(certs []*cmapi.Certificate) (few []*cmapi.Certificate) {
	type state struct{ deleting, ready, issued, temporary, noSecret bool }
	seen := map[state]int{}
	slices.SortFunc(certs, ByAge)
	for _, cert := range certs {
		s := state{cert.DeletionTimestamp != nil, Ready(cert), HasCertificate(cert), WantsTemporary(cert), ShowsNoSecret(cert)}
		if seen[s]++; seen[s] <= 2 {
			few = append(few, cert)
		}
	}
	return few
}

// ByAge puts the oldest first. A Certificate with no creation time, as in a manifest, is the youngest.
func ByAge(a, b *cmapi.Certificate) int {
	order := a.CreationTimestamp.Compare(b.CreationTimestamp.Time)
	if a.CreationTimestamp.IsZero() || b.CreationTimestamp.IsZero() {
		order = -order
	}
	return cmp.Or(order, cmp.Compare(a.Name, b.Name))
}
