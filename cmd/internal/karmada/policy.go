package karmada

import (
	"cmp"
	"slices"

	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	"github.com/karmada-io/karmada/pkg/util"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/cluster"
)

// A policy is a propagation policy or an override policy, of a namespace or of the cluster.
type policy struct {
	client.Object
	selectors []policyv1alpha1.ResourceSelector
	// spec is a propagation policy's, and rules are an override policy's.
	spec  *policyv1alpha1.PropagationSpec
	rules []policyv1alpha1.RuleWithCluster
}

func propagationPolicy(object client.Object, spec *policyv1alpha1.PropagationSpec) *policy {
	return &policy{Object: object, selectors: spec.ResourceSelectors, spec: spec}
}

func overridePolicy(object client.Object, spec policyv1alpha1.OverrideSpec) *policy {
	rules := spec.OverrideRules
	if len(rules) == 0 {
		//nolint:staticcheck // Karmada still applies the deprecated fields.
		rules = []policyv1alpha1.RuleWithCluster{{TargetCluster: spec.TargetCluster, Overriders: spec.Overriders}}
	}
	return &policy{Object: object, selectors: spec.ResourceSelectors, rules: rules}
}

func (p *policy) String() string { return cluster.KeyOf(p.Object).String() }

// policies are indexed by the names that they select, since there may be one policy for each object.
type policies struct {
	all []*policy
	// byName is keyed by the policy's namespace and a selected name, which is "" if it may select any.
	byName map[types.NamespacedName][]*policy
}

func (ps *policies) add(p *policy) {
	selected := sets.New[string]()
	for _, selector := range p.selectors {
		selected.Insert(selector.Name)
	}
	if selected.Len() == 0 || selected.Has("") {
		selected = sets.New("")
	}
	if ps.byName == nil {
		ps.byName = map[types.NamespacedName][]*policy{}
	}
	for name := range selected {
		key := types.NamespacedName{Namespace: p.GetNamespace(), Name: name}
		ps.byName[key] = append(ps.byName[key], p)
	}
	ps.all = append(ps.all, p)
}

// A match is a policy that selects an object, and how closely.
type match struct {
	*policy
	closeness util.ImplicitPriority
}

// selecting returns the policies of one namespace, or with "" the cluster's, that select an object.
func (ps *policies) selecting(namespace string, object client.Object) (matches []match) {
	candidates := slices.Concat(ps.byName[types.NamespacedName{Namespace: namespace}],
		ps.byName[types.NamespacedName{Namespace: namespace, Name: object.GetName()}])
	if len(candidates) == 0 {
		return nil
	}
	resource := selectable(object)
	for _, p := range candidates {
		closeness := util.ResourceMatchSelectorsPriority(resource, p.selectors...)
		if p.spec == nil && len(p.selectors) == 0 {
			closeness = util.PriorityMatchAll
		}
		if closeness > util.PriorityMisMatch {
			matches = append(matches, match{p, closeness})
		}
	}
	return matches
}

// selectable is what selectors see of an object. Karmada watches only the
// preferred version of each kind, whichever version a file was written at.
func selectable(object client.Object) *unstructured.Unstructured {
	key := cluster.KeyOf(object)
	resource := &unstructured.Unstructured{}
	resource.SetGroupVersionKind(key.Kind.GroupVersionKind())
	resource.SetNamespace(key.Namespace)
	resource.SetName(key.Name)
	resource.SetLabels(object.GetLabels())
	return resource
}

// Selects reports whether a selector matches an object.
func Selects(selector policyv1alpha1.ResourceSelector, object client.Object) bool {
	return util.ResourceMatches(selectable(object), selector)
}

// claimant returns the one policy that propagates an object, or nil. A policy keeps what it has claimed, unless
// it is preempted. Otherwise the namespace's own come first, then priority, the closest selector and the name.
func (cp *ControlPlane) claimant(object client.Object) *policy {
	matches := cp.propagations.selecting("", object)
	if object.GetNamespace() != "" {
		matches = append(matches, cp.propagations.selecting(object.GetNamespace(), object)...)
	}
	matches = slices.DeleteFunc(matches, func(m match) bool { return m.GetDeletionTimestamp() != nil })
	if i := slices.IndexFunc(matches, func(m match) bool { return m.hasClaimed(object) }); i >= 0 {
		holder := matches[i]
		matches = slices.DeleteFunc(matches, func(m match) bool {
			preempts := m.spec.Preemption == policyv1alpha1.PreemptAlways && byRank(m, holder) > 0
			return m != holder && !preempts
		})
	}
	if len(matches) == 0 {
		return nil
	}
	return slices.MaxFunc(matches, func(a, b match) int {
		return cmp.Or(byRank(a, b), cmp.Compare(a.closeness, b.closeness), cmp.Compare(b.GetName(), a.GetName()))
	}).policy
}

func byRank(a, b match) int {
	return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()),
		cmp.Compare(a.spec.ExplicitPriority(), b.spec.ExplicitPriority()))
}

// claimKeys returns the annotation and the label with which Karmada marks the policy's objects.
func (p *policy) claimKeys() (nameAnnotation, idLabel string) {
	if p.GetNamespace() == "" {
		return policyv1alpha1.ClusterPropagationPolicyAnnotation, policyv1alpha1.ClusterPropagationPolicyPermanentIDLabel
	}
	return policyv1alpha1.PropagationPolicyNameAnnotation, policyv1alpha1.PropagationPolicyPermanentIDLabel
}

func (p *policy) hasClaimed(object metav1.Object) bool {
	annotation, _ := p.claimKeys()
	return object.GetAnnotations()[annotation] == p.GetName()
}

// KeepClaim copies a stored object's claim to the manifest that will update it, as applying the manifest keeps it.
func KeepClaim(stored, manifest metav1.Object) {
	for _, key := range []string{
		policyv1alpha1.PropagationPolicyNameAnnotation, policyv1alpha1.ClusterPropagationPolicyAnnotation,
	} {
		if name, found := stored.GetAnnotations()[key]; found {
			manifest.SetAnnotations(labels.Merge(manifest.GetAnnotations(), labels.Set{key: name}))
		}
	}
}
