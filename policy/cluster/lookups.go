package cluster

import (
	"maps"
	"slices"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
)

// Issuer returns an Issuer or a ClusterIssuer, or nil.
func (v *View) Issuer(id policy.IssuerID) cmapi.GenericIssuer {
	if kind := Kind(id.Kind); id.Group == "" && (kind == Issuer || kind == ClusterIssuer) {
		return get[cmapi.GenericIssuer](v, kind, id.Namespace, id.Name)
	}
	return nil
}

// Gateway returns a Gateway, or nil.
func (v *View) Gateway(namespace, name string) *gwapi.Gateway {
	return get[*gwapi.Gateway](v, Gateway, namespace, name)
}

// ListenerSet returns a ListenerSet, or nil.
func (v *View) ListenerSet(namespace, name string) *gwapi.ListenerSet {
	return get[*gwapi.ListenerSet](v, ListenerSet, namespace, name)
}

// Ingress returns an Ingress, or nil. known is false if Ingresses cannot be read.
func (v *View) Ingress(namespace, name string) (ingress *networkingv1.Ingress, known bool) {
	r := v.read(Key{Ingress, namespace, name})
	ingress, _ = r.object.(*networkingv1.Ingress)
	return ingress, !r.hidden
}

// IngressClasses returns those that can be read, sorted by name.
func (v *View) IngressClasses() []*networkingv1.IngressClass {
	return List[*networkingv1.IngressClass](v, "")
}

// GatewayNames returns the first few names in order, and how many there are in all.
func (v *View) GatewayNames(namespace string) (first []string, total int) {
	return v.store.names(Gateway, namespace)
}

// NamespaceLabels includes the label that the API server gives every namespace.
func (v *View) NamespaceLabels(name string) map[string]string {
	labels := map[string]string{}
	if namespace := get[*corev1.Namespace](v, Namespace, "", name); namespace != nil {
		maps.Copy(labels, namespace.Labels)
	}
	labels[corev1.LabelMetadataName] = name
	return labels
}

// Secret returns a Secret's metadata, or nil. known is false if certfence may not read the Secret.
func (v *View) Secret(namespace, name string) (secret metav1.Object, known bool) {
	r := v.read(Key{Secret, namespace, name})
	return r.object, !r.hidden
}

// TLSSecret returns a Secret with its metadata, its type, and the certificates in tls.crt and ca.crt, or nil.
// known is false if the Secret could not be read, or only its metadata is.
func (v *View) TLSSecret(namespace, name string) (secret *corev1.Secret, known bool) {
	if v.metadataOnly {
		return nil, false
	}
	r := v.read(Key{Secret, namespace, name})
	secret, _ = r.object.(*corev1.Secret)
	return secret, !r.hidden && (secret != nil || v.err == nil)
}

// CertificatesOfSecret returns the stored Certificates that write a Secret, and any that is named after it.
// Of very many, it returns those that may hold it.
func (v *View) CertificatesOfSecret(namespace, name string) []*cmapi.Certificate {
	v.noteInput(Key{Certificate, namespace, name})
	certs, all := v.store.certificatesOfSecret(namespace, name)
	if all {
		return certs
	}
	if secret, _ := v.Secret(namespace, name); secret != nil {
		named, _ := v.store.Get(Key{Certificate, namespace, secret.GetAnnotations()[cmapi.CertificateNameKey]}).(*cmapi.Certificate)
		if named != nil && named.Spec.SecretName == name && !slices.Contains(certs, named) {
			certs = append(certs, named)
		}
	}
	return certs
}

// CertificateOfRequest follows controller owners, and returns nil where the chain is broken.
func (v *View) CertificateOfRequest(request *cmapi.CertificateRequest) *cmapi.Certificate {
	return Controller[*cmapi.Certificate](v, request)
}

// CertificateOfOrder returns the Certificate as the Order asks for it, or nil where it cannot be traced.
func (v *View) CertificateOfOrder(order *cmacme.Order) *cmapi.Certificate {
	var cert *cmapi.Certificate
	if request := Controller[*cmapi.CertificateRequest](v, order); request != nil {
		cert = v.CertificateOfRequest(request)
	} else if ref := metav1.GetControllerOfNoCopy(order); ref != nil && ref.Kind == string(CertificateRequest) {
		cert = v.certificateOfReplacedRequest(order)
	}
	if cert == nil {
		return nil
	}
	return certmanager.AsOrdered(cert, order)
}

// certificateOfReplacedRequest is for an Order whose request is gone. cert-manager can place one for
// a request that it has just replaced, and that would reach the CA before the garbage collector acts.
func (v *View) certificateOfReplacedRequest(order *cmacme.Order) *cmapi.Certificate {
	cert := get[*cmapi.Certificate](v, Certificate, order.Namespace, order.Annotations[cmapi.CertificateNameKey])
	if cert == nil || certmanager.Condition(cert, cmapi.CertificateConditionIssuing) == nil {
		return nil
	}
	return cert
}

// CertificateOfChallenge returns the Certificate as the Challenge's Order asks for it, or nil where the chain is broken.
func (v *View) CertificateOfChallenge(challenge *cmacme.Challenge) *cmapi.Certificate {
	if order := Controller[*cmacme.Order](v, challenge); order != nil {
		return v.CertificateOfOrder(order)
	}
	return nil
}
