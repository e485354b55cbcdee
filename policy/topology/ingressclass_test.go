package topology_test

import (
	"testing"

	networkingv1 "k8s.io/api/networking/v1"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/test/apitest"
)

func TestAGatewaysSolverNamesAnIngressClass(t *testing.T) {
	const nginx, traefik = "k8s.io/ingress-nginx", "traefik.io/ingress-controller"
	warns, quiet := finding.IngressNotServed, finding.NoGatewaySolver
	for what, test := range map[string]struct {
		gatewayClass, controller, ingress string
		want                              finding.Reason
	}{
		"left over from a migration":   {"envoy", nginx, "", warns},
		"only its solver's Ingress":    {"envoy", nginx, `metadata: {name: a, labels: {acme.cert-manager.io/http01-solver: "true"}}, spec: {ingressClassName: old}`, warns},
		"Ingresses of another class":   {"envoy", nginx, `metadata: {name: a}, spec: {ingressClassName: new}`, warns},
		"two controllers called nginx": {"nginx", nginx, "", warns},
		"an Ingress uses it":           {"envoy", nginx, `metadata: {name: a}, spec: {ingressClassName: old}`, quiet},
		"an Ingress may use it":        {"envoy", nginx, `metadata: {name: a}`, quiet},
		"one controller serves both":   {"traefik-public", traefik, "", quiet},
	} {
		cert, store, p := scene{solvers: `{http01: {ingress: {ingressClassName: old}}}`}.build(t)
		cluster.All[*gwapi.Gateway](store)[0].Spec.GatewayClassName = gwapi.ObjectName(test.gatewayClass)
		store.Add(apitest.Decode[networkingv1.IngressClass](`{metadata: {name: old}, spec: {controller: %s}}`, test.controller))
		if test.ingress != "" {
			store.Add(apitest.Decode[networkingv1.Ingress]("{%s}", test.ingress))
		}
		if got := evaluate(t, engine.Subject{Certificate: cert}, store.View(), p); got.Reason != test.want {
			t.Errorf("%s: got %s, want %s", what, got.Finding, test.want)
		}
	}
}
