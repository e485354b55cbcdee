package diagnose

import (
	"slices"
	"strings"
	"sync"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// withoutTLS finds an Ingress that asks for a certificate and has no spec.tls.
// It is only a Warn, since a load balancer in front may have a certificate of its own.
func withoutTLS(l *Listener) finding.Finding {
	if l.Secret.Name != "" || l.Kind != certmanager.IngressKind {
		return finding.Finding{}
	}
	cure := "add it, with hosts and a secretName"
	if mistake := certmanager.MistakenAnnotation(l.Owner); mistake != "" {
		cure += "; besides, " + mistake
	}
	return finding.SecretNotIssued.Because(
		"%s asks for a certificate but has no spec.tls, so cert-manager makes none; %s",
		l.describeOwner(), cure).Likely().For(finding.Tenant)
}

// lackingTLS returns a listener with no Secret for each such Ingress.
// Hosts that get a certificate in another way are left out.
func (p *Pass) lackingTLS(others []*Listener) (listeners []*Listener) {
	if p.isControlPlane() {
		return nil // an override may add spec.tls for the members
	}
	covered := sync.OnceValue(func() sets.Set[string] {
		names := sets.New[string]()
		for _, listener := range others {
			names.Insert(listener.Hostnames...)
		}
		for key := range p.certificatesByName() {
			names.Insert(key.Name)
		}
		return names
	})
	for _, ingress := range cluster.List[*networkingv1.Ingress](p.View(), p.Namespace) {
		if len(ingress.Spec.TLS) > 0 ||
			(!certmanager.NamesIssuer(ingress) && certmanager.MistakenAnnotation(ingress) == "") {
			continue
		}
		hosts := slices.DeleteFunc(RuleHosts(ingress), func(host string) bool {
			_, parent, _ := strings.Cut(host, ".")
			return covered().HasAny(host, "*."+parent)
		})
		if len(hosts) > 0 {
			listeners = append(listeners, &Listener{Kind: certmanager.IngressKind, Owner: ingress, Hostnames: hosts})
		}
	}
	return listeners
}

// RuleHosts returns the hosts that an Ingress routes.
func RuleHosts(ingress *networkingv1.Ingress) (hosts []string) {
	for _, rule := range ingress.Spec.Rules {
		if rule.Host != "" {
			hosts = append(hosts, rule.Host)
		}
	}
	return hosts
}
