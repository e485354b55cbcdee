package karmada

import (
	"cmp"
	"encoding/json"
	"slices"

	jsonpatch "github.com/evanphx/json-patch/v5"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	"k8s.io/apimachinery/pkg/labels"
	utiljson "k8s.io/apimachinery/pkg/util/json"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/cluster"
)

// A step is one override rule, applied to one object for one member.
type step struct {
	policy     *policy
	overriders policyv1alpha1.Overriders
	applies    likelihood
	// before and after are the same object if err is set.
	before, after client.Object
	err           error
}

// override applies the rules that target a member, or may, in Karmada's order: the cluster's policies before
// the namespace's, and the closest selector last. It returns the template itself if there are none.
func (cp *ControlPlane) override(template client.Object, m member) (object client.Object, steps []step) {
	object = template
	for _, namespace := range slices.Compact([]string{"", template.GetNamespace()}) {
		matches := cp.overrides.selecting(namespace, object)
		slices.SortFunc(matches, func(a, b match) int {
			return cmp.Or(cmp.Compare(a.closeness, b.closeness), cmp.Compare(a.GetName(), b.GetName()))
		})
		for _, p := range matches {
			for _, rule := range p.rules {
				applies := m.matches(rule.TargetCluster)
				if applies == never {
					continue
				}
				if len(steps) == 0 {
					object = asStored(template, cp.claimant(template))
				}
				after, err := overridden(object, rule.Overriders)
				if err != nil {
					after = object
				}
				steps, object = append(steps, step{p.policy, rule.Overriders, applies, object, after, err}), after
			}
		}
	}
	return object, steps
}

// overridden leaves out the overriders that edit a Pod's template, or a document inside a string.
// Karmada's own code for this step would link in most of its controllers.
func overridden(original client.Object, overriders policyv1alpha1.Overriders) (client.Object, error) {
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
