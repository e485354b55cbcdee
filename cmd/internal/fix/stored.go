package fix

import (
	"context"
	"errors"
	"slices"
	"strings"

	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/judge"
	"github.com/certfence/certfence/policy/cluster"
)

// storedOverrides are the override policies on the control plane that concern fix.
type storedOverrides struct {
	// ours are those that earlier runs wrote, in order.
	ours []*policyv1alpha1.OverridePolicy
	// conflicting are the rules that write a trigger, by namespace, and the cluster-wide ones under "".
	conflicting map[string][]overrideRule
	// forbidden says which policies may not be listed, and so are missing here.
	forbidden error
}

// An overrideRule is one rule of an OverridePolicy or a ClusterOverridePolicy.
type overrideRule struct {
	policyv1alpha1.RuleWithCluster
	policy    string
	selectors []policyv1alpha1.ResourceSelector
}

func readOverrides(ctx context.Context, f *fleet.Fleet) (*storedOverrides, error) {
	s := &storedOverrides{conflicting: map[string][]overrideRule{}}
	store := f.ControlPlane.Store
	if live := f.ControlPlane.Client; live != nil {
		inNamespace := client.InNamespace(f.Namespace)
		namespaced, namespacedErr := fleet.ListServed(ctx, live, &policyv1alpha1.OverridePolicyList{}, inNamespace)
		clusterWide, clusterWideErr := fleet.ListServed(ctx, live, &policyv1alpha1.ClusterOverridePolicyList{})
		for _, err := range []error{namespacedErr, clusterWideErr} {
			if err != nil && !apierrors.IsForbidden(err) {
				return nil, err
			}
		}
		s.forbidden = errors.Join(namespacedErr, clusterWideErr)
		store = &cluster.Store{}
		store.Add(slices.Concat(namespaced, clusterWide)...)
	}
	for _, p := range judge.Sorted[*policyv1alpha1.OverridePolicy](store) {
		_, ours := writtenFor(p)
		if ours && (f.Namespace == "" || f.Namespace == p.Namespace) {
			s.ours = append(s.ours, p)
		}
		s.addConflicting(p.Namespace, "OverridePolicy "+p.Namespace+"/"+p.Name, p.Spec)
	}
	for _, p := range judge.Sorted[*policyv1alpha1.ClusterOverridePolicy](store) {
		s.addConflicting("", "ClusterOverridePolicy "+p.Name, p.Spec)
	}
	return s, nil
}

func (s *storedOverrides) addConflicting(namespace, name string, spec policyv1alpha1.OverrideSpec) {
	rules := spec.OverrideRules
	if len(rules) == 0 {
		//nolint:staticcheck // Karmada still applies the deprecated fields.
		rules = []policyv1alpha1.RuleWithCluster{{TargetCluster: spec.TargetCluster, Overriders: spec.Overriders}}
	}
	for _, rule := range rules {
		r := overrideRule{RuleWithCluster: rule, policy: name, selectors: spec.ResourceSelectors}
		if slices.ContainsFunc(triggers(cluster.Ingress), r.writes) {
			s.conflicting[namespace] = append(s.conflicting[namespace], r)
		}
	}
}

// writes reports whether the rule sets an annotation, or fails without it. A removal by
// annotationsOverrider, such as ours, does neither.
func (r overrideRule) writes(annotation string) bool {
	pointer := "/metadata/annotations/" + strings.ReplaceAll(annotation, "/", "~1")
	for _, o := range r.Overriders.Plaintext {
		if o.Path == pointer || strings.HasPrefix(pointer, o.Path+"/") {
			return true
		}
	}
	for _, o := range r.Overriders.AnnotationsOverrider {
		_, found := o.Value[annotation]
		if found && o.Operator != policyv1alpha1.OverriderOpRemove {
			return true
		}
	}
	return slices.ContainsFunc(r.Overriders.FieldOverrider, func(o policyv1alpha1.FieldOverrider) bool {
		return o.FieldPath == pointer
	})
}

func (r overrideRule) selects(kind cluster.Kind, object metav1.Object) bool {
	if len(r.selectors) == 0 {
		return true
	}
	return slices.ContainsFunc(r.selectors, func(selector policyv1alpha1.ResourceSelector) bool {
		group := schema.FromAPIVersionAndKind(selector.APIVersion, selector.Kind).Group
		return group == kind.GroupVersionKind().Group && fleet.Selects(selector, string(kind), object)
	})
}

// objectToConflict looks for another override of a trigger of an object, on one member. It would undo
// ours or, worse, fail on the missing annotation, and Karmada would then stop updating the object.
func (p *planner) objectToConflict(member *fleet.Cluster, owner cluster.Key) *why {
	// Overrides can change labels, so a selector may match either copy.
	copies := slices.DeleteFunc(
		[]client.Object{p.fleet.ControlPlane.Store.Get(owner), member.Store.Get(owner)},
		func(object client.Object) bool { return object == nil })
	for _, rule := range slices.Concat(p.stored.conflicting[owner.Namespace], p.stored.conflicting[""]) {
		selected := func(object client.Object) bool { return rule.selects(owner.Kind, object) }
		if !slices.ContainsFunc(copies, selected) || !p.fleet.MayTarget(rule.TargetCluster, member) {
			continue
		}
		for _, key := range triggers(owner.Kind) {
			if rule.writes(key) {
				return because(otherOverride,
					"%s also overrides the annotation %s; take that out of it first", rule.policy, key)
			}
		}
	}
	return nil
}
