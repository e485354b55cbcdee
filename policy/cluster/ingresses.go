package cluster

import (
	"cmp"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	networkingv1 "k8s.io/api/networking/v1"

	"github.com/certfence/certfence/policy/certmanager"
)

// IngressClassUnused reports whether it is known that no Ingress but a solver's can be of the class.
// Reads does not include the Ingresses, or every solver's would have each Certificate evaluated again.
func (v *View) IngressClassUnused(class string) bool {
	if !v.Visible(Ingress, "") {
		return false
	}
	v.store.mu.RLock()
	defer v.store.mu.RUnlock()
	for _, objects := range v.store.kinds[Ingress].byNamespace {
		for _, object := range objects {
			ingress := object.(*networkingv1.Ingress)
			solver := ingress.Labels[cmacme.SolverIdentificationLabelKey] != ""
			if !solver && cmp.Or(certmanager.ClassOfIngress(ingress), class) == class {
				return false
			}
		}
	}
	return true
}
