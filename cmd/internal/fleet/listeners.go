package fleet

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/issuance"
)

// A TLSListener is a listener together with one Secret that it serves.
type TLSListener struct {
	Host           *issuance.Host
	Name, Hostname string
	Secret         types.NamespacedName
}

// TLSListeners gives the listeners that terminate TLS.
func (c *Cluster) TLSListeners() (listeners []TLSListener) {
	for _, host := range c.Hosts {
		for _, listener := range host.Listeners {
			if listener.TLS == nil || ptr.Deref(listener.TLS.Mode, gwapi.TLSModeTerminate) != gwapi.TLSModeTerminate {
				continue
			}
			for _, ref := range listener.TLS.CertificateRefs {
				if cmp.Or(ptr.Deref(ref.Kind, ""), "Secret") == "Secret" {
					namespace := cmp.Or(string(ptr.Deref(ref.Namespace, "")), host.GetNamespace())
					listeners = append(listeners, TLSListener{
						Host: host, Name: string(listener.Name), Hostname: string(ptr.Deref(listener.Hostname, "")),
						Secret: types.NamespacedName{Namespace: namespace, Name: string(ref.Name)},
					})
				}
			}
		}
	}
	return listeners
}

// Describe names a Gateway or a ListenerSet in a message.
func Describe(host *issuance.Host) string {
	return host.Kind + " " + host.GetNamespace() + "/" + host.GetName()
}

// Covers reports whether a certificate's name, which may be a wildcard, is valid for a hostname.
func Covers(name, hostname string) bool {
	_, parent, _ := strings.Cut(hostname, ".")
	return name == hostname || name == "*."+parent
}
