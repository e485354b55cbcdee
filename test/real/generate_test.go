//go:build real && linux

package real

import (
	"fmt"
	"math/rand/v2"
	"slices"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// generate returns the set-up with this number. It depends on nothing but that and the seed.
//
// A false block can show only in a set-up that issues, so each choice leans
// towards what works: a value that is listed twice is twice as likely.
func generate(seed uint64, number int) setup {
	r := rand.New(rand.NewPCG(seed, uint64(number)))
	s := setup{
		name:   fmt.Sprintf("seed%d-%d", seed, number),
		names:  pick(r, []string{"www"}, []string{"www"}, []string{"www"}, []string{"a.www"}, []string{"www", "@"}),
		secret: pick(r, noSecret, noSecret, foreign, expiring, temporary),
	}
	pick(r, varyGateways, varyGateways, varyGateways, varyGateways, varyIngress, varyDNS01)(r, &s)
	return s
}

func pick[T any](r *rand.Rand, values ...T) T { return values[r.IntN(len(values))] }

func oneIn(r *rand.Rand, n int) bool { return r.IntN(n) == 0 }

func varyGateways(r *rand.Rand, s *setup) {
	c := pick(r, plain, redirecting)
	s.owner = pick(r, handwritten, handwritten, gatewayShim, gatewayShim, ingressShim)
	first := gateway{class: c, shared: s.owner != gatewayShim && oneIn(r, 3), redirects: oneIn(r, 3)}
	if s.owner == gatewayShim {
		s.names = s.names[:1]
		first.listeners = []listener{{name: "site", tls: true, hostname: s.names[0]}}
	}
	s.gateways = []gateway{addListeners(r, first)}
	if oneIn(r, 3) {
		second := gateway{name: "second", class: c, shared: oneIn(r, 2), redirects: oneIn(r, 2)}
		s.gateways = append(s.gateways, addListeners(r, second))
	}

	var parents []parent
	for _, g := range s.gateways {
		if len(parents) == 0 || oneIn(r, 2) {
			parents = append(parents, randomParent(r, g))
		}
	}
	s.solvers = through(parents...)
	varyAddresses(r, s, c.address())
}

func addListeners(r *rand.Rand, g gateway) gateway {
	both, httpOnly, httpsOnly := []bool{false, true}, []bool{false}, []bool{true}
	protocols := pick(r, both, both, httpOnly)
	if g.class == redirecting {
		protocols = pick(r, both, httpsOnly)
	}
	for _, tls := range protocols {
		l := listener{
			tls:       tls,
			hostname:  pick(r, "", "", "", "", "*", "*", "www", "other"),
			ownSecret: oneIn(r, 2),
			from:      pick(r, "", gatewayv1.NamespacesFromAll, gatewayv1.NamespacesFromAll, gatewayv1.NamespacesFromSelector),
			team:      pick(r, "tenant", "tenant", "tenant", "other"),
		}
		if oneIn(r, 8) {
			l.kind = pick[gatewayv1.Kind](r, "HTTPRoute", "GRPCRoute")
		}
		if oneIn(r, 20) {
			l.port = 8080
		}
		// The API server refuses two listeners that differ in neither protocol nor hostname.
		if !slices.ContainsFunc(g.listeners, func(o listener) bool { return o.tls == l.tls && o.hostname == l.hostname }) {
			g.listeners = append(g.listeners, l)
		}
	}
	return g
}

func randomParent(r *rand.Rand, g gateway) parent {
	p := parent{name: g.name, shared: g.shared}
	switch r.IntN(16) {
	case 0:
		p.name = "gone" + g.name
	case 1:
		p.shared = !p.shared
	case 2, 3:
		p.section = pick[gatewayv1.SectionName](r, "http", "https")
	case 4, 5:
		p.port = pick[gatewayv1.PortNumber](r, 80, 443)
	}
	return p
}

func varyIngress(r *rand.Rand, s *setup) {
	s.owner = pick(r, handwritten, ingressShim, ingressShim)
	s.ingress = oneIn(r, 2)
	class := pick(r, servedIngressClass, servedIngressClass, unservedIngressClass, "gone")
	s.solvers = viaIngress(pick(r,
		ingressSolver{}, ingressSolver{IngressClassName: &class}, ingressSolver{Class: &class}, ingressSolver{Name: "app"}))

	overrides := []string{cmapi.IngressACMEIssuerHTTP01IngressClassAnnotationKey}
	if s.owner == handwritten {
		overrides = []string{
			cmacme.ACMECertificateHTTP01IngressClassOverride, cmacme.ACMECertificateHTTP01IngressClassNameOverride,
		}
	}
	s.annotations = map[string]string{}
	for _, key := range overrides {
		if oneIn(r, 4) {
			s.annotations[key] = servedIngressClass
		}
	}
	varyAddresses(r, s, plainAddress)
}

// varyAddresses leaves most set-ups' DNS plain.
func varyAddresses(r *rand.Rand, s *setup, edge string) {
	s.zone = pick(r, signedZone, signedZone, unsignedZone)
	if !oneIn(r, 4) {
		return
	}
	if oneIn(r, 6) {
		s.zone = pick(r, expiredZone, wrongKeyZone, lameZone)
	}
	atEdge := "@ A " + edge
	s.records = pick(r,
		[]string{atEdge, "* CNAME @"},
		[]string{atEdge, "* CNAME lb", "lb CNAME @"},
		[]string{atEdge, "* A " + edge, "* A " + closedAddress},
		[]string{atEdge, "* A " + cdnAddress},
		[]string{atEdge, "* A " + edge, "_acme-challenge.www TXT stale"}, // It hides the wildcard from www.
		[]string{atEdge, "* A " + strangerAddress},
		[]string{atEdge},
	)
}

func varyDNS01(r *rand.Rand, s *setup) {
	s.owner = pick(r, handwritten, ingressShim)
	s.zone = pick(r, dynamicZone, dynamicZone, dynamicZone, dynamicZone, signedZone, expiredZone)
	s.names = pick(r, []string{"www"}, []string{"*.www"})
	s.solvers = viaDNS(dns01{follow: oneIn(r, 2)})
	s.records = pick(r,
		[]string{},
		[]string{"www A " + strangerAddress, "_acme-challenge.www TXT stale"},
		[]string{"www CNAME gone"},
		[]string{"* CNAME " + aliasTarget(s.name)},
		[]string{"_acme-challenge.www CNAME " + aliasTarget(s.name)},
		[]string{"_acme-challenge.www CNAME a", "a CNAME " + aliasTarget(s.name)},
		[]string{"_acme-challenge.www CNAME a", "a CNAME _acme-challenge.www"},
	)
}
