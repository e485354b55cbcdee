package karmada

import (
	"slices"
	"strings"

	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/cluster"
)

// Overrides names the override policies that act on one annotation of an object, for one member.
// Each is the zero Key if there is none.
type Overrides struct {
	// Adds puts it on, and Removes takes it off. Only the last to do either is set.
	Adds, Removes cluster.Key
	// Needs sets it, or fails without it. Karmada then stops updating the object.
	Needs cluster.Key
}

// Overriding follows one annotation of a template through the override policies for a member.
func (cp *ControlPlane) Overriding(member string, template client.Object, annotation string) (o Overrides) {
	_, steps := cp.override(template, cp.member(member))
	for _, s := range steps {
		_, before := s.before.GetAnnotations()[annotation]
		_, after := s.after.GetAnnotations()[annotation]
		key := cluster.KeyOf(s.policy.Object)
		switch {
		case after && !before:
			o.Adds, o.Removes = key, cluster.Key{}
		case before && !after:
			o.Adds, o.Removes = cluster.Key{}, key
		}
		if needs(s.overriders, annotation) {
			o.Needs = key
		}
	}
	return o
}

// needs is false of a removal by annotationsOverrider, which allows the annotation to be absent.
func needs(overriders policyv1alpha1.Overriders, annotation string) bool {
	pointer := "/metadata/annotations/" + strings.ReplaceAll(annotation, "/", "~1")
	return slices.ContainsFunc(overriders.Plaintext, func(o policyv1alpha1.PlaintextOverrider) bool {
		return strings.HasPrefix(pointer+"/", o.Path+"/")
	}) || slices.ContainsFunc(overriders.AnnotationsOverrider, func(o policyv1alpha1.LabelAnnotationOverrider) bool {
		_, found := o.Value[annotation]
		return found && o.Operator != policyv1alpha1.OverriderOpRemove
	}) || slices.ContainsFunc(overriders.FieldOverrider, func(o policyv1alpha1.FieldOverrider) bool {
		return o.FieldPath == pointer
	})
}

// The label of the override policies that fix writes.
const (
	ManagedByLabel = "app.kubernetes.io/managed-by"
	ManagedBy      = "certfence"
)

// Outlived reports whether fix wrote an override policy for an earlier object of the template's name.
// A policy with no owner reference, which the garbage collector never deletes, is told by its age.
func Outlived(policy, template metav1.Object) bool {
	owners, written := policy.GetOwnerReferences(), policy.GetCreationTimestamp()
	switch {
	case policy.GetLabels()[ManagedByLabel] != ManagedBy || policy.GetNamespace() == "":
		return false
	case len(owners) > 0:
		return template.GetUID() != "" && owners[0].UID != template.GetUID()
	default:
		return !written.IsZero() && template.GetCreationTimestamp().After(written.Time)
	}
}
