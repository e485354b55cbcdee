// Package certmanager predicts what cert-manager will do: which Certificates its
// shim makes, which issuer and solver serve each name, and where the solver's
// route asks to attach. It is pure, and holds no opinion on the result.
package certmanager

import (
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
)

// A Cluster is what one evaluation reads. A lookup returns nil both for an object
// that is missing and for one that could not be read; Err tells them apart, so
// ask it before trusting a conclusion.
type Cluster interface {
	Issuer(id policy.IssuerID) cmapi.GenericIssuer
	Gateway(namespace, name string) *gwapi.Gateway
	ListenerSet(namespace, name string) *gwapi.ListenerSet
	// GatewayNames returns the first few names in order, and how many there are in all.
	GatewayNames(namespace string) (first []string, total int)
	NamespaceLabels(name string) map[string]string
	// Ingress returns known as false if certfence may not read Ingresses.
	Ingress(namespace, name string) (ingress *networkingv1.Ingress, known bool)
	IngressClasses() []*networkingv1.IngressClass
	IngressClassUnused(class string) bool
	Secret(namespace, name string) (secret metav1.Object, known bool)
	// CertificatesOfSecret also returns a Certificate that is merely named after the Secret.
	// Of very many, it returns only the Contenders and the one that the Secret names.
	CertificatesOfSecret(namespace, name string) []*cmapi.Certificate
	// Err is the first failure to read.
	Err() error
}

// Propagated reports whether Karmada delivered the object. Its labels would
// prove nothing, since the shim copies them.
func Propagated(object metav1.Object) bool {
	_, found := object.GetAnnotations()[workv1alpha2.WorkNameAnnotation]
	return found
}

// Unreadable is the finding for a cluster that could not be read.
func Unreadable(err error) finding.Finding {
	return finding.NotSynced.Because("certfence could not read the cluster, so it checked nothing: %v", err)
}
