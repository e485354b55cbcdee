package cluster

import (
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"
)

// strip drops, in place, what certfence never reads, and shares what many
// objects have in common. That is most of an object.
func strip(object client.Object) client.Object {
	managers := object.GetManagedFields()
	stripMetadata(object)
	switch o := object.(type) {
	case *cmapi.Certificate:
		stripCertificate(o, managers)
	case *cmapi.CertificateRequest:
		o.Spec = cmapi.CertificateRequestSpec{IssuerRef: sharedIssuer(o.Spec.IssuerRef)}
		if len(o.Status.Certificate) > 0 {
			o.Labels, o.Annotations, o.Status = nil, nil, cmapi.CertificateRequestStatus{}
		}
	case *cmacme.Order:
		o.Spec.Request, o.Status.Certificate = nil, nil
		if o.Status.State == cmacme.Valid {
			o.Labels, o.Annotations, o.Spec, o.Status = nil, nil, cmacme.OrderSpec{}, cmacme.OrderStatus{State: cmacme.Valid}
		}
	case *gwapi.Gateway:
		o.Spec = gwapi.GatewaySpec{Listeners: o.Spec.Listeners, AllowedListeners: o.Spec.AllowedListeners}
		o.Status = gwapi.GatewayStatus{Addresses: o.Status.Addresses}
		for i := range o.Spec.Listeners {
			stripDefaults(&o.Spec.Listeners[i])
		}
	case *gwapi.ListenerSet:
		o.Status = gwapi.ListenerSetStatus{}
	}
	return object
}

func stripMetadata(object client.Object) {
	object.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	object.SetManagedFields(nil)
	object.SetFinalizers(nil)
	object.SetNamespace(sharedText(object.GetNamespace()))
	object.SetLabels(sharedMap(object.GetLabels(), func(string) bool { return true }))
	object.SetAnnotations(sharedMap(object.GetAnnotations(), annotationMatters))
	owners := object.GetOwnerReferences()
	for i := range owners {
		owners[i].APIVersion, owners[i].Kind = sharedText(owners[i].APIVersion), sharedText(owners[i].Kind)
	}
}

func annotationMatters(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return domain == "cert-manager.io" || domain == "acme.cert-manager.io" || domain == "certfence.io" || key == workv1alpha2.WorkNameAnnotation
}

func stripCertificate(cert *cmapi.Certificate, managers []metav1.ManagedFieldsEntry) {
	cert.ManagedFields = sharedManagers(managers)
	spec, status := cert.Spec, cert.Status
	cert.Spec = cmapi.CertificateSpec{
		CommonName: spec.CommonName, DNSNames: spec.DNSNames, IPAddresses: spec.IPAddresses,
		SecretName: spec.SecretName, IssuerRef: sharedIssuer(spec.IssuerRef),
	}
	cert.Status = cmapi.CertificateStatus{
		Conditions: status.Conditions, Revision: status.Revision,
		NotAfter: status.NotAfter, RenewalTime: status.RenewalTime, LastFailureTime: status.LastFailureTime,
	}
	for i, c := range status.Conditions {
		cert.Status.Conditions[i] = cmapi.CertificateCondition{Type: sharedText(c.Type), Status: sharedText(c.Status), LastTransitionTime: c.LastTransitionTime}
	}
}

// stripDefaults undoes the CRD's defaulting, which the engine does for itself.
func stripDefaults(listener *gwapi.Listener) {
	if routes := listener.AllowedRoutes; routes != nil && len(routes.Kinds) == 0 && routes.Namespaces != nil &&
		ptr.Deref(routes.Namespaces.From, "") == gwapi.NamespacesFromSame {
		listener.AllowedRoutes = nil
	}
	if tls := listener.TLS; tls != nil {
		tls.Options = nil
		unset(&tls.Mode, gwapi.TLSModeTerminate)
		for i := range tls.CertificateRefs {
			unset(&tls.CertificateRefs[i].Group, "")
			unset(&tls.CertificateRefs[i].Kind, "Secret")
		}
	}
}

func unset[T comparable](field **T, byDefault T) {
	if *field != nil && **field == byDefault {
		*field = nil
	}
}
