package fleet

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
)

// A TLSListener is a Gateway's listener, or an Ingress's TLS block, together with one Secret that it serves.
type TLSListener struct {
	Kind  string
	Owner metav1.Object
	// Name is empty for an Ingress.
	Name string
	// Hostnames are empty if it serves every name.
	Hostnames []string
	Secret    types.NamespacedName
}

// DescribeOwner names the Gateway, ListenerSet or Ingress in a message.
func (l TLSListener) DescribeOwner() string {
	return l.Kind + " " + l.Owner.GetNamespace() + "/" + l.Owner.GetName()
}

// TLSListeners gives the listeners that terminate TLS.
func (c *Cluster) TLSListeners() (listeners []TLSListener) {
	for _, host := range c.Hosts {
		for _, listener := range host.Listeners {
			listeners = append(listeners, secretsOf(host, listener)...)
		}
	}
	for _, ingress := range c.Ingresses {
		for _, block := range ingress.Spec.TLS {
			if block.SecretName != "" {
				listeners = append(listeners, TLSListener{
					Kind: string(cluster.Ingress), Owner: ingress, Hostnames: block.Hosts,
					Secret: types.NamespacedName{Namespace: ingress.Namespace, Name: block.SecretName},
				})
			}
		}
	}
	return listeners
}

func secretsOf(host *certmanager.Host, listener gwapi.Listener) (listeners []TLSListener) {
	if listener.TLS == nil || ptr.Deref(listener.TLS.Mode, gwapi.TLSModeTerminate) != gwapi.TLSModeTerminate {
		return nil
	}
	var hostnames []string
	if hostname := ptr.Deref(listener.Hostname, ""); hostname != "" {
		hostnames = []string{string(hostname)}
	}
	for _, ref := range listener.TLS.CertificateRefs {
		if cmp.Or(ptr.Deref(ref.Kind, ""), "Secret") == "Secret" {
			namespace := cmp.Or(string(ptr.Deref(ref.Namespace, "")), host.GetNamespace())
			listeners = append(listeners, TLSListener{
				Kind: host.Kind, Owner: host.Object, Name: string(listener.Name), Hostnames: hostnames,
				Secret: types.NamespacedName{Namespace: namespace, Name: string(ref.Name)},
			})
		}
	}
	return listeners
}
