package diagnosis

import (
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// Listeners gives the cluster's TLS listeners, and one with no Secret for each Ingress that asks
// for a certificate but has no spec.tls. Hosts that get a certificate in another way are left out.
func (e *Examination) Listeners() []fleet.TLSListener {
	listeners := e.Cluster.TLSListeners()
	if e.Cluster == e.Fleet.ControlPlane {
		return listeners // an override may add spec.tls for the members
	}
	var covered sets.Set[string]
	for _, ingress := range e.Cluster.Ingresses {
		if len(ingress.Spec.TLS) > 0 || (!certmanager.NamesIssuer(ingress) && certmanager.MistakenAnnotation(ingress) == "") {
			continue
		}
		if covered == nil {
			covered = e.coveredNames(listeners)
		}
		hosts := slices.DeleteFunc(RuleHosts(ingress), func(host string) bool {
			_, parent, _ := strings.Cut(host, ".")
			return covered.HasAny(host, "*."+parent)
		})
		if len(hosts) > 0 {
			listeners = append(listeners, fleet.TLSListener{
				Kind: string(cluster.Ingress), Owner: ingress, Hostnames: hosts,
			})
		}
	}
	return listeners
}

func (e *Examination) coveredNames(listeners []fleet.TLSListener) sets.Set[string] {
	covered := sets.New[string]()
	for _, listener := range listeners {
		covered.Insert(listener.Hostnames...)
	}
	for _, cert := range e.Cluster.Certificates {
		covered.Insert(certmanager.Names(cert)...)
	}
	return covered
}

// RuleHosts gives the hosts that an Ingress routes.
func RuleHosts(ingress *networkingv1.Ingress) (hosts []string) {
	for _, rule := range ingress.Spec.Rules {
		if rule.Host != "" {
			hosts = append(hosts, rule.Host)
		}
	}
	return hosts
}

// withoutTLS is only a Warn, since a load balancer in front may have a certificate of its own.
func withoutTLS(listener fleet.TLSListener) finding.Finding {
	cure := "add it, with hosts and a secretName"
	if mistake := certmanager.MistakenAnnotation(listener.Owner); mistake != "" {
		cure += "; besides, " + mistake
	}
	return finding.SecretNotIssued.Because(
		"%s asks for a certificate but has no spec.tls, so cert-manager makes none; %s",
		listener.DescribeOwner(), cure).Likely()
}
