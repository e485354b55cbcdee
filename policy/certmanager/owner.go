package certmanager

import (
	"maps"
	"strconv"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
)

// IngressKind is the one kind of owner that cannot be a route's parent.
const IngressKind = "Ingress"

// tlsACMEAnnotation asks the ingress shim for cert-manager's default issuer.
const tlsACMEAnnotation = "kubernetes.io/tls-acme"

// The shims' field managers. All of cert-manager's controllers share one user,
// and other operators make Certificates with the same owners, so nothing else
// singles the shims out.
var shimManagers = map[string]string{
	GatewayKind:     "cert-manager-gateway-shim",
	ListenerSetKind: "cert-manager-listenerset",
	IngressKind:     "cert-manager-ingress-shim",
}

// An Owner is a Gateway, a ListenerSet or an Ingress: something that a shim makes Certificates for.
type Owner struct {
	metav1.Object
	Kind string
	// host is nil for an Ingress.
	host *Host
}

// FindOwner gives the object, or nil if there is none or it cannot be read.
func FindOwner(cluster Cluster, kind, namespace, name string) *Owner {
	if kind != IngressKind {
		return FindHost(cluster, kind, namespace, name).asOwner()
	}
	if ingress, _ := cluster.Ingress(namespace, name); ingress != nil {
		return &Owner{Object: ingress, Kind: kind}
	}
	return nil
}

func (h *Host) asOwner() *Owner {
	if h == nil {
		return nil
	}
	return &Owner{Object: h.Object, Kind: h.Kind, host: h}
}

// ControllerRef is the Certificate's controller if that is a Gateway, a ListenerSet or an Ingress, and otherwise nil.
func ControllerRef(cert *cmapi.Certificate) *metav1.OwnerReference {
	ref := metav1.GetControllerOfNoCopy(cert)
	if ref == nil || shimManagers[ref.Kind] == "" || !strings.HasPrefix(ref.APIVersion, groupOf(ref.Kind)+"/") {
		return nil
	}
	return ref
}

func groupOf(ownerKind string) string {
	if ownerKind == IngressKind {
		return networkingv1.GroupName
	}
	return gwapi.GroupName
}

// ControllerOf gives the owner that controls the Certificate, or nil.
func ControllerOf(cert *cmapi.Certificate, cluster Cluster) *Owner {
	if ref := ControllerRef(cert); ref != nil {
		return FindOwner(cluster, ref.Kind, cert.Namespace, ref.Name)
	}
	return nil
}

// ShimOf gives the shim that made the Certificate, or "" if none did.
func ShimOf(cert *cmapi.Certificate, cluster Cluster) policy.Shim {
	for _, entry := range cert.ManagedFields {
		for kind, manager := range shimManagers {
			if entry.Manager == manager {
				return shimFor(kind)
			}
		}
	}
	if len(cert.ManagedFields) > 0 {
		return ""
	}
	// kubectl get drops managedFields.
	if owner := ControllerOf(cert, cluster); owner != nil && owner.AsksForCertificates() {
		return shimFor(owner.Kind)
	}
	return ""
}

func shimFor(ownerKind string) policy.Shim {
	if ownerKind == IngressKind {
		return policy.IngressShim
	}
	return policy.GatewayShim
}

// String names the owner in a message.
func (o *Owner) String() string { return o.Kind + " " + o.GetNamespace() + "/" + o.GetName() }

// AsksForCertificates reports whether the owner has, or inherits, an annotation that starts its shim.
func (o *Owner) AsksForCertificates() bool {
	byDefault, _ := strconv.ParseBool(o.GetAnnotations()[tlsACMEAnnotation])
	return namesIssuer(o.shimAnnotations()) || (byDefault && o.Kind == IngressKind)
}

// shimAnnotations are the owner's own, with those that a ListenerSet inherits.
func (o *Owner) shimAnnotations() map[string]string {
	if o.Kind != ListenerSetKind || o.host.Gateway == nil {
		return o.GetAnnotations()
	}
	inherited := []string{cmapi.IssuerKindAnnotationKey, cmapi.IssuerGroupAnnotationKey}
	if !namesIssuer(o.GetAnnotations()) {
		inherited = append(inherited, cmapi.IngressIssuerNameAnnotationKey, cmapi.IngressClusterIssuerNameAnnotationKey)
	}
	annotations := map[string]string{}
	maps.Copy(annotations, o.GetAnnotations())
	for _, key := range inherited {
		if value, found := o.host.Gateway.Annotations[key]; found {
			annotations[key] = value
		}
	}
	return annotations
}

func namesIssuer(annotations map[string]string) bool {
	_, issuer := annotations[cmapi.IngressIssuerNameAnnotationKey]
	_, clusterIssuer := annotations[cmapi.IngressClusterIssuerNameAnnotationKey]
	return issuer || clusterIssuer
}
