//go:build real && linux

package real

import (
	"slices"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	networkingv1 "k8s.io/api/networking/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/finding"
)

// table returns the set-ups that were picked for being awkward.
func table() []setup {
	return slices.Concat(dns01s, attachments, redirects, deliberate, addresses, ingresses, requests)
}

// attachments vary how the solver's route meets a Gateway.
var attachments = []setup{
	{name: "plain", want: issues, gateways: gatewayWith(httpListener)},
	{name: "shim", want: issues, owner: gatewayShim, gateways: gatewayWith(httpsListener, httpListener)},
	{
		name: "section-and-port", want: issues,
		gateways: gatewayWith(httpListener), solvers: through(parent{section: "http", port: 80}),
	},
	{
		name: "wrong-section", want: fails(finding.NoMatchingParent),
		gateways: gatewayWith(httpListener), solvers: through(parent{section: "web"}),
	},
	{
		name: "wrong-port", want: fails(finding.NoMatchingParent),
		gateways: gatewayWith(httpListener), solvers: through(parent{port: 8080}),
	},
	{
		name: "section-of-another-parent", want: issues, solvers: through(parent{section: "web"}, parent{name: "second"}),
		gateways: []gateway{
			{listeners: []listener{httpListener}},
			{name: "second", listeners: []listener{{hostname: "other"}}},
		},
	},
	{
		name: "section-of-the-owner", want: issues, needsCurrent: true, owner: gatewayShim,
		solvers:  through(parent{name: "second", section: "web"}),
		gateways: []gateway{{listeners: []listener{httpsListener}}, {name: "second", listeners: []listener{httpListener}}},
	},
	{name: "no-gateway", want: fails(finding.GatewayNotFound)},
	{
		name: "one-parent-of-two", want: issues,
		gateways: gatewayWith(httpListener), solvers: through(parent{name: "gone"}, parent{}),
	},
	{
		name: "owner-fallback", want: issues, needsCurrent: true, owner: gatewayShim,
		gateways: gatewayWith(httpsListener, httpListener), solvers: through(parent{name: "gone"}),
	},
	{
		name: "no-parents", want: issues, needsCurrent: true, owner: gatewayShim,
		gateways: gatewayWith(httpsListener, httpListener), solvers: through(),
	},
	{
		name: "deep-wildcard-listener", want: issues, names: []string{"a.b"},
		gateways: gatewayWith(listener{hostname: "*"}),
	},
	{
		name: "apex-and-wildcard-listener", want: fails(finding.NoMatchingListenerHostname), names: []string{"@"},
		gateways: gatewayWith(listener{hostname: "*"}),
	},
	{
		name: "shared-by-selector", want: issues, solvers: through(parent{shared: true}),
		gateways: []gateway{{shared: true, listeners: []listener{{from: gatewayv1.NamespacesFromSelector, team: "tenant"}}}},
	},
	{
		name: "shared-with-nobody", want: fails(finding.NotAllowedByListeners), solvers: through(parent{shared: true}),
		gateways: []gateway{{shared: true, listeners: []listener{httpListener}}},
	},
	{name: "grpc-only", want: fails(finding.NotAllowedByListeners), gateways: gatewayWith(listener{kind: "GRPCRoute"})},
	{
		name: "ip-address", want: issues, needsCurrent: true, names: []string{balancerAddress},
		gateways: gatewayWith(httpListener),
	},
	{
		name: "ip-address-and-hostname", want: fails(finding.NoMatchingListenerHostname), names: []string{balancerAddress2},
		gateways: gatewayWith(listener{hostname: "www"}),
	},
	{
		name: "unserved-class", want: sticks(finding.GatewayNotReady),
		gateways: []gateway{{class: unserved, listeners: []listener{httpListener}}},
	},
	{name: "unmapped-port", want: sticks(finding.RouteNotAccepted), gateways: gatewayWith(listener{port: 8080})},
	{
		name: "gateway-at-other-address", want: sticks(finding.SolverAddressDiffers),
		gateways: gatewayWith(httpListener), records: []string{"www A " + redirectingAddress},
	},
}

// redirects reach the solver over HTTPS, or try to.
var redirects = []setup{
	{name: "https-no-secret", want: fails(finding.NoHTTPListener), gateways: redirectingGateway(httpsListener)},
	{name: "https-foreign-secret", want: issues, secret: foreign, gateways: redirectingGateway(httpsListener)},
	{name: "https-temporary", want: issues, secret: temporary, gateways: redirectingGateway(httpsListener)},
	{
		name: "https-renewal", want: issues, owner: gatewayShim, secret: expiring,
		gateways: redirectingGateway(httpsListener),
	},
	{
		name: "https-shim-temporary", want: issues, owner: gatewayShim, secret: temporary,
		gateways: redirectingGateway(httpsListener),
	},
	{
		name: "https-owner-fallback", want: issues, needsCurrent: true, owner: gatewayShim, secret: expiring,
		gateways: redirectingGateway(httpsListener), solvers: through(parent{name: "gone"}),
	},
	{
		name: "https-other-secret", want: issues,
		gateways: redirectingGateway(listener{tls: true, hostname: "*", ownSecret: true}),
	},
	{
		name: "other-gateway-redirects", want: issues, secret: foreign,
		gateways: []gateway{
			{listeners: []listener{httpsListener}},
			{name: "front", listeners: []listener{httpListener}, redirects: true},
		},
	},
	{
		name: "route-redirects", want: issues, owner: gatewayShim,
		gateways: []gateway{{listeners: []listener{httpsListener, httpListener}, redirects: true}},
	},
	{
		name: "redirect-to-closed-port", want: sticks(finding.RedirectedToHTTPS),
		gateways: redirectingGateway(httpListener), records: []string{"www A " + httpOnlyAddress},
	},
	{
		name: "redirect-pinned-to-http", want: sticksSomehow, secret: foreign,
		gateways: redirectingGateway(httpsListener, httpListener), solvers: through(parent{section: "http"}),
	},
	{
		name: "nothing-redirects", want: sticks(finding.HTTPSOnly), secret: foreign,
		gateways: gatewayWith(httpsListener),
	},
}

// controlPlaneSetup is the set-up whose issuer is among the policy's controlPlaneIssuers.
const controlPlaneSetup = "control-plane-issuer"

// deliberate set-ups would issue, and must not.
var deliberate = []setup{
	{
		name: controlPlaneSetup, want: blockedOnPurpose(finding.IssuedByControlPlane), owner: gatewayShim,
		gateways: gatewayWith(httpsListener, httpListener),
	},
	{
		name: "propagated-owner", want: blockedOnPurpose(finding.GatewayNotFound), needsCurrent: true,
		owner: gatewayShim, annotations: map[string]string{"work.karmada.io/name": "gw-687f7fb96f"},
		gateways: gatewayWith(httpsListener, httpListener), solvers: through(parent{name: "gone"}),
	},
}

// addresses vary DNS before a Gateway that works.
var addresses = []setup{
	named("alias-chain", issues, signedZone, "www CNAME a", "a CNAME b", "b A "+plainAddress),
	named("unsigned-zone", issues, unsignedZone),
	named("behind-cdn", issues, signedZone, "www A "+cdnAddress),
	named("two-addresses", issues, signedZone, "www A "+plainAddress, "www A "+balancerAddress),
	named("moved", fails(finding.PointsElsewhere), signedZone, "www A "+strangerAddress),
	named("no-such-name", fails(finding.NoSuchName), signedZone, "other A "+plainAddress),
	named("no-address", fails(finding.NoAddress), signedZone, "www TXT parked"),
	named("dangling-alias", fails(finding.DanglingCNAME), signedZone, "www CNAME gone"),
	named("alias-loop", fails(finding.CNAMELoop), signedZone, "www CNAME a", "a CNAME www"),
	named("private-address", fails(finding.ReservedAddress), signedZone, "www A 172.16.0.1"),
	named("expired-signatures", fails(finding.DNSSECBogus), expiredZone),
	named("wrong-key", fails(finding.DNSSECBogus), wrongKeyZone),
	named("lame-delegation", sticksSomehow, lameZone),
	named("stale-ipv6", sticks(finding.IssuanceFailed), signedZone, "www A "+plainAddress, "www AAAA 2001:db8::1"),
	named("firewall-blocks-ca", sticks(finding.IssuanceFailed), signedZone, "www A "+firewallAddress),
	{
		name: "self-check-refused", want: sticks(finding.SelfCheckBlocked),
		gateways: redirectingGateway(httpListener), records: []string{"www A " + closedAddress},
	},
}

func named(name string, want expectation, z zone, records ...string) setup {
	return setup{name: name, want: want, zone: z, records: records, gateways: gatewayWith(httpListener)}
}

type ingressSolver = cmacme.ACMEChallengeSolverHTTP01Ingress

var ingresses = []setup{
	{name: "ingress-shim", want: issues, owner: ingressShim, solvers: viaIngress(servedClass)},
	{name: "ingress-no-class", want: issues, solvers: viaIngress(ingressSolver{})},
	{name: "ingress-class-annotation", want: issues, solvers: viaIngress(ingressSolver{Class: new(servedIngressClass)})},
	{name: "ingress-by-name", want: issues, ingress: true, solvers: viaIngress(ingressSolver{Name: "app"})},
	{name: "ingress-missing", want: fails(finding.IngressNotFound), solvers: viaIngress(ingressSolver{Name: "app"})},
	{
		name: "ingress-edited-in-place", want: issues, owner: ingressShim, secret: temporary,
		solvers: viaIngress(ingressSolver{Name: "gone"}),
	},
	{
		name: "ingress-class-overridden", want: issues, owner: ingressShim,
		annotations: map[string]string{cmapi.IngressACMEIssuerHTTP01IngressClassAnnotationKey: servedIngressClass},
		solvers:     viaIngress(ingressSolver{Name: "gone"}),
	},
	{
		name: "ingress-two-overrides", want: fails(finding.ConflictingOverrides), owner: ingressShim, secret: temporary,
		annotations: map[string]string{cmapi.IngressACMEIssuerHTTP01IngressClassAnnotationKey: servedIngressClass},
		solvers:     viaIngress(servedClass),
	},
	{
		name: "ingress-only-for-shim", want: issues, owner: ingressShim, gateways: gatewayWith(httpListener),
		editIngress: func(spec *networkingv1.IngressSpec) { spec.IngressClassName = new(unservedIngressClass) },
	},
	{
		name: "ingress-class-missing", want: sticks(finding.IngressNotServed),
		solvers: viaIngress(ingressSolver{IngressClassName: new("gone")}),
	},
	{
		name: "ingress-class-unserved", want: sticks(finding.IngressNotServed),
		solvers: viaIngress(ingressSolver{IngressClassName: new(unservedIngressClass)}),
	},
	{
		name: "solver-unschedulable", want: sticks(finding.SolverNotRunning),
		solvers: viaIngress(ingressSolver{PodTemplate: &cmacme.ACMEChallengeSolverHTTP01IngressPodTemplate{
			Spec: cmacme.ACMEChallengeSolverHTTP01IngressPodSpec{NodeSelector: map[string]string{"pool": "gone"}},
		}}),
	},
	{
		name: "solver-pod-refused", want: sticks(finding.ChallengeNotPresented),
		solvers: viaIngress(ingressSolver{PodTemplate: &cmacme.ACMEChallengeSolverHTTP01IngressPodTemplate{
			Spec: cmacme.ACMEChallengeSolverHTTP01IngressPodSpec{PriorityClassName: "gone"},
		}}),
	},
}

// aliasTarget is a name that the solver can write, outside the set-up's own zone.
func aliasTarget(name string) string { return name + "." + string(aliasZone) + "." }

var dns01s = []setup{
	// It comes first, so that its hold does not depend on how busy the machine is.
	{
		name: "dns-alias-corrected", want: blockedOnPurpose(finding.CNAMELoop), zone: dynamicZone,
		solvers:    viaDNS(dns01{follow: true}),
		records:    []string{"_acme-challenge.www CNAME a", "a CNAME _acme-challenge.www"},
		correction: "_acme-challenge.www CNAME " + aliasTarget("corrected"),
	},
	{name: "dns-no-records", want: issues, zone: dynamicZone, records: []string{}, solvers: viaDNS(dns01{})},
	{name: "dns-wildcard-and-apex", want: issues, zone: dynamicZone, names: []string{"*", "@"}, solvers: viaDNS(dns01{})},
	{
		name: "dns-alias-followed", want: issues, solvers: viaDNS(dns01{follow: true}),
		records: []string{"_acme-challenge.www CNAME " + aliasTarget("followed")},
	},
	{
		name: "dns-alias-ignored", want: sticks(finding.ChallengeAliasIgnored), zone: dynamicZone, solvers: viaDNS(dns01{}),
		records: []string{"_acme-challenge.www CNAME " + aliasTarget("ignored")},
	},
	{
		name: "dns-wildcard-alias", want: issues, zone: dynamicZone, solvers: viaDNS(dns01{}),
		records: []string{"* CNAME @", "@ A " + strangerAddress},
	},
	{
		name: "dns-alias-loop", want: fails(finding.CNAMELoop), zone: dynamicZone, solvers: viaDNS(dns01{follow: true}),
		records: []string{"_acme-challenge.www CNAME a", "a CNAME _acme-challenge.www"},
	},
	{
		name: "dns-address-loop", want: sticks(finding.ChallengeNotPresented), zone: dynamicZone, solvers: viaDNS(dns01{}),
		records: []string{"www CNAME a", "a CNAME www"},
	},
	{
		name: "dns-wrong-key", want: sticks(finding.ChallengeNotPresented), zone: dynamicZone,
		solvers: viaDNS(dns01{key: "wrong-tsig"}),
	},
	{name: "dns-zone-read-only", want: sticks(finding.ChallengeNotPresented), solvers: viaDNS(dns01{})},
	{
		name: "dns-hidden-primary", want: sticks(finding.RecordNotPublic), zone: dynamicZone,
		solvers: viaDNS(dns01{server: hiddenPrimary}),
	},
	{
		name: "dns-for-wildcard-only", want: issues, zone: dynamicZone, names: []string{"*.www", "@"},
		solvers: []solver{{only: "*.www", dns01: &dns01{}}, {ingress: &servedClass}},
	},
}

// requests go wrong before any Challenge.
var requests = []setup{
	{
		name: "wildcard-over-http", want: fails(finding.WildcardNeedsDNS01), names: []string{"*"},
		solvers: viaIngress(servedClass),
	},
	{name: "no-solver", want: fails(finding.NoSolver), solvers: []solver{{only: "other", ingress: &servedClass}}},
	{
		name: "common-name-apart", want: fails(finding.InvalidRequest), solvers: viaIngress(servedClass),
		editCertificate: func(spec *cmapi.CertificateSpec) { spec.CommonName = "other" + spec.DNSNames[0] },
	},
	{
		name: "common-name-alone", want: fails(finding.InvalidRequest), solvers: viaIngress(servedClass),
		editCertificate: func(spec *cmapi.CertificateSpec) { spec.CommonName, spec.DNSNames = spec.DNSNames[0], nil },
	},
	{name: "secret-taken", want: fails(finding.SecretTaken), secret: taken, solvers: viaIngress(servedClass)},
	{
		name: "two-issuers", want: fails(finding.ShimRefuses), owner: gatewayShim,
		annotations: map[string]string{cmapi.IngressIssuerNameAnnotationKey: "other"},
		gateways:    gatewayWith(httpsListener, httpListener),
	},
	{
		name: "bad-duration", want: fails(finding.ShimRefuses), owner: ingressShim, solvers: viaIngress(servedClass),
		annotations: map[string]string{cmapi.DurationAnnotationKey: "90d"},
	},
	{
		name: "secret-named-twice", want: fails(finding.ShimRefuses), owner: ingressShim, solvers: viaIngress(servedClass),
		editIngress: func(spec *networkingv1.IngressSpec) { spec.TLS = append(spec.TLS, spec.TLS[0]) },
	},
	{
		name: "tls-without-hosts", want: fails(finding.ShimRefuses), owner: ingressShim, solvers: viaIngress(servedClass),
		editIngress: func(spec *networkingv1.IngressSpec) { spec.TLS[0].Hosts = nil },
	},
	{
		name: "rate-limited", want: sticks(finding.RateLimited), directory: limitingDirectory,
		solvers: viaIngress(servedClass),
	},
	{
		name: "rate-limited-renewal", want: sticks(finding.RateLimited), directory: limitingDirectory, secret: expiring,
		solvers: viaIngress(servedClass),
	},
}
