package topology_test

import (
	"cmp"
	"fmt"
	"strings"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/test/apitest"
)

// Listeners and solvers, in YAML's flow style.
const (
	openHTTP   = `{name: http, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}}`
	openHTTPS  = `{name: tls, protocol: HTTPS, port: 443, allowedRoutes: {namespaces: {from: All}}}`
	closedHTTP = `{name: http, protocol: HTTP, port: 80}`
	dns01      = `{dns01: {rfc2136: {nameserver: "192.0.2.53:53"}}}`
	propagated = `work.karmada.io/name: work`
)

var viaPublic = via(`{namespace: edge, name: public}`)

func via(parents ...string) string {
	return `{http01: {gatewayHTTPRoute: {parentRefs: [` + strings.Join(parents, ", ") + `]}}}`
}

func https(hostname, secret string) string {
	return fmt.Sprintf(`{name: %s, protocol: HTTPS, port: 443, hostname: %q, tls: {certificateRefs: [{name: %s}]}}`, secret, hostname, secret)
}

func gateway(namespace, name string, listeners ...string) *gwapi.Gateway {
	return apitest.Decode[gwapi.Gateway](`{metadata: {namespace: %s, name: %s}, spec: {listeners: [%s]}}`, namespace, name, strings.Join(listeners, ", "))
}

func public(listeners ...string) []client.Object {
	return []client.Object{gateway("edge", "public", listeners...)}
}

func clusterIssuer(name, spec string) *cmapi.ClusterIssuer {
	return apitest.Decode[cmapi.ClusterIssuer](`{metadata: {name: %s}, spec: %s}`, name, spec)
}

func acme(solvers string) string { return `{acme: {solvers: [` + solvers + `]}}` }

func secret(annotations string) *corev1.Secret {
	return apitest.Decode[corev1.Secret](`{metadata: {namespace: shop, name: web, annotations: {%s}}}`, annotations)
}

// A scene is a member on which the shim makes Certificate shop/web for Gateway
// shop/gw. Left empty, it is the incident.
type scene struct {
	// issuer is the spec of ClusterIssuer acme, and solvers a short way to give it.
	issuer, solvers string
	// name is that of the owner's first listener; it has the others as well.
	name             string
	ownerListeners   []string
	ownerAnnotations string
	others           []client.Object
	edit             func(*cmapi.Certificate)
	policy           string
}

func (s scene) build(t *testing.T) (*cmapi.Certificate, *cluster.Store, *policy.Policy) {
	t.Helper()
	owner := gateway("shop", "gw", append([]string{https(cmp.Or(s.name, "shop.example.com"), "web")}, s.ownerListeners...)...)
	owner.Annotations = *apitest.Decode[map[string]string](`{cert-manager.io/cluster-issuer: acme, %s}`, s.ownerAnnotations)
	store := &cluster.Store{}
	store.Add(owner, clusterIssuer("acme", cmp.Or(s.issuer, acme(cmp.Or(s.solvers, viaPublic)))))
	store.Add(s.others...)
	cert := certmanager.FindOwner(store.View(), certmanager.GatewayKind, "shop", "gw").Requests()[0].Certificate.DeepCopy()
	if s.edit != nil {
		s.edit(cert)
	}
	document, err := policy.Parse(s.policy)
	if err != nil {
		t.Fatal(err)
	}
	return cert, store, policy.Merge(document)
}

func (s scene) decide(t *testing.T) engine.Decision {
	t.Helper()
	cert, store, p := s.build(t)
	return evaluate(t, engine.Subject{Certificate: cert}, store.View(), p)
}

func evaluate(t *testing.T, subject engine.Subject, view *cluster.View, p *policy.Policy) engine.Decision {
	t.Helper()
	return engine.Engine{Role: policy.Member, Policy: p, Now: time.Now()}.Evaluate(t.Context(), subject, view).Topology.Decision
}

// before120 leaves out the parent annotations, as cert-manager did before 1.20.
func before120(cert *cmapi.Certificate) { cert.Annotations = nil }

func byHand(cert *cmapi.Certificate) { cert.ManagedFields[0].Manager = "kubectl" }

func names(dnsNames ...string) func(*cmapi.Certificate) {
	return func(cert *cmapi.Certificate) { cert.Spec.DNSNames = dnsNames }
}
