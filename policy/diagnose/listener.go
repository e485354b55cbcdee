package diagnose

import (
	"cmp"
	"fmt"

	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// A Listener is a Gateway's listener, or an Ingress's TLS block, together with one Secret that it serves.
type Listener struct {
	Kind  string
	Owner metav1.Object
	// Name is empty for an Ingress.
	Name string
	// Hostnames are empty if it serves every name.
	Hostnames []string
	// Secret has no name for an Ingress that asks for a certificate and has no spec.tls.
	Secret types.NamespacedName
	// Case is that of the Certificate which this cluster has or asks for to fill the Secret, or nil.
	Case *Case

	pass *Pass
	// conditions are those in the owner's status for this listener.
	conditions []metav1.Condition
	// alternatives are all the Secrets from which the listener, or the Ingress, picks one for a name.
	alternatives []types.NamespacedName
	// requested are the names of the Certificates for its Secret that have not issued yet.
	requested []string
}

// Listeners returns those in the pass's namespace, each with its case if that is among these.
func (p *Pass) Listeners(cases []*Case) []*Listener {
	listeners := TLSListeners(p.View(), p.Namespace)
	listeners = append(listeners, p.lackingTLS(listeners)...)
	bySecret := indexBySecret(cases)
	requested := map[types.NamespacedName][]string{}
	for _, c := range cases {
		if secret := certmanager.SecretOf(c.Certificate); !Settled(c.Certificate) && !c.Duplicate {
			requested[secret] = append(requested[secret], certmanager.Names(c.Certificate)...)
		}
	}
	for _, l := range listeners {
		l.pass, l.Case, l.requested = p, bySecret.of(l), requested[l.Secret]
	}
	return listeners
}

func withAlternatives(listeners []*Listener) []*Listener {
	secrets := make([]types.NamespacedName, len(listeners))
	for i, l := range listeners {
		secrets[i], l.alternatives = l.Secret, secrets
	}
	return listeners
}

// TLSListeners returns the listeners that terminate TLS, in one namespace or in all.
func TLSListeners(view *cluster.View, namespace string) (listeners []*Listener) {
	for _, gateway := range cluster.List[*gwapi.Gateway](view, namespace) {
		for _, listener := range gateway.Spec.Listeners {
			listeners = append(listeners, secretsOf(certmanager.GatewayKind, gateway, listener)...)
		}
	}
	for _, set := range cluster.List[*gwapi.ListenerSet](view, namespace) {
		for _, entry := range set.Spec.Listeners {
			listeners = append(listeners, secretsOf(certmanager.ListenerSetKind, set, gwapi.Listener(entry))...)
		}
	}
	for _, ingress := range cluster.List[*networkingv1.Ingress](view, namespace) {
		var blocks []*Listener
		for _, block := range ingress.Spec.TLS {
			if block.SecretName != "" {
				blocks = append(blocks, &Listener{
					Kind: certmanager.IngressKind, Owner: ingress, Hostnames: block.Hosts,
					Secret: types.NamespacedName{Namespace: ingress.Namespace, Name: block.SecretName},
				})
			}
		}
		listeners = append(listeners, withAlternatives(blocks)...)
	}
	return listeners
}

func secretsOf(kind string, owner metav1.Object, listener gwapi.Listener) (listeners []*Listener) {
	if listener.TLS == nil || ptr.Deref(listener.TLS.Mode, gwapi.TLSModeTerminate) != gwapi.TLSModeTerminate {
		return nil
	}
	var hostnames []string
	if hostname := ptr.Deref(listener.Hostname, ""); hostname != "" {
		hostnames = []string{string(hostname)}
	}
	for _, ref := range listener.TLS.CertificateRefs {
		if cmp.Or(ptr.Deref(ref.Kind, ""), "Secret") == "Secret" {
			namespace := cmp.Or(string(ptr.Deref(ref.Namespace, "")), owner.GetNamespace())
			listeners = append(listeners, &Listener{
				Kind: kind, Owner: owner, Name: string(listener.Name), Hostnames: hostnames,
				Secret:     types.NamespacedName{Namespace: namespace, Name: string(ref.Name)},
				conditions: certmanager.ListenerConditions(owner, listener.Name),
			})
		}
	}
	return withAlternatives(listeners)
}

// describeOwner names the Gateway, ListenerSet or Ingress in a message.
func (l *Listener) describeOwner() string {
	return l.Kind + " " + l.Owner.GetNamespace() + "/" + l.Owner.GetName()
}

// describe names the listener itself, where it has a name.
func (l *Listener) describe() string {
	if l.Name == "" {
		return l.describeOwner()
	}
	return fmt.Sprintf("listener %q of %s", l.Name, l.describeOwner())
}

// issuedHere reports whether the listener depends on a Certificate of this cluster, whose case then covers it.
func (l *Listener) issuedHere() bool {
	if l.pass.IssuedOnControlPlane(l.Secret) != nil {
		return l.Case != nil && l.Case.Stored && l.Case.topology.Verdict != finding.Fail
	}
	return l.Case != nil || certmanager.WriterOf(l.pass.View(), l.Secret) != nil
}

type secretIndex map[types.NamespacedName]*Case

// indexBySecret prefers a Certificate that exists to one that is only asked for.
func indexBySecret(cases []*Case) secretIndex {
	index := secretIndex{}
	for _, c := range cases {
		secret := certmanager.SecretOf(c.Certificate)
		if first := index[secret]; first == nil || (c.Stored && !first.Stored) {
			index[secret] = c
		}
	}
	return index
}

// of returns the case that fills the listener's Secret, or that fails to, or nil.
func (cases secretIndex) of(l *Listener) *Case {
	if l.Secret.Name == "" {
		return nil
	}
	if c := cases[l.Secret]; c != nil {
		return c
	}
	// The shim refuses a Secret in another namespace.
	if c := cases[types.NamespacedName{Namespace: l.Owner.GetNamespace(), Name: l.Secret.Name}]; c != nil && c.Refused {
		return c
	}
	return nil
}
