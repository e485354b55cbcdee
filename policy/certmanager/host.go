package certmanager

import (
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"
)

// A Host is a Gateway or a ListenerSet: something with listeners, which can be a route's parent.
type Host struct {
	metav1.Object
	Kind      string
	Listeners []gwapi.Listener
	// GatewayRef names the host's Gateway: itself, or a ListenerSet's parent.
	GatewayRef Parent
	// Gateway is nil for a ListenerSet whose parent is missing.
	Gateway *gwapi.Gateway
}

// FindHost gives the Gateway or ListenerSet, or nil if there is none.
func FindHost(cluster Cluster, kind, namespace, name string) *Host {
	switch kind {
	case GatewayKind:
		if gateway := cluster.Gateway(namespace, name); gateway != nil {
			ref := Parent{Group: gwapi.GroupName, Kind: kind, Namespace: namespace, Name: name}
			return &Host{
				Object: gateway, Kind: kind, Listeners: gateway.Spec.Listeners, GatewayRef: ref, Gateway: gateway,
			}
		}
	case ListenerSetKind:
		if set := cluster.ListenerSet(namespace, name); set != nil {
			parent := set.Spec.ParentRef
			ref := ParentOf(gwapi.ParentReference{Namespace: parent.Namespace, Name: parent.Name}, namespace)
			host := &Host{Object: set, Kind: kind, GatewayRef: ref, Gateway: cluster.Gateway(ref.Namespace, ref.Name)}
			for _, entry := range set.Spec.Listeners {
				host.Listeners = append(host.Listeners, gwapi.Listener(entry))
			}
			return host
		}
	}
	return nil
}

// IsTraefik guesses the implementation from the name of the Gateway's class.
func (h *Host) IsTraefik() bool {
	return strings.Contains(string(h.Gateway.Spec.GatewayClassName), "traefik")
}

// OwnerRef is the Certificate's controller if that is a Gateway or a ListenerSet, and otherwise nil.
func OwnerRef(cert *cmapi.Certificate) *metav1.OwnerReference {
	if ref := ControllerRef(cert); ref != nil && ref.Kind != IngressKind {
		return ref
	}
	return nil
}

// OwnerOf gives the host that controls the Certificate, or nil.
func OwnerOf(cert *cmapi.Certificate, cluster Cluster) *Host {
	if ref := OwnerRef(cert); ref != nil {
		return FindHost(cluster, ref.Kind, cert.Namespace, ref.Name)
	}
	return nil
}
