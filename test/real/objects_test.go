//go:build real && linux

package real

import (
	"cmp"
	"crypto/x509"
	"maps"
	"net"
	"testing"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/test/lab"
)

// sharedSuffix makes the name of the namespace that has a set-up's shared Gateways.
const sharedSuffix = "-edge"

// objects returns the object that asks for the certificate, and all that must exist before it.
func (s *setup) objects(t *testing.T) (owner client.Object, before []client.Object) {
	namespace := lab.Namespace(s.name)
	namespace.Labels = map[string]string{"team": "tenant"}
	before = append([]client.Object{namespace, s.issuer()}, s.secretObjects(t)...)

	for i, g := range s.gateways {
		object := s.gatewayObject(g)
		if g.shared {
			before = append(before, lab.Namespace(object.Namespace))
		}
		if i == 0 && s.owner == gatewayShim {
			owner = object
		} else {
			before = append(before, object)
		}
		for _, l := range g.listeners {
			if l.tls && (l.ownSecret || g.shared) {
				before = append(before, s.tlsSecret(t, object.Namespace, "edge", "*"))
			}
		}
		if g.redirects {
			before = append(before, s.redirectRoute(object))
		}
	}
	if s.owner == ingressShim {
		owner = s.ingressObject()
	} else if s.ingress {
		before = append(before, s.ingressObject())
	}
	if s.owner == handwritten {
		owner = s.certificate(subject, s.issuer())
	}
	owner.SetAnnotations(s.ownerAnnotations())
	return owner, before
}

func (s *setup) ownerAnnotations() map[string]string {
	annotations := map[string]string{}
	if s.owner != handwritten {
		annotations[cmapi.IngressClusterIssuerNameAnnotationKey] = s.name
		annotations[cmapi.PrivateKeyAlgorithmAnnotationKey] = "ECDSA" // RSA keys are slow to make.
	}
	if s.secret == temporary && s.owner == handwritten {
		annotations[cmapi.IssueTemporaryCertificateAnnotation] = "true"
	} else if s.secret == temporary {
		// It is the only way to have a shim ask for one, on a Gateway too.
		annotations[cmacme.IngressEditInPlaceAnnotationKey] = "true"
	}
	maps.Copy(annotations, s.annotations)
	return annotations
}

func (s *setup) certificate(name string, issuer cmapi.GenericIssuer) *cmapi.Certificate {
	certificate := &cmapi.Certificate{ObjectMeta: lab.Meta(s.name, name), Spec: cmapi.CertificateSpec{
		SecretName: subject,
		IssuerRef:  lab.IssuerRef(issuer),
		PrivateKey: &cmapi.CertificatePrivateKey{Algorithm: cmapi.ECDSAKeyAlgorithm},
	}}
	for _, name := range s.names {
		if net.ParseIP(name) != nil {
			certificate.Spec.IPAddresses = append(certificate.Spec.IPAddresses, name)
		} else {
			certificate.Spec.DNSNames = append(certificate.Spec.DNSNames, s.qualify(name))
		}
	}
	if s.editCertificate != nil {
		s.editCertificate(&certificate.Spec)
	}
	return certificate
}

func (s *setup) secretObjects(t *testing.T) []client.Object {
	switch s.secret {
	case foreign:
		return []client.Object{s.tlsSecret(t, s.name, subject, s.names...)}
	case expiring:
		secret := s.tlsSecret(t, s.name, subject, s.names...)
		secret.Annotations = map[string]string{
			cmapi.IssuerNameAnnotationKey: s.name,
			cmapi.IssuerKindAnnotationKey: cmapi.ClusterIssuerKind,
		}
		return []client.Object{secret}
	case taken:
		issuer := &cmapi.Issuer{ObjectMeta: lab.Meta(s.name, "self-signed"), Spec: lab.SelfSignedIssuer("").Spec}
		return []client.Object{issuer, s.certificate("earlier", issuer)}
	default:
		return nil
	}
}

func (s *setup) tlsSecret(t *testing.T, namespace, name string, hostnames ...string) *corev1.Secret {
	var template x509.Certificate
	for _, hostname := range hostnames {
		template.DNSNames = append(template.DNSNames, s.qualify(hostname))
	}
	certPEM, keyPEM := selfSigned(t, &template)
	return &corev1.Secret{
		ObjectMeta: lab.Meta(namespace, name),
		Type:       corev1.SecretTypeTLS,
		Data:       map[string][]byte{corev1.TLSCertKey: certPEM, corev1.TLSPrivateKeyKey: keyPEM},
	}
}

func (s *setup) issuer() *cmapi.ClusterIssuer {
	var solvers []cmacme.ACMEChallengeSolver
	for _, solver := range s.solvers {
		solvers = append(solvers, s.solverSpec(solver))
	}
	return &cmapi.ClusterIssuer{ObjectMeta: lab.Meta("", s.name), Spec: issuerSpec(s.directory, solvers)}
}

func (s *setup) solverSpec(solver solver) cmacme.ACMEChallengeSolver {
	var spec cmacme.ACMEChallengeSolver
	if solver.only != "" {
		spec.Selector = &cmacme.CertificateDNSNameSelector{DNSNames: []string{s.qualify(solver.only)}}
	}
	switch {
	case solver.dns01 != nil:
		provider := &cmacme.ACMEIssuerDNS01ProviderRFC2136{
			Nameserver:  cmp.Or(solver.dns01.server, zoneServer) + ":53",
			TSIGKeyName: tsigName, TSIGAlgorithm: "HMACSHA256",
		}
		provider.TSIGSecret.Name, provider.TSIGSecret.Key = cmp.Or(solver.dns01.key, "tsig"), "key"
		spec.DNS01 = &cmacme.ACMEChallengeSolverDNS01{RFC2136: provider}
		if solver.dns01.follow {
			spec.DNS01.CNAMEStrategy = cmacme.FollowStrategy
		}
	case solver.ingress != nil:
		spec.HTTP01 = &cmacme.ACMEChallengeSolverHTTP01{Ingress: solver.ingress}
	default:
		route := &cmacme.ACMEChallengeSolverHTTP01GatewayHTTPRoute{}
		for _, p := range solver.parents {
			ref := gatewayv1.ParentReference{
				Name: gatewayv1.ObjectName(cmp.Or(p.name, "gw")), SectionName: optional(p.section), Port: optional(p.port),
			}
			if p.shared {
				ref.Namespace = new(gatewayv1.Namespace(s.name + sharedSuffix))
			}
			route.ParentRefs = append(route.ParentRefs, ref)
		}
		spec.HTTP01 = &cmacme.ACMEChallengeSolverHTTP01{GatewayHTTPRoute: route}
	}
	return spec
}

func (s *setup) gatewayObject(g gateway) *gatewayv1.Gateway {
	object := lab.Gateway(s.name, cmp.Or(g.name, "gw"))
	object.Spec.GatewayClassName = gatewayv1.ObjectName(cmp.Or(g.class, plain))
	if g.shared {
		object.Namespace += sharedSuffix
	}
	for _, l := range g.listeners {
		l.ownSecret = l.ownSecret || g.shared
		object.Spec.Listeners = append(object.Spec.Listeners, s.listenerSpec(l))
	}
	return object
}

func (s *setup) listenerSpec(l listener) gatewayv1.Listener {
	spec := gatewayv1.Listener{Name: "http", Port: 80, Protocol: gatewayv1.HTTPProtocolType}
	if l.tls {
		secret := gatewayv1.SecretObjectReference{Name: subject}
		if l.ownSecret {
			secret.Name = "edge"
		}
		spec = gatewayv1.Listener{Name: "https", Port: 443, Protocol: gatewayv1.HTTPSProtocolType}
		spec.TLS = &gatewayv1.ListenerTLSConfig{CertificateRefs: []gatewayv1.SecretObjectReference{secret}}
	}
	spec.Name, spec.Port = cmp.Or(gatewayv1.SectionName(l.name), spec.Name), cmp.Or(l.port, spec.Port)
	if l.hostname != "" {
		spec.Hostname = new(gatewayv1.Hostname(s.qualify(l.hostname)))
	}
	spec.AllowedRoutes = &gatewayv1.AllowedRoutes{Namespaces: &gatewayv1.RouteNamespaces{From: optional(l.from)}}
	if l.from == gatewayv1.NamespacesFromSelector {
		spec.AllowedRoutes.Namespaces.Selector = &metav1.LabelSelector{MatchLabels: map[string]string{"team": l.team}}
	}
	if l.kind != "" {
		spec.AllowedRoutes.Kinds = []gatewayv1.RouteGroupKind{{Kind: l.kind}}
	}
	return spec
}

func (s *setup) redirectRoute(g *gatewayv1.Gateway) *gatewayv1.HTTPRoute {
	route := &gatewayv1.HTTPRoute{ObjectMeta: lab.Meta(g.Namespace, g.Name+"-to-https")}
	route.Spec.ParentRefs = []gatewayv1.ParentReference{{Name: gatewayv1.ObjectName(g.Name), SectionName: optional[gatewayv1.SectionName]("http")}}
	for _, name := range s.names {
		route.Spec.Hostnames = append(route.Spec.Hostnames, gatewayv1.Hostname(s.qualify(name)))
	}
	route.Spec.Rules = []gatewayv1.HTTPRouteRule{{Filters: []gatewayv1.HTTPRouteFilter{{
		Type:            gatewayv1.HTTPRouteFilterRequestRedirect,
		RequestRedirect: &gatewayv1.HTTPRequestRedirectFilter{Scheme: new("https"), Port: new(gatewayv1.PortNumber(443))},
	}}}}
	return route
}

func (s *setup) ingressObject() *networkingv1.Ingress {
	ingress := &networkingv1.Ingress{ObjectMeta: lab.Meta(s.name, "app")}
	ingress.Spec.IngressClassName = new(servedIngressClass)
	backend := &networkingv1.IngressServiceBackend{Name: "app", Port: networkingv1.ServiceBackendPort{Number: 80}}
	block := networkingv1.IngressTLS{SecretName: subject}
	for _, name := range s.names {
		rule := networkingv1.IngressRule{Host: s.qualify(name)}
		rule.HTTP = &networkingv1.HTTPIngressRuleValue{Paths: []networkingv1.HTTPIngressPath{{
			Path: "/", PathType: new(networkingv1.PathTypePrefix), Backend: networkingv1.IngressBackend{Service: backend},
		}}}
		ingress.Spec.Rules, block.Hosts = append(ingress.Spec.Rules, rule), append(block.Hosts, rule.Host)
	}
	ingress.Spec.TLS = []networkingv1.IngressTLS{block}
	if s.editIngress != nil {
		s.editIngress(&ingress.Spec)
	}
	return ingress
}

// optional returns nil for the zero value.
func optional[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}
