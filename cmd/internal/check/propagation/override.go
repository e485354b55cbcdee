package propagation

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	"github.com/karmada-io/karmada/pkg/util"
	"k8s.io/apimachinery/pkg/labels"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy/cluster"
)

// An override is an OverridePolicy or a ClusterOverridePolicy.
type override struct {
	policy    client.Object
	selectors []policyv1alpha1.ResourceSelector
	rules     []policyv1alpha1.RuleWithCluster
}

// overrides are filed by namespace, and the cluster-wide ones under "".
type overrides map[string][]override

func (o overrides) add(policy client.Object, spec policyv1alpha1.OverrideSpec) {
	rules := spec.OverrideRules
	if len(rules) == 0 {
		//nolint:staticcheck // Karmada still honours the deprecated fields
		rules = []policyv1alpha1.RuleWithCluster{{TargetCluster: spec.TargetCluster, Overriders: spec.Overriders}}
	}
	o[policy.GetNamespace()] = append(o[policy.GetNamespace()], override{policy, spec.ResourceSelectors, rules})
}

func (o overrides) rules() (rules []policyv1alpha1.RuleWithCluster) {
	for _, namespace := range slices.Sorted(maps.Keys(o)) {
		for _, policy := range o[namespace] {
			rules = append(rules, policy.rules...)
		}
	}
	return rules
}

// selecting gives an object's overrides in Karmada's order: the cluster's first, and the closest selector last.
func (o overrides) selecting(object client.Object) (selected []override) {
	if len(o) == 0 {
		return nil
	}
	resource := selectableOf(object)
	priority := func(policy override) util.ImplicitPriority {
		if len(policy.selectors) == 0 {
			return util.PriorityMatchAll
		}
		return resource.priority(policy.selectors)
	}
	for _, namespace := range slices.Compact([]string{"", object.GetNamespace()}) {
		for _, policy := range o[namespace] {
			if priority(policy) > util.PriorityMisMatch {
				selected = append(selected, policy)
			}
		}
	}
	slices.SortFunc(selected, func(a, b override) int {
		return cmp.Or(cmp.Compare(a.policy.GetNamespace(), b.policy.GetNamespace()),
			cmp.Compare(priority(a), priority(b)), cmp.Compare(a.policy.GetName(), b.policy.GetName()))
	})
	return selected
}

// apply gives the object as overridden for a member. It also applies the rules that only may target the member.
func (o overrides) apply(object client.Object, m member) (_ client.Object, notes []string) {
	for _, policy := range o.selecting(object) {
		for _, rule := range policy.rules {
			if m.matches(rule.TargetCluster) == never {
				continue
			}
			changed, err := overridden(object, rule.Overriders)
			if err != nil {
				notes = append(notes, fmt.Sprintf("%s was not applied to %s: %v",
					manifest.Name(policy.policy), manifest.Name(object), err))
				continue
			}
			object = changed
		}
	}
	return object, notes
}

func overridden(original client.Object, overriders policyv1alpha1.Overriders) (client.Object, error) {
	if len(overriders.FieldOverrider) > 0 {
		return nil, errors.New("certfence does not predict a fieldOverrider")
	}
	object := original.DeepCopyObject().(client.Object)
	object.SetLabels(overrideKeys(object.GetLabels(), overriders.LabelsOverrider))
	object.SetAnnotations(overrideKeys(object.GetAnnotations(), overriders.AnnotationsOverrider))
	if len(overriders.Plaintext) == 0 {
		return object, nil
	}
	var patch jsonpatch.Patch
	for _, overrider := range overriders.Plaintext {
		patch = append(patch, jsonpatch.Operation{
			"op": rawJSON(overrider.Operator), "path": rawJSON(overrider.Path), "value": rawJSON(overrider.Value),
		})
	}
	patched, err := patch.Apply(*rawJSON(object))
	if err != nil {
		return nil, err
	}
	object = cluster.KeyOf(original).Kind.New()
	return object, utiljson.Unmarshal(patched, object)
}

func rawJSON(value any) *json.RawMessage {
	data, _ := json.Marshal(value) // each was decoded from JSON
	return new(json.RawMessage(data))
}

func overrideKeys(original map[string]string, overriders []policyv1alpha1.LabelAnnotationOverrider) map[string]string {
	entries := labels.Merge(original, nil)
	for _, overrider := range overriders {
		for key, value := range overrider.Value {
			switch {
			case overrider.Operator == policyv1alpha1.OverriderOpRemove:
				delete(entries, key)
			case overrider.Operator == policyv1alpha1.OverriderOpAdd || entries.Has(key):
				entries[key] = value
			}
		}
	}
	return entries
}
