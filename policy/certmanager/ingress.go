package certmanager

import (
	"cmp"

	networkingv1 "k8s.io/api/networking/v1"
	networkingv1beta1 "k8s.io/api/networking/v1beta1"
	"k8s.io/utils/ptr"
)

// ClassOfIngress returns the class by the legacy annotation or else the field, or "". The Ingress may be nil.
func ClassOfIngress(ingress *networkingv1.Ingress) string {
	if ingress == nil {
		return ""
	}
	legacy := ingress.Annotations[networkingv1beta1.AnnotationIngressClass]
	return cmp.Or(legacy, ptr.Deref(ingress.Spec.IngressClassName, ""))
}
