package topology

import (
	"slices"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// ownerAnnotationFor returns the annotation that the shim turns into each override.
var ownerAnnotationFor = map[string]string{
	cmacme.ACMECertificateHTTP01IngressNameOverride:      cmacme.IngressEditInPlaceAnnotationKey,
	cmacme.ACMECertificateHTTP01IngressClassOverride:     cmapi.IngressACMEIssuerHTTP01IngressClassAnnotationKey,
	cmacme.ACMECertificateHTTP01IngressClassNameOverride: cmapi.IngressACMEIssuerHTTP01IngressClassNameAnnotationKey,
}

// ingressSolver looks at the Certificate's overrides, and at the Ingress that the solver edits in place.
func ingressSolver(a *certmanager.Attempt, name certmanager.Identifier) finding.Finding {
	solver := a.IngressSolver(name)
	if solver == nil {
		return finding.Finding{}
	}
	if a.Challenge == nil && len(a.Overrides()) > 1 {
		return conflictingOverrides(a, name.Value)
	}
	if solver.Name == "" {
		return staleOverrides(a)
	}
	namespace := a.Certificate.Namespace
	switch ingress, known := a.Cluster.Ingress(namespace, solver.Name); {
	case ingress == nil && known:
		return finding.IngressNotFound.Because(
			"%s solves %s by editing Ingress %s/%s, which does not exist; create it, or %s",
			a.DescribeIssuer(), name.Value, namespace, solver.Name, stopNaming(a))
	case ingress != nil && certmanager.Propagated(ingress):
		return finding.IngressNotServed.Because(
			"%s solves %s by editing Ingress %s/%s, and Karmada undoes such edits; "+
				"issue it on the control plane, or %s",
			a.DescribeIssuer(), name.Value, namespace, solver.Name, stopNaming(a))
	default:
		return staleOverrides(a)
	}
}

func conflictingOverrides(a *certmanager.Attempt, name string) finding.Finding {
	keys := a.Overrides()
	ref := certmanager.ControllerRef(a.Certificate)
	if ref == nil || a.Shim() == "" {
		// cert-manager ignores this override before 1.20, and only a shim's copy of it proves a later version.
		keys = slices.DeleteFunc(keys, func(key string) bool {
			return key == cmacme.ACMECertificateHTTP01IngressClassNameOverride
		})
		if len(keys) < 2 {
			return finding.Finding{}
		}
		return finding.ConflictingOverrides.Because(
			"the Certificate has the annotations %s, and cert-manager solves %s with one of them at most; remove one",
			strings.Join(keys, " and "), name)
	}
	for i, key := range keys {
		keys[i] = ownerAnnotationFor[key]
	}
	return finding.ConflictingOverrides.Because(
		"%s %s gave the Certificate overrides for %s, and cert-manager solves %s with one of them at most; "+
			"keep one of those annotations, then delete the Certificate so that it is made again",
		ref.Kind, ref.Name, strings.Join(keys, " and "), name)
}

// stopNaming says how to keep the solver from editing a named Ingress.
func stopNaming(a *certmanager.Attempt) string {
	_, overridden := a.Certificate.Annotations[cmacme.ACMECertificateHTTP01IngressNameOverride]
	switch ref := certmanager.ControllerRef(a.Certificate); {
	case !overridden:
		return "give the solver an ingressClassName in place of its name"
	case ref != nil && a.Shim() != "":
		owner := ref.Kind + " " + ref.Name
		return "take " + cmacme.IngressEditInPlaceAnnotationKey + " off " + owner + " and delete the Certificate"
	default:
		return "remove the annotation " + cmacme.ACMECertificateHTTP01IngressNameOverride
	}
}

// staleOverrides finds an annotation that was put on the Ingress after its Certificate was made.
func staleOverrides(a *certmanager.Attempt) finding.Finding {
	if a.OwnerIngress() == nil || a.Shim() == "" {
		return finding.Finding{}
	}
	wanted := a.Owner().SolverAnnotations()
	for _, key := range certmanager.IngressOverrides {
		if value := wanted[key]; value != "" && value != a.Certificate.Annotations[key] {
			return finding.IngressNotServed.Because(
				"%s has the annotation %s, which cert-manager reads only when it creates the Certificate; "+
					"delete the Certificate so that it is made again",
				a.Owner(), ownerAnnotationFor[key])
		}
	}
	return finding.Finding{}
}
