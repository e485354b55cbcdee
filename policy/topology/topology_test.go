package topology_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/test/apitest"
)

func TestReasons(t *testing.T) {
	const selecting = `{name: http, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {%s}}}}}`
	forHost := func(hostname string) string {
		return fmt.Sprintf(`{name: http, protocol: HTTP, port: 80, hostname: %q, allowedRoutes: {namespaces: {from: All}}}`, hostname)
	}
	viaSet := via(`{kind: ListenerSet, name: extra}`)
	set := apitest.Decode[gwapi.ListenerSet](`{metadata: {namespace: shop, name: extra}, spec: {parentRef: {namespace: edge, name: public}, listeners: [%s]}}`, closedHTTP)
	welcoming := gateway("edge", "public", openHTTPS)
	welcoming.Spec.AllowedListeners = apitest.Decode[gwapi.AllowedListeners](`{namespaces: {from: All}}`)

	for what, test := range map[string]struct {
		scene
		reason  finding.Reason
		message string
	}{
		"the incident": {scene{others: []client.Object{gateway("edge", "internal"), gateway("edge", "admin")}}, finding.GatewayNotFound,
			`ClusterIssuer "acme" solves shop.example.com through Gateway edge/public, which this cluster does not have (namespace edge has Gateways admin, internal); issue it on the control plane, create the Gateway, or set topology.redirect`},
		"no parent at all": {scene{solvers: via(), edit: before120}, finding.GatewayNotFound,
			`ClusterIssuer "acme" solves shop.example.com through an HTTPRoute, but neither its solver nor the Certificate names a parent; add parentRefs to the solver`},
		"a local owner solves it": {scene{ownerListeners: []string{closedHTTP}}, finding.OwnerFallback,
			`ClusterIssuer "acme" solves shop.example.com through Gateway edge/public, which this cluster does not have; it can issue through Gateway shop/gw alone, so correct the solver's parentRefs`},
		"not before 1.20": {scene{ownerListeners: []string{closedHTTP}, edit: before120}, finding.GatewayNotFound,
			`ClusterIssuer "acme" solves shop.example.com through Gateway edge/public, which this cluster does not have (namespace edge has no Gateways); issue it on the control plane, create the Gateway, or set topology.redirect`},
		"not with ownerFallback off": {scene{ownerListeners: []string{closedHTTP}, policy: `topology: {ownerFallback: false}`}, finding.GatewayNotFound,
			`ClusterIssuer "acme" solves shop.example.com through Gateway edge/public, which this cluster does not have (namespace edge has no Gateways); issue it on the control plane, or set topology.ownerFallback to solve it through Gateway shop/gw`},
		"the owner makes up for a refusal": {scene{ownerListeners: []string{closedHTTP}, ownerAnnotations: propagated, others: public(closedHTTP)}, finding.Attachable,
			`ClusterIssuer "acme" solves shop.example.com through Gateway shop/gw, whose HTTP listener "http" accepts the route`},
		"the annotation drops a wrong section": {scene{solvers: via(`{namespace: shop, name: gw, sectionName: nope}`), ownerListeners: []string{closedHTTP}}, finding.Attachable,
			`ClusterIssuer "acme" solves shop.example.com through Gateway shop/gw, whose HTTP listener "http" accepts the route`},
		"section and port both match": {scene{solvers: via(`{namespace: edge, name: public, sectionName: http, port: 80}`), others: public(openHTTP)}, finding.Attachable,
			`ClusterIssuer "acme" solves shop.example.com through Gateway edge/public, whose HTTP listener "http" accepts the route`},
		"section and port name two listeners": {scene{solvers: via(`{namespace: edge, name: public, sectionName: http, port: 443}`), others: public(openHTTP, openHTTPS), edit: before120}, finding.NoMatchingParent,
			`ClusterIssuer "acme" cannot solve shop.example.com: Gateway edge/public has no listener "http" on port 443 (it has "http" on port 80, "tls" on port 443); correct sectionName or port in the solver's parentRefs`},
		"another kind of route only": {scene{others: public(`{name: grpc, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}, kinds: [{kind: GRPCRoute}]}}`), edit: before120}, finding.NotAllowedByListeners,
			`ClusterIssuer "acme" cannot solve shop.example.com: Gateway edge/public allows no HTTPRoute from namespace shop ("grpc" takes no HTTPRoutes); allow HTTPRoutes from shop in the allowedRoutes of an HTTP listener`},
		"a TCP listener": {scene{others: public(`{name: tcp, protocol: TCP, port: 80, allowedRoutes: {namespaces: {from: All}}}`), edit: before120}, finding.NotAllowedByListeners,
			`ClusterIssuer "acme" cannot solve shop.example.com: Gateway edge/public allows no HTTPRoute from namespace shop ("tcp" takes no HTTPRoutes); allow HTTPRoutes from shop in the allowedRoutes of an HTTP listener`},
		"a selector on a label": {scene{others: append(public(fmt.Sprintf(selecting, "tier: web")), apitest.Decode[corev1.Namespace](`{metadata: {name: shop, labels: {tier: web}}}`))}, finding.Attachable,
			`ClusterIssuer "acme" solves shop.example.com through Gateway edge/public, whose HTTP listener "http" accepts the route`},
		"a selector on the name": {scene{others: public(fmt.Sprintf(selecting, "kubernetes.io/metadata.name: shop"))}, finding.Attachable,
			`ClusterIssuer "acme" solves shop.example.com through Gateway edge/public, whose HTTP listener "http" accepts the route`},
		"a selector that misses": {scene{others: public(fmt.Sprintf(selecting, "tier: web")), edit: before120}, finding.NotAllowedByListeners,
			`ClusterIssuer "acme" cannot solve shop.example.com: Gateway edge/public allows no HTTPRoute from namespace shop ("http" allows namespaces labelled tier=web); allow HTTPRoutes from shop in the allowedRoutes of an HTTP listener`},
		"a wildcard covers any depth": {scene{name: "a.b.example.com", others: public(forHost("*.example.com"))}, finding.Attachable,
			`ClusterIssuer "acme" solves a.b.example.com through Gateway edge/public, whose HTTP listener "http" accepts the route`},
		"a wildcard misses the apex": {scene{name: "example.com", others: public(forHost("*.example.com")), edit: before120}, finding.NoMatchingListenerHostname,
			`ClusterIssuer "acme" cannot solve example.com: Gateway edge/public has no listener for that name ("http" serves *.example.com); give it an HTTP listener for example.com, or name another parent in the solver`},
		"names ignore case": {scene{others: public(forHost("shop.example.com")), edit: names("Shop.Example.COM")}, finding.Attachable,
			`ClusterIssuer "acme" solves shop.example.com through Gateway edge/public, whose HTTP listener "http" accepts the route`},
		"a redirect to HTTPS may serve": {scene{others: public(closedHTTP, openHTTPS)}, finding.HTTPSOnly,
			`ClusterIssuer "acme" solves shop.example.com through Gateway edge/public, where only HTTPS listener "tls" accepts the route; it issues only if plain HTTP is redirected there, so better let an HTTP listener accept the route`},
		"every refusal is told, best first": {scene{others: public(closedHTTP)}, finding.NoHTTPListener,
			`ClusterIssuer "acme" cannot solve shop.example.com: Gateway shop/gw accepts the route only over HTTPS, and the CA starts with plain HTTP; Gateway edge/public allows no HTTPRoute from namespace shop ("http" allows only its own namespace); give it an HTTP listener for shop.example.com, or name another parent in the solver`},
		"a ListenerSet": {scene{solvers: viaSet, others: []client.Object{set, welcoming}}, finding.Attachable,
			`ClusterIssuer "acme" solves shop.example.com through ListenerSet shop/extra, whose HTTP listener "http" accepts the route`},
		"a ListenerSet that is not allowed": {scene{solvers: viaSet, others: append(public(openHTTP), set), edit: before120}, finding.NotAllowedByListeners,
			`ClusterIssuer "acme" cannot solve shop.example.com: ListenerSet shop/extra is not among the allowedListeners of Gateway edge/public; allow namespace shop in that Gateway's allowedListeners`},
		"a ListenerSet without its Gateway": {scene{solvers: viaSet, others: []client.Object{set}}, finding.GatewayNotFound,
			`ClusterIssuer "acme" solves shop.example.com through ListenerSet shop/extra on Gateway edge/public, which this cluster does not have; issue it on the control plane, create the Gateway, or set topology.redirect`},
		"a Gateway does not lend its set's": {scene{others: []client.Object{set, welcoming}}, finding.NoHTTPListener,
			`ClusterIssuer "acme" cannot solve shop.example.com: Gateway edge/public accepts the route only over HTTPS, and the CA starts with plain HTTP; Gateway shop/gw accepts the route only over HTTPS, and the CA starts with plain HTTP; give it an HTTP listener for shop.example.com, or name another parent in the solver`},
		"a parent of an unknown kind": {scene{solvers: via(`{group: "", kind: Service, name: mesh}`, `{name: gone}`)}, finding.UnsupportedParent,
			`ClusterIssuer "acme" solves shop.example.com through Service shop/mesh of API group "", whose listeners certfence cannot read`},
		"an Ingress solver": {scene{solvers: `{http01: {ingress: {}}}`}, finding.NoGatewaySolver,
			`ClusterIssuer "acme" solves shop.example.com by DNS-01 or through an Ingress; there is no Gateway to check`},
		"a selector for another zone": {scene{solvers: `{selector: {dnsZones: [example.org]}, dns01: {}}`}, finding.NoSolver,
			`ClusterIssuer "acme" has no solver whose selector matches shop.example.com; add one, or use another issuer`},
		"a wildcard passes over HTTP-01": {scene{name: "*.example.com", solvers: viaPublic + ", " + dns01}, finding.NoGatewaySolver,
			`ClusterIssuer "acme" solves *.example.com by DNS-01 or through an Ingress; there is no Gateway to check`},
		"a wildcard that nothing selects": {scene{name: "*.example.com", solvers: `{selector: {dnsZones: [example.org]}, http01: {}}`}, finding.NoSolver,
			`ClusterIssuer "acme" has no solver whose selector matches *.example.com; add one, or use another issuer`},
		"an IP address passes over DNS-01": {scene{solvers: dns01 + ", " + viaPublic, others: public(openHTTP), edit: onlyIP}, finding.Attachable,
			`ClusterIssuer "acme" solves 192.0.2.10 through Gateway edge/public, whose HTTP listener "http" accepts the route`},
		"an IP address and a hostname": {scene{others: public(forHost("*.example.com")), edit: onlyIP}, finding.NoMatchingListenerHostname,
			`ClusterIssuer "acme" cannot solve 192.0.2.10: Gateway edge/public has no listener for that name ("http" serves *.example.com); Gateway shop/gw has no listener for that name ("web" serves shop.example.com); give it an HTTP listener with no hostname, as an IP address needs, or name another parent in the solver`},
		"an IP address with only DNS-01": {scene{solvers: dns01, edit: onlyIP}, finding.NoSolver,
			`ClusterIssuer "acme" has no HTTP-01 solver whose selector matches 192.0.2.10, and an IP address can use no other; add one, or use another issuer`},
		"the common name counts": {scene{others: public(forHost("shop.example.com")), edit: func(c *cmapi.Certificate) { c.Spec.CommonName = "www.example.com" }}, finding.NoMatchingListenerHostname,
			`ClusterIssuer "acme" cannot solve www.example.com: Gateway edge/public has no listener for that name ("http" serves shop.example.com); Gateway shop/gw has no listener for that name ("web" serves shop.example.com); give it an HTTP listener for www.example.com, or name another parent in the solver`},
		"an external issuer is not looked up": {scene{edit: func(c *cmapi.Certificate) { c.Spec.IssuerRef.Group = "example.com" }}, finding.NotACME,
			`ClusterIssuer "acme" is an external issuer, of API group example.com; there is nothing to check`},
		"solved by someone else": {scene{policy: `topology: {externallySolvedIssuers: [ClusterIssuer/acme]}`}, finding.SolvedExternally,
			`another controller solves the challenges of ClusterIssuer "acme" (topology.externallySolvedIssuers); there is nothing to check`},
		"too many names": {scene{edit: manyNames}, finding.TooManyNames,
			`the Certificate has 1001 names and certfence evaluates at most 1000; split it`},
		"a propagated Secret beats DNS-01": {scene{solvers: dns01, others: []client.Object{secret(propagated)}}, finding.SecretPropagated,
			`Karmada delivers Secret shop/web, and issuing here would overwrite it; take the issuer annotation off this member's Gateway, or stop propagating the Secret`},
		"a propagated Secret leaves a Fail": {scene{ownerAnnotations: propagated, others: []client.Object{secret(propagated)}}, finding.GatewayNotFound,
			`ClusterIssuer "acme" solves shop.example.com through Gateway edge/public, which this cluster does not have (namespace edge has no Gateways); issue it on the control plane, create the Gateway, or set topology.redirect`},
		"a propagated Secret and a CA issuer": {scene{issuer: `{selfSigned: {}}`, others: []client.Object{secret(propagated)}}, finding.SecretPropagated,
			`Karmada delivers Secret shop/web, and issuing here would overwrite it; take the issuer annotation off this member's Gateway, or stop propagating the Secret`},
		"a protocol that is not known": {scene{others: public(`{name: h3, protocol: example.com/quic, port: 80, allowedRoutes: {namespaces: {from: All}}}`)}, finding.UnsupportedParent,
			`ClusterIssuer "acme" solves shop.example.com through Gateway edge/public, whose listener "h3" has the protocol "example.com/quic", which certfence does not know`},
		"that protocol, for other routes": {scene{others: public(`{name: h3, protocol: example.com/quic, port: 80, allowedRoutes: {kinds: [{kind: TCPRoute}]}}`), edit: before120}, finding.NotAllowedByListeners,
			`ClusterIssuer "acme" cannot solve shop.example.com: Gateway edge/public allows no HTTPRoute from namespace shop ("h3" takes no HTTPRoutes); allow HTTPRoutes from shop in the allowedRoutes of an HTTP listener`},
		"from: Selector with no selector": {scene{others: public(`{name: http, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: Selector}}}`)}, finding.ListenerMayNotServe,
			`ClusterIssuer "acme" solves shop.example.com through Gateway edge/public, but its listener "http" has from: Selector and no selector, which most implementations take to allow no namespace; give it a selector, or from: All`},
		"a more specific listener takes the name": {scene{others: public(openHTTP, `{name: ours, protocol: HTTP, port: 80, hostname: "*.example.com"}`)}, finding.ListenerMayNotServe,
			`ClusterIssuer "acme" solves shop.example.com through Gateway edge/public, but a listener with a more specific hostname than "http" takes the requests for that name in most implementations; let that listener accept the route`},
		"that listener accepts the route too": {scene{others: public(openHTTP, `{name: ours, protocol: HTTP, port: 80, hostname: shop.example.com, allowedRoutes: {namespaces: {from: All}}}`)}, finding.Attachable,
			`ClusterIssuer "acme" solves shop.example.com through Gateway edge/public, whose HTTP listener "ours" accepts the route`},
		"that listener is on another port": {scene{others: public(openHTTP, `{name: ours, protocol: HTTP, port: 8080, hostname: shop.example.com}`)}, finding.Attachable,
			`ClusterIssuer "acme" solves shop.example.com through Gateway edge/public, whose HTTP listener "http" accepts the route`},
		"listeners conflict on a port": {scene{others: public(openHTTP, `{name: raw, protocol: TCP, port: 80}`)}, finding.ListenerMayNotServe,
			`ClusterIssuer "acme" solves shop.example.com through Gateway edge/public, but its listener "http" shares port 80 with one for TCP, and implementations may drop both; move one to another port`},
		"a parent's name without its kind": {scene{others: public(openHTTP), edit: func(c *cmapi.Certificate) { delete(c.Annotations, cmacme.ACMECertificateHTTP01ParentRefKind) }}, finding.ConflictingOverrides,
			`the Certificate has only one of the annotations acme.cert-manager.io/http01-parentrefname and acme.cert-manager.io/http01-parentrefkind, so cert-manager 1.20 and later make no Challenge for shop.example.com; give it both or neither`},
		"a local Secret": {scene{others: append(public(openHTTP), secret(""))}, finding.Attachable,
			`ClusterIssuer "acme" solves shop.example.com through Gateway edge/public, whose HTTP listener "http" accepts the route`},
		"control characters in a name": {scene{solvers: dns01, edit: names("a\n\x1b.example.com")}, finding.NoGatewaySolver,
			`ClusterIssuer "acme" solves a\n\x1b.example.com by DNS-01 or through an Ingress; there is no Gateway to check`},
	} {
		t.Run(what, func(t *testing.T) {
			got := test.decide(t)
			if got.Reason != test.reason || got.Message != test.message {
				t.Errorf("got  %s\nwant %s: %s", got.Finding, test.reason, test.message)
			}
		})
	}
}

func TestATenantLearnsNothingOfAnotherNamespace(t *testing.T) {
	listeners := map[string]string{
		"another hostname": `{name: private, protocol: HTTP, port: 80, hostname: private.example.org, allowedRoutes: {namespaces: {from: All}}}`,
		"a selector":       `{name: private, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: Selector, selector: {matchLabels: {private: a}}}}}`,
		"only HTTPS":       `{name: private, protocol: HTTPS, port: 443, allowedRoutes: {namespaces: {from: All}}}`,
		"an open listener": `{name: private, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}}`,
	}
	for what, listener := range listeners {
		for _, name := range []string{"guessed", "missing"} {
			ownIssuer := apitest.Decode[cmapi.Issuer](`{metadata: {namespace: shop, name: own}, spec: %s}`, acme(via(`{namespace: bank, name: `+name+`}`)))
			others := []client.Object{gateway("bank", "guessed", listener), gateway("bank", "private"), ownIssuer}
			for how, edit := range map[string]func(*cmapi.Certificate){
				"annotations": func(cert *cmapi.Certificate) {
					cert.Annotations[cmacme.ACMECertificateHTTP01ParentRefNamespace] = "bank"
					cert.Annotations[cmacme.ACMECertificateHTTP01ParentRefName] = name
				},
				"its own Issuer": func(cert *cmapi.Certificate) {
					cert.Annotations, cert.Spec.IssuerRef.Kind, cert.Spec.IssuerRef.Name = nil, "Issuer", "own"
				},
			} {
				got := scene{solvers: via(), others: others, edit: edit}.decide(t).Message
				if strings.Contains(got, "private") || !strings.Contains(got, "Gateway bank/"+name) {
					t.Errorf("%s, named by %s: %s", what, how, got)
				}
			}
		}
	}
}

func onlyIP(cert *cmapi.Certificate) {
	cert.Spec.DNSNames, cert.Spec.IPAddresses = nil, []string{"192.0.2.10"}
}

func manyNames(cert *cmapi.Certificate) {
	for i := range 1000 {
		cert.Spec.DNSNames = append(cert.Spec.DNSNames, fmt.Sprintf("%d.example.com", i))
	}
}

func TestAFailureToReadAdmits(t *testing.T) {
	cert, store, p := scene{others: append(public(openHTTP), secret(propagated))}.build(t)
	view := apitest.ViewWithoutSecrets(store, errors.New("timeout"))
	if got := evaluate(t, engine.Subject{Certificate: cert}, view, p); got.Reason != finding.NotSynced || got.Action != policy.Allow {
		t.Errorf("got %s, %s", got.Action, got.Finding)
	}
}

func TestAChallengeIsEvaluatedOnItsOwnSolver(t *testing.T) {
	const owner, missing, local = `{namespace: shop, name: gw}`, `{namespace: edge, name: public}`, `{namespace: edge, name: local}`
	member := scene{ownerListeners: []string{closedHTTP}, ownerAnnotations: propagated, others: []client.Object{gateway("edge", "local", openHTTP)}}
	for _, test := range []struct {
		issuer, merged string
		want           finding.Reason
	}{
		{viaPublic, via(missing, owner), finding.GatewayNotFound},
		{viaPublic, via(local), finding.Attachable},
		{viaPublic, dns01, finding.NoGatewaySolver},
		{via(), via(owner), finding.Attachable},
		{via(missing, owner), via(missing, owner), finding.Attachable},
	} {
		member.solvers = test.issuer
		cert, store, p := member.build(t)
		challenge := apitest.Decode[cmacme.Challenge](`{spec: {dnsName: shop.example.com, solver: %s}}`, test.merged)
		if got := evaluate(t, engine.Subject{Certificate: cert, Challenge: challenge}, store.View(), p); got.Reason != test.want {
			t.Errorf("issuer %s, Challenge %s: got %s, want %s", test.issuer, test.merged, got.Finding, test.want)
		}
	}
}
