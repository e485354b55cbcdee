package certmanager

import (
	"cmp"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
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

// IngressOverrides are the annotations by which a Certificate replaces its solver's name or class.
var IngressOverrides = []string{
	cmacme.ACMECertificateHTTP01IngressNameOverride,
	cmacme.ACMECertificateHTTP01IngressClassOverride,
	cmacme.ACMECertificateHTTP01IngressClassNameOverride,
}

// Overrides returns those of IngressOverrides that the Certificate has.
func (a *Attempt) Overrides() (keys []string) {
	for _, key := range IngressOverrides {
		if _, found := a.Certificate.Annotations[key]; found {
			keys = append(keys, key)
		}
	}
	return keys
}

// IngressSolver is the name's solver with the Certificate's overrides applied, or nil if it uses no Ingress.
func (a *Attempt) IngressSolver(name Identifier) *cmacme.ACMEChallengeSolverHTTP01Ingress {
	if name.Solver == nil || name.Solver.HTTP01 == nil || name.Solver.HTTP01.Ingress == nil {
		return nil
	}
	solver, annotations := *name.Solver.HTTP01.Ingress, a.Certificate.Annotations
	// A Challenge's solver has them applied already.
	if a.Challenge != nil || len(a.Overrides()) == 0 {
		return &solver
	}
	solver.Name = annotations[cmacme.ACMECertificateHTTP01IngressNameOverride]
	solver.Class, solver.IngressClassName = nil, nil
	if class, found := annotations[cmacme.ACMECertificateHTTP01IngressClassOverride]; found {
		solver.Class = &class
	}
	if class, found := annotations[cmacme.ACMECertificateHTTP01IngressClassNameOverride]; found {
		solver.IngressClassName = &class
	}
	return &solver
}

// OwnerIngress is the Ingress that controls the Certificate, or nil.
func (a *Attempt) OwnerIngress() *networkingv1.Ingress {
	if owner := a.Owner(); owner != nil && owner.Kind == IngressKind {
		return owner.Object.(*networkingv1.Ingress)
	}
	return nil
}
