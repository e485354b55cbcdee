package attempt

import (
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy/issuance"
)

// A Cluster is issuance.Cluster with the lookups that came after its release. A cluster.View has them all.
type Cluster interface {
	issuance.Cluster
	Ingress(namespace, name string) (ingress *networkingv1.Ingress, known bool)
	IngressClasses() []*networkingv1.IngressClass
	Secret(namespace, name string) (secret metav1.Object, known bool)
	// CertificatesOfSecret also gives a Certificate that is merely named after the Secret.
	CertificatesOfSecret(namespace, name string) []*cmapi.Certificate
}

// Extend gives a cluster the newer lookups. If it lacks them they find nothing, so their checks are skipped.
func Extend(cluster issuance.Cluster) Cluster {
	if extended, ok := cluster.(Cluster); ok {
		return extended
	}
	return basicCluster{cluster}
}

type basicCluster struct{ issuance.Cluster }

func (basicCluster) Ingress(_, _ string) (*networkingv1.Ingress, bool)     { return nil, false }
func (basicCluster) IngressClasses() []*networkingv1.IngressClass          { return nil }
func (basicCluster) Secret(_, _ string) (metav1.Object, bool)              { return nil, false }
func (basicCluster) CertificatesOfSecret(_, _ string) []*cmapi.Certificate { return nil }
