package cluster

import (
	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Trim drops, in place, the bulk of an object that neither the server nor a command reads.
func Trim(object client.Object) client.Object {
	managers := object.GetManagedFields()
	for i := range managers {
		managers[i].FieldsV1 = nil
	}
	delete(object.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	switch o := object.(type) {
	case *cmapi.CertificateRequest:
		o.Spec.Request, o.Status.Certificate, o.Status.CA = nil, nil, nil
	case *cmacme.Order:
		o.Spec.Request, o.Status.Certificate = nil, nil
	}
	return object
}
