package lab

import (
	"fmt"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// Meta names an object.
func Meta(namespace, name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: namespace, Name: name}
}

// Namespace returns a Namespace.
func Namespace(name string) *corev1.Namespace {
	return &corev1.Namespace{ObjectMeta: Meta("", name)}
}

// localNamespace returns a Namespace that Karmada does not copy to members.
func localNamespace(name string) *corev1.Namespace {
	namespace := Namespace(name)
	namespace.Labels = map[string]string{policyv1alpha1.NamespaceSkipAutoPropagationLabel: "true"}
	return namespace
}

// Gateway returns a Gateway with these listeners.
func Gateway(namespace, name string, listeners ...gatewayv1.Listener) *gatewayv1.Gateway {
	return &gatewayv1.Gateway{
		ObjectMeta: Meta(namespace, name),
		Spec:       gatewayv1.GatewaySpec{GatewayClassName: "lab", Listeners: listeners},
	}
}

// TenantGateway returns a Gateway with an [HTTPSListener] for each hostname,
// annotated so that cert-manager's shim asks the issuer for their certificates.
func TenantGateway(namespace, name string, issuer cmapi.GenericIssuer, hostnames ...string) *gatewayv1.Gateway {
	gateway := Gateway(namespace, name)
	for _, hostname := range hostnames {
		gateway.Spec.Listeners = append(gateway.Spec.Listeners, HTTPSListener(hostname))
	}
	key := cmapi.IngressIssuerNameAnnotationKey
	if IssuerRef(issuer).Kind == cmapi.ClusterIssuerKind {
		key = cmapi.IngressClusterIssuerNameAnnotationKey
	}
	gateway.Annotations = map[string]string{key: issuer.GetName()}
	return gateway
}

// HTTPListener returns a listener on port 80 for every hostname and namespace.
func HTTPListener() gatewayv1.Listener {
	return gatewayv1.Listener{
		Name: "http", Port: 80, Protocol: gatewayv1.HTTPProtocolType,
		AllowedRoutes: &gatewayv1.AllowedRoutes{Namespaces: &gatewayv1.RouteNamespaces{From: new(gatewayv1.NamespacesFromAll)}},
	}
}

// HTTPSListener returns a listener on port 443. It and its Secret are named [NameFor] the hostname.
func HTTPSListener(hostname string) gatewayv1.Listener {
	name := NameFor(hostname)
	return gatewayv1.Listener{
		Name: gatewayv1.SectionName(name), Port: 443, Protocol: gatewayv1.HTTPSProtocolType,
		Hostname: new(gatewayv1.Hostname(hostname)),
		TLS: &gatewayv1.ListenerTLSConfig{
			CertificateRefs: []gatewayv1.SecretObjectReference{{Name: gatewayv1.ObjectName(name)}},
		},
	}
}

// NameFor returns the name of a hostname's listener, Certificate and Secret,
// such as shop-example-com.
func NameFor(hostname string) string {
	return strings.NewReplacer("*", "wildcard", ".", "-").Replace(hostname)
}

// CertificateFor returns a Certificate with nothing but its name, for reading one that the shim makes.
func CertificateFor(namespace, hostname string) *cmapi.Certificate {
	return &cmapi.Certificate{ObjectMeta: Meta(namespace, NameFor(hostname))}
}

// SecretFor returns a Secret with nothing but its name, for reading a hostname's certificate.
func SecretFor(namespace, hostname string) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: Meta(namespace, NameFor(hostname))}
}

// Certificate returns a Certificate, as a person would write it. It and its
// Secret are named [NameFor] the first hostname.
func Certificate(namespace string, issuer cmapi.GenericIssuer, hostname string, more ...string) *cmapi.Certificate {
	certificate := CertificateFor(namespace, hostname)
	certificate.Spec = cmapi.CertificateSpec{
		DNSNames:   append([]string{hostname}, more...),
		SecretName: certificate.Name,
		IssuerRef:  IssuerRef(issuer),
		PrivateKey: &cmapi.CertificatePrivateKey{Algorithm: cmapi.ECDSAKeyAlgorithm}, // RSA keys are slow to make
	}
	return certificate
}

// IssuerRef refers to an Issuer or ClusterIssuer.
func IssuerRef(issuer cmapi.GenericIssuer) cmmeta.IssuerReference {
	kind := cmapi.IssuerKind
	if _, ok := issuer.(*cmapi.ClusterIssuer); ok {
		kind = cmapi.ClusterIssuerKind
	}
	return cmmeta.IssuerReference{Kind: kind, Name: issuer.GetName()}
}

// SelfSignedIssuer returns a ClusterIssuer that needs no CA.
func SelfSignedIssuer(name string) *cmapi.ClusterIssuer {
	return &cmapi.ClusterIssuer{
		ObjectMeta: Meta("", name),
		Spec:       cmapi.IssuerSpec{IssuerConfig: cmapi.IssuerConfig{SelfSigned: &cmapi.SelfSignedIssuer{}}},
	}
}

// GatewaySolver returns an HTTP-01 solver whose routes name this Gateway, for
// the given hostnames or, with none, for all.
func GatewaySolver(namespace, gateway string, hostnames ...string) cmacme.ACMEChallengeSolver {
	solver := cmacme.ACMEChallengeSolver{HTTP01: &cmacme.ACMEChallengeSolverHTTP01{
		GatewayHTTPRoute: &cmacme.ACMEChallengeSolverHTTP01GatewayHTTPRoute{
			ParentRefs: []gatewayv1.ParentReference{{Namespace: new(gatewayv1.Namespace(namespace)), Name: gatewayv1.ObjectName(gateway)}},
		},
	}}
	if len(hostnames) > 0 {
		solver.Selector = &cmacme.CertificateDNSNameSelector{DNSNames: hostnames}
	}
	return solver
}

// Hostnames returns count names from a format with one %d, such as "shop%d.example.com".
func Hostnames(format string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf(format, i+1)
	}
	return names
}
