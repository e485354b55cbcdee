package cluster

import (
	"strings"
	"unique"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"
)

// strip drops, in place, what certfence never reads. That is most of an object.
func strip(object client.Object) client.Object {
	object.GetObjectKind().SetGroupVersionKind(schema.GroupVersionKind{})
	managers := object.GetManagedFields()
	object.SetManagedFields(nil)
	object.SetFinalizers(nil)
	object.SetLabels(compact(object.GetLabels(), func(string) bool { return true }))
	object.SetAnnotations(compact(object.GetAnnotations(), annotationMatters))

	switch o := object.(type) {
	case *cmapi.Certificate:
		stripCertificate(o, managers)
	case *cmapi.CertificateRequest:
		o.Spec = cmapi.CertificateRequestSpec{IssuerRef: o.Spec.IssuerRef}
		if len(o.Status.Certificate) > 0 {
			o.Labels, o.Annotations, o.Status = nil, nil, cmapi.CertificateRequestStatus{}
		}
	case *cmacme.Order:
		o.Spec.Request, o.Status.Certificate = nil, nil
		if o.Status.State == cmacme.Valid {
			o.Labels, o.Annotations, o.Status = nil, nil, cmacme.OrderStatus{State: cmacme.Valid}
		}
	case *gwapi.Gateway:
		o.Spec = gwapi.GatewaySpec{Listeners: o.Spec.Listeners, AllowedListeners: o.Spec.AllowedListeners}
		o.Status = gwapi.GatewayStatus{Addresses: o.Status.Addresses}
	case *gwapi.ListenerSet:
		o.Status = gwapi.ListenerSetStatus{}
	}
	return object
}

func stripCertificate(cert *cmapi.Certificate, managers []metav1.ManagedFieldsEntry) {
	cert.ManagedFields = make([]metav1.ManagedFieldsEntry, len(managers))
	for i, entry := range managers {
		cert.ManagedFields[i].Manager = intern(entry.Manager)
	}
	spec := cert.Spec
	cert.Spec = cmapi.CertificateSpec{
		CommonName: spec.CommonName, DNSNames: spec.DNSNames, IPAddresses: spec.IPAddresses,
		SecretName: spec.SecretName, IssuerRef: spec.IssuerRef,
	}
	for i := range cert.Status.Conditions {
		cert.Status.Conditions[i].Message = ""
	}
}

func annotationMatters(key string) bool {
	domain, _, _ := strings.Cut(key, "/")
	return domain == "cert-manager.io" || domain == "acme.cert-manager.io" || domain == "certfence.io" || key == workv1alpha2.WorkNameAnnotation
}

// compact copies the wanted entries, with keys that all objects share.
func compact(entries map[string]string, wanted func(key string) bool) (kept map[string]string) {
	for key, value := range entries {
		if wanted(key) {
			if kept == nil {
				kept = map[string]string{}
			}
			kept[intern(key)] = value
		}
	}
	return kept
}

func intern(text string) string { return unique.Make(text).Value() }
