package propagation

import (
	"cmp"
	"slices"

	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	"github.com/karmada-io/karmada/pkg/util"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/cluster"
)

// A propagation is a PropagationPolicy or a ClusterPropagationPolicy.
type propagation struct {
	policy client.Object
	spec   *policyv1alpha1.PropagationSpec
}

// A selectable is what selectors see of an object. An API server serves it at the kind's
// current version, whichever the file has, so it is matched at both.
type selectable []*unstructured.Unstructured

func selectableOf(object client.Object) (s selectable) {
	kind := cluster.KeyOf(object).Kind
	written := object.GetObjectKind().GroupVersionKind().GroupVersion().String()
	for i, apiVersion := range kind.APIVersions() {
		if i > 0 && apiVersion != written {
			continue
		}
		resource := &unstructured.Unstructured{}
		resource.SetAPIVersion(apiVersion)
		resource.SetKind(string(kind))
		resource.SetNamespace(object.GetNamespace())
		resource.SetName(object.GetName())
		resource.SetLabels(object.GetLabels())
		s = append(s, resource)
	}
	return s
}

func (s selectable) priority(selectors []policyv1alpha1.ResourceSelector) (priority util.ImplicitPriority) {
	for _, resource := range s {
		priority = max(priority, util.ResourceMatchSelectorsPriority(resource, selectors...))
	}
	return priority
}

// claimant is the one policy that gets an object: its namespace's before the
// cluster's, then by priority, by how closely it selects, and by name.
func (f *Fleet) claimant(object client.Object) *propagation {
	resource := selectableOf(object)
	closeness := func(p *propagation) util.ImplicitPriority { return resource.priority(p.spec.ResourceSelectors) }
	for _, namespace := range []string{object.GetNamespace(), ""} {
		var matching []*propagation
		for _, p := range f.propagations[namespace] {
			if closeness(p) > util.PriorityMisMatch {
				matching = append(matching, p)
			}
		}
		if len(matching) > 0 {
			return slices.MaxFunc(matching, func(a, b *propagation) int {
				return cmp.Or(
					cmp.Compare(a.spec.ExplicitPriority(), b.spec.ExplicitPriority()),
					cmp.Compare(closeness(a), closeness(b)),
					cmp.Compare(b.policy.GetName(), a.policy.GetName()))
			})
		}
	}
	return nil
}

// Claimant gives the policy that propagates an object, or nil.
func (f *Fleet) Claimant(object client.Object) client.Object {
	if p := f.claimant(object); p != nil {
		return p.policy
	}
	return nil
}

// Selectors gives every policy's selectors for a kind, with the namespace that Karmada would default.
func (f *Fleet) Selectors(kind cluster.Kind) (selectors []policyv1alpha1.ResourceSelector) {
	for _, p := range f.placements {
		for _, selector := range p.spec.ResourceSelectors {
			if selector.Kind == string(kind) {
				selector.Namespace = cmp.Or(selector.Namespace, p.policy.GetNamespace())
				selectors = append(selectors, selector)
			}
		}
	}
	return selectors
}
