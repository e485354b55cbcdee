package certmanager

import (
	"maps"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
)

// The kinds of owner. An Ingress has no listeners, and so cannot be a route's parent.
const (
	GatewayKind     = "Gateway"
	ListenerSetKind = "ListenerSet"
	IngressKind     = "Ingress"
)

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
	Kind      string
	Listeners []gwapi.Listener
	// GatewayRef names a Gateway itself, or a ListenerSet's parent.
	GatewayRef Parent
	// Gateway is nil for an Ingress, and for a ListenerSet whose parent is missing.
	Gateway *gwapi.Gateway
}

// FindOwner returns the object, or nil if there is none or it cannot be read.
func FindOwner(cluster Cluster, kind, namespace, name string) *Owner {
	switch kind {
	case GatewayKind:
		if gateway := cluster.Gateway(namespace, name); gateway != nil {
			ref := Parent{Group: gwapi.GroupName, Kind: kind, Namespace: namespace, Name: name}
			return &Owner{Object: gateway, Kind: kind, Listeners: gateway.Spec.Listeners, GatewayRef: ref, Gateway: gateway}
		}
	case ListenerSetKind:
		if set := cluster.ListenerSet(namespace, name); set != nil {
			parent := set.Spec.ParentRef
			ref := ParentOf(gwapi.ParentReference{Namespace: parent.Namespace, Name: parent.Name}, namespace)
			owner := &Owner{Object: set, Kind: kind, GatewayRef: ref, Gateway: cluster.Gateway(ref.Namespace, ref.Name)}
			for _, entry := range set.Spec.Listeners {
				owner.Listeners = append(owner.Listeners, gwapi.Listener(entry))
			}
			return owner
		}
	case IngressKind:
		if ingress, _ := cluster.Ingress(namespace, name); ingress != nil {
			return &Owner{Object: ingress, Kind: kind}
		}
	}
	return nil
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

// ControllerOf returns the owner that controls the Certificate, or nil.
func ControllerOf(cert *cmapi.Certificate, cluster Cluster) *Owner {
	if ref := ControllerRef(cert); ref != nil {
		return FindOwner(cluster, ref.Kind, cert.Namespace, ref.Name)
	}
	return nil
}

// ShimOf returns the shim that made the Certificate, or "" if none did.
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
	return len(ActiveTriggers(o.Kind, o)) > 0 || (o.Gateway != nil && NamesIssuer(o.Gateway))
}

// shimAnnotations are the owner's own, with those that a ListenerSet inherits.
func (o *Owner) shimAnnotations() map[string]string {
	if o.Kind != ListenerSetKind || o.Gateway == nil {
		return o.GetAnnotations()
	}
	inherited := []string{cmapi.IssuerKindAnnotationKey, cmapi.IssuerGroupAnnotationKey}
	if !NamesIssuer(o) {
		inherited = append(inherited, issuerKey, clusterIssuerKey)
	}
	annotations := map[string]string{}
	maps.Copy(annotations, o.GetAnnotations())
	for _, key := range inherited {
		if value, found := o.Gateway.Annotations[key]; found {
			annotations[key] = value
		}
	}
	return annotations
}

// ListenerConditions returns those that a Gateway's or a ListenerSet's status gives for one of its listeners.
func ListenerConditions(owner metav1.Object, listener gwapi.SectionName) (conditions []metav1.Condition) {
	switch owner := owner.(type) {
	case *gwapi.Gateway:
		for _, status := range owner.Status.Listeners {
			if status.Name == listener {
				conditions = status.Conditions
			}
		}
	case *gwapi.ListenerSet:
		for _, status := range owner.Status.Listeners {
			if status.Name == listener {
				conditions = status.Conditions
			}
		}
	}
	return conditions
}
