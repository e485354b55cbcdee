package topology

import (
	"cmp"
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/certmanager"
)

// A Certainty answers a question that objects may leave open.
type Certainty int

// The certainties, in rising order.
const (
	No Certainty = iota
	Maybe
	Yes
)

// servesHTTPS says whether one of the listeners has a certificate. It reads Secrets only for
// a Certificate that may issue here, so that a burst of rejections costs no API calls for them.
func servesHTTPS(a *certmanager.Attempt, at Attachment) Certainty {
	if fillsSecret(a.Certificate) {
		return Yes
	}
	if !issuesLocally(a) {
		return No
	}
	ownSecret := certmanager.SecretOf(a.Certificate)
	own := secretExists(a.Cluster, ownSecret, a.Certificate)
	for _, listener := range at.Listeners {
		for _, ref := range ptr.Deref(listener.TLS, gwapi.ListenerTLSConfig{}).CertificateRefs {
			namespace := cmp.Or(string(ptr.Deref(ref.Namespace, "")), at.Host.GetNamespace())
			secret := types.NamespacedName{Namespace: namespace, Name: string(ref.Name)}
			if own == Yes ||
				(secret != ownSecret && secretExists(a.Cluster, secret, certmanager.Writers(a.Cluster, secret)...) != No) {
				return Yes
			}
		}
	}
	return own
}

// issuesLocally is false under a propagated owner, whose Secret is the control plane's, unless ownerFallback is on.
func issuesLocally(a *certmanager.Attempt) bool {
	return ptr.Deref(a.Policy.Topology.OwnerFallback, false) || !a.OwnerPropagated()
}

// secretExists goes by the statuses of the Secret's Certificates, and otherwise by the Secret itself.
func secretExists(cluster certmanager.Cluster, name types.NamespacedName, writers ...*cmapi.Certificate) Certainty {
	if slices.ContainsFunc(writers, fillsSecret) {
		return Yes
	}
	switch secret, known := cluster.Secret(name.Namespace, name.Name); {
	case secret != nil:
		return Yes
	case known || slices.ContainsFunc(writers, certmanager.ShowsNoSecret):
		return No
	default:
		return Maybe
	}
}

// fillsSecret reports whether the Certificate has a certificate in its Secret, or will have a temporary one.
func fillsSecret(cert *cmapi.Certificate) bool {
	return certmanager.HasCertificate(cert) || certmanager.WantsTemporary(cert)
}
