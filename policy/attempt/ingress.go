package attempt

import (
	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/certfence/certfence/policy/certmanager"
)

// IngressOverrides are the annotations by which a Certificate replaces its solver's name or class.
var IngressOverrides = []string{
	cmacme.ACMECertificateHTTP01IngressNameOverride,
	cmacme.ACMECertificateHTTP01IngressClassOverride,
	cmacme.ACMECertificateHTTP01IngressClassNameOverride,
}

// Overrides gives those of IngressOverrides that the Certificate has.
func (a *Attempt) Overrides() (keys []string) {
	for _, key := range IngressOverrides {
		if _, found := a.Certificate.Annotations[key]; found {
			keys = append(keys, key)
		}
	}
	return keys
}

// IngressSolver is the name's solver with the Certificate's overrides applied, or nil if it uses no Ingress.
func (a *Attempt) IngressSolver(name certmanager.Identifier) *cmacme.ACMEChallengeSolverHTTP01Ingress {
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
	ref := certmanager.ControllerRef(a.Certificate)
	if ref == nil || ref.Kind != certmanager.IngressKind || a.Owner() == nil {
		return nil
	}
	return a.Owner().Object.(*networkingv1.Ingress)
}
