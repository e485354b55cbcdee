//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"testing"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/google/go-cmp/cmp"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/test/lab"
)

func testSolverPredictions(t *testing.T, s *site) {
	type (
		solver   = cmacme.ACMEChallengeSolver
		selector = cmacme.CertificateDNSNameSelector
		parent   = gatewayv1.ParentReference
	)
	const tenant = "prediction-solvers"
	create(t, s.Cluster, lab.Namespace(tenant))

	via := func(gateway string) solver { return lab.GatewaySolver("edge", gateway) }
	under := func(parents ...parent) solver {
		routed := via("")
		routed.HTTP01.GatewayHTTPRoute.ParentRefs = parents
		return routed
	}
	when := func(match selector, chosen solver) solver {
		chosen.Selector = &match
		return chosen
	}
	// No such provider is installed, so this one never presents a record.
	dns01 := solver{DNS01: &cmacme.ACMEChallengeSolverDNS01{Webhook: &cmacme.ACMEIssuerDNS01ProviderWebhook{GroupName: "dns.example.com", SolverName: "absent"}}}
	ingress := solver{HTTP01: &cmacme.ACMEChallengeSolverHTTP01{Ingress: &cmacme.ACMEChallengeSolverHTTP01Ingress{IngressClassName: new("nginx")}}}
	owner := func(kind, name string) map[string]string {
		return map[string]string{cmacme.ACMECertificateHTTP01ParentRefKind: kind, cmacme.ACMECertificateHTTP01ParentRefName: name}
	}
	ownerIn := func(namespace, name string) map[string]string {
		annotations := owner("Gateway", name)
		annotations[cmacme.ACMECertificateHTTP01ParentRefNamespace] = namespace
		return annotations
	}
	here, edge := new(gatewayv1.Namespace(tenant)), new(gatewayv1.Namespace("edge"))
	gold := map[string]string{"tier": "gold"}
	goldInEurope := map[string]string{"tier": "gold", "region": "eu"}

	for i, tt := range []struct {
		name                string
		solvers             []solver
		clusterIssuer       bool
		dnsNames, addresses []string // shop.example.com, if there are neither
		commonName          string
		labels, annotations map[string]string
	}{
		{name: "the first of two equals", solvers: []solver{via("first"), via("second")}},
		{
			name: "a name beats a zone, and a zone no selector", dnsNames: []string{"shop.example.com", "blog.example.com", "example.org"},
			solvers: []solver{via("any"), when(selector{DNSZones: []string{"example.com"}}, via("zone")), when(selector{DNSNames: []string{"shop.example.com"}}, via("name"))},
		},
		{
			name: "the deepest zone, by whole labels", dnsNames: []string{"eu.example.com", "shop.eu.example.com", "neu.example.com"},
			solvers: []solver{when(selector{DNSZones: []string{"example.com"}}, via("shallow")), when(selector{DNSZones: []string{"eu.example.com"}}, via("deep"))},
		},
		{
			name: "the most labels", labels: goldInEurope,
			solvers: []solver{via("any"), when(selector{MatchLabels: gold}, via("one")), when(selector{MatchLabels: goldInEurope}, via("two"))},
		},
		{
			name: "a zone beats labels", labels: goldInEurope,
			solvers: []solver{when(selector{MatchLabels: goldInEurope}, via("labels")), when(selector{DNSZones: []string{"example.com"}}, via("zone"))},
		},
		{
			name:    "every field of a selector must match",
			solvers: []solver{when(selector{DNSNames: []string{"shop.example.com"}, MatchLabels: gold}, via("both")), via("any")},
		},
		{name: "a wildcard and its apex", dnsNames: []string{"*.example.com", "example.com"}, solvers: []solver{via("public"), dns01}},
		{name: "a wildcard with only HTTP-01", dnsNames: []string{"*.example.com"}, solvers: []solver{via("public")}},
		{name: "DNS-01 listed first", solvers: []solver{dns01, via("public")}},
		{name: "an Ingress solver", solvers: []solver{ingress, via("public")}, annotations: owner("Gateway", "web")},
		{name: "an IP address", addresses: []string{lab.EdgeAddress}, solvers: []solver{dns01, via("public")}},
		{name: "an IP address with only DNS-01", addresses: []string{lab.EdgeAddress}, solvers: []solver{dns01}},
		{name: "a common name", commonName: "shop.example.com", solvers: []solver{via("public")}},
		{
			name: "a name in capitals", dnsNames: []string{"SHOP.example.com"},
			solvers: []solver{when(selector{DNSNames: []string{"SHOP.example.com"}}, via("capitals")), via("any")},
		},
		{name: "no selector matches", solvers: []solver{when(selector{DNSZones: []string{"example.org"}}, via("public"))}},

		{name: "a ClusterIssuer's parent without a namespace", clusterIssuer: true, solvers: []solver{under(parent{Name: "public"})}},
		{name: "sections, ports and kinds", solvers: []solver{under(
			parent{Namespace: edge, Name: "public", SectionName: new(gatewayv1.SectionName("http")), Port: new(gatewayv1.PortNumber(8080))},
			parent{Namespace: edge, Name: "shared", Kind: new(gatewayv1.Kind("ListenerSet"))},
		)}},
		{name: "an annotated Gateway", clusterIssuer: true, solvers: []solver{via("public")}, annotations: owner("Gateway", "web")},
		{name: "an annotated ListenerSet", solvers: []solver{via("public")}, annotations: owner("ListenerSet", "web")},
		{name: "an annotated namespace", solvers: []solver{via("public")}, annotations: ownerIn("shared", "web")},
		{name: "only an annotated parent", solvers: []solver{under()}, annotations: owner("Gateway", "web")},
		{
			name: "an annotated parent that the issuer names", annotations: owner("Gateway", "web"),
			solvers: []solver{under(parent{Namespace: here, Name: "web", SectionName: new(gatewayv1.SectionName("https"))}, parent{Namespace: edge, Name: "web"})},
		},
		{name: "the same without a namespace", solvers: []solver{under(parent{Name: "web"})}, annotations: owner("Gateway", "web")},
		{name: "the same in another namespace", solvers: []solver{via("public")}, annotations: ownerIn("edge", "public")},
		{name: "a namesake of another kind", solvers: []solver{under(parent{Namespace: here, Name: "web"})}, annotations: owner("ListenerSet", "web")},
	} {
		t.Run(tt.name, func(t *testing.T) {
			name := fmt.Sprint("case-", i)
			var issuer cmapi.GenericIssuer = s.lab.CA.Issuer(tenant, name, tt.solvers...)
			if tt.clusterIssuer {
				issuer = s.lab.CA.ClusterIssuer(name, tt.solvers...)
			}
			certificate := lab.Certificate(tenant, issuer, "shop.example.com")
			certificate.Name, certificate.Spec.SecretName, certificate.Spec.CommonName = name, name, tt.commonName
			certificate.Labels, certificate.Annotations = tt.labels, tt.annotations
			if tt.dnsNames != nil || tt.addresses != nil {
				certificate.Spec.DNSNames, certificate.Spec.IPAddresses = tt.dnsNames, tt.addresses
			}
			create(t, s.Cluster, issuer, certificate)
			t.Parallel()
			expectPredictedChallenges(t, s, certificate, issuer)
		})
	}
}

// A solution is how one name is to be proved.
type solution struct {
	// Solver has no parents, which are apart and have their defaults.
	Solver  *cmacme.ACMEChallengeSolver
	Parents []certmanager.Parent
}

func expectPredictedChallenges(t *testing.T, s *site, certificate *cmapi.Certificate, issuer cmapi.GenericIssuer) {
	t.Helper()
	predicted, solvable := map[string]solution{}, true
	for _, name := range certmanager.Names(certificate) {
		solver, _ := certmanager.PickSolver(certificate, issuer, name)
		if solver == nil {
			solvable = false
			continue
		}
		picked := solution{Solver: solver.DeepCopy()}
		if route := certmanager.RouteSolver(picked.Solver); route != nil {
			picked.Parents, route.ParentRefs = certmanager.ParentsOf(certificate, route).Effective, nil
		}
		predicted[name] = picked
	}

	var challenges []cmacme.Challenge
	eventually(t, func(ctx context.Context) (err error) {
		var order *cmacme.Order
		switch order, challenges, err = currentOrder(ctx, s.Cluster, certificate); {
		case err != nil:
			return err
		case len(challenges) < len(predicted):
			return fmt.Errorf("the Order has %d Challenges, want %d", len(challenges), len(predicted))
		case !solvable:
			return s.HasEvent(order, "Solver")(ctx)
		default:
			return nil
		}
	})
	if diff := cmp.Diff(solutionsOf(challenges), predicted); diff != "" {
		t.Errorf("(-cert-manager +certfence):\n%s", diff)
	}
}

func solutionsOf(challenges []cmacme.Challenge) map[string]solution {
	solutions := map[string]solution{}
	for i := range challenges {
		challenge := &challenges[i]
		found := solution{Solver: &challenge.Spec.Solver}
		if route := certmanager.RouteSolver(found.Solver); route != nil {
			for _, ref := range route.ParentRefs {
				found.Parents = append(found.Parents, certmanager.ParentOf(ref, challenge.Namespace))
			}
			route.ParentRefs = nil
		}
		solutions[certmanager.ChallengeName(challenge)] = found
	}
	return solutions
}
