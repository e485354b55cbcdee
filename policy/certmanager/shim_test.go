package certmanager_test

import (
	"fmt"
	"strings"
	"testing"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/test/apitest"
)

const listeners = `[
  {name: a, protocol: HTTPS, hostname: a.example.com, tls: {certificateRefs: [{name: web}]}},
  {name: b, protocol: TLS, hostname: b.example.com, tls: {mode: Terminate, certificateRefs: [{name: web}, {name: own, namespace: shop}]}},
  {name: twice, protocol: HTTPS, hostname: a.example.com, tls: {certificateRefs: [{name: web}]}},
  {name: plain, protocol: HTTP, hostname: c.example.com},
  {name: nameless, protocol: HTTPS, tls: {certificateRefs: [{name: skipped}]}},
  {name: through, protocol: TLS, hostname: d.example.com, tls: {mode: Passthrough, certificateRefs: [{name: skipped}]}},
  {name: abroad, protocol: HTTPS, hostname: e.example.com, tls: {certificateRefs: [{name: skipped}, {name: far, namespace: other}]}}]`

func shimMakes(store *cluster.Store, kind, name string) string {
	var made []string
	for _, request := range certmanager.FindOwner(store.View(), kind, "shop", name).Requests() {
		if request.Fault.Reason != "" {
			continue
		}
		cert := request.Certificate
		parent := certmanager.ParentsOf(cert, &cmacme.ACMEChallengeSolverHTTP01GatewayHTTPRoute{}).Annotated
		made = append(made, fmt.Sprintf("%s %v by %s via %s", cert.Name, certmanager.Names(cert), certmanager.IssuerOf(cert), parent))
	}
	return strings.Join(made, "; ")
}

func TestShimCertificatesOfAGateway(t *testing.T) {
	const onlyA = `cert-manager.io/ignore-tls-listeners: "x, b", `
	for annotations, want := range map[string]string{
		`cert-manager.io/cluster-issuer: acme`: "web [a.example.com b.example.com] by ClusterIssuer/acme via Gateway shop/gw; own [b.example.com] by ClusterIssuer/acme via Gateway shop/gw",
		onlyA + `cert-manager.io/issuer: acme, cert-manager.io/alt-names: "z.example.com", cert-manager.io/ip-sans: "2001:DB8::1"`: "web [a.example.com z.example.com 2001:db8::1] by Issuer/shop/acme via Gateway shop/gw",
		onlyA + `cert-manager.io/issuer: pca, cert-manager.io/issuer-kind: PCA, cert-manager.io/issuer-group: example.com`:         "web [a.example.com] by PCA.example.com/pca via Gateway shop/gw",
		`cert-manager.io/issuer: acme, cert-manager.io/cluster-issuer: acme`:                                                       "",
		`cert-manager.io/cluster-issuer: acme, cert-manager.io/issuer-kind: Issuer`:                                                "",
		``: "",
	} {
		var store cluster.Store
		store.Add(apitest.Decode[gwapi.Gateway](`{metadata: {namespace: shop, name: gw, annotations: {%s}}, spec: {listeners: %s}}`, annotations, listeners))
		if got := shimMakes(&store, certmanager.GatewayKind, "gw"); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", annotations, got, want)
		}
	}
}

func TestShimCertificatesOfAListenerSet(t *testing.T) {
	for annotations, want := range map[string]string{
		``:                            "web [a.example.com] by ClusterIssuer/inherited via ListenerSet shop/set",
		`cert-manager.io/issuer: own`: "web [a.example.com] by Issuer/shop/own via ListenerSet shop/set",
		`acme.cert-manager.io/http01-parentreffallback: "true"`: "web [a.example.com] by ClusterIssuer/inherited via Gateway edge/public",
	} {
		var store cluster.Store
		store.Add(apitest.Decode[gwapi.ListenerSet](
			`{metadata: {namespace: shop, name: set, annotations: {cert-manager.io/ignore-tls-listeners: b, %s}}, spec: {parentRef: {namespace: edge, name: public}, listeners: %s}}`, annotations, listeners))
		if got := shimMakes(&store, certmanager.ListenerSetKind, "set"); got != "" {
			t.Errorf("without its Gateway: %s", got)
		}
		store.Add(apitest.Decode[gwapi.Gateway](`metadata: {namespace: edge, name: public, annotations: {cert-manager.io/cluster-issuer: inherited}}`))
		if got := shimMakes(&store, certmanager.ListenerSetKind, "set"); got != want {
			t.Errorf("%s:\ngot  %s\nwant %s", annotations, got, want)
		}
	}
}
