package fleet

import (
	"cmp"
	"slices"

	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	"github.com/karmada-io/karmada/pkg/util"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"
)

// A propagationPolicy is a PropagationPolicy or a ClusterPropagationPolicy.
type propagationPolicy struct {
	*metav1.ObjectMeta
	spec *policyv1alpha1.PropagationSpec
}

func (p *propagationPolicy) String() string {
	if p.Namespace == "" {
		return "ClusterPropagationPolicy " + p.Name
	}
	return "PropagationPolicy " + p.Namespace + "/" + p.Name
}

// claimant gives the one policy that propagates an object, or nil. As in Karmada, a policy keeps what it
// has claimed. Otherwise the namespace's own come first, then priority, the closest selector and the name.
func (k *karmada) claimant(object *metav1.PartialObjectMetadata) *propagationPolicy {
	var candidates []*propagationPolicy
	for _, p := range slices.Concat(k.policies[object.Namespace], k.policies[""]) {
		if p.DeletionTimestamp != nil || p.match(object) == noMatch {
			continue
		}
		if p.claims(object) {
			return p
		}
		candidates = append(candidates, p)
	}
	if len(candidates) == 0 {
		return nil
	}
	return slices.MaxFunc(candidates, func(a, b *propagationPolicy) int {
		return cmp.Or(
			cmp.Compare(a.Namespace, b.Namespace),
			cmp.Compare(a.spec.ExplicitPriority(), b.spec.ExplicitPriority()),
			cmp.Compare(a.match(object), b.match(object)),
			cmp.Compare(b.Name, a.Name))
	})
}

func (p *propagationPolicy) claims(object metav1.Object) bool {
	if p.Namespace == "" {
		return object.GetAnnotations()[policyv1alpha1.ClusterPropagationPolicyAnnotation] == p.Name
	}
	return object.GetAnnotations()[policyv1alpha1.PropagationPolicyNameAnnotation] == p.Name
}

// A match says how closely a selector picks an object out.
type match int

const (
	noMatch match = iota
	matchByKind
	matchByLabels
	matchByName
)

func (p *propagationPolicy) match(object *metav1.PartialObjectMetadata) match {
	best := noMatch
	for _, selector := range p.spec.ResourceSelectors {
		if selector.APIVersion == object.APIVersion {
			best = max(best, matchSelector(selector, object.Kind, object))
		}
	}
	return best
}

// Selects reports whether one of Karmada's selectors picks an object of that kind, leaving its apiVersion aside.
func Selects(selector policyv1alpha1.ResourceSelector, kind string, object metav1.Object) bool {
	return matchSelector(selector, kind, object) != noMatch
}

func matchSelector(selector policyv1alpha1.ResourceSelector, kind string, object metav1.Object) match {
	switch {
	case selector.Kind != kind, selector.Namespace != "" && selector.Namespace != object.GetNamespace():
		return noMatch
	case selector.Name == object.GetName():
		return matchByName
	case selector.Name != "", !matches(selector.LabelSelector, object.GetLabels()):
		return noMatch
	case selector.LabelSelector != nil:
		return matchByLabels
	default:
		return matchByKind
	}
}

// matches takes no selector to mean everything, as Karmada does.
func matches(selector *metav1.LabelSelector, set labels.Set) bool {
	if selector == nil {
		return true
	}
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(set)
}

// MayTarget reports whether an affinity includes the member. Without its Cluster object, only names can rule it out.
func (f *Fleet) MayTarget(affinity *policyv1alpha1.ClusterAffinity, member *Cluster) bool {
	if affinity == nil {
		return true
	}
	if registration := f.registration(member); registration != nil {
		return util.ClusterMatches(registration, *affinity)
	}
	byName := policyv1alpha1.ClusterAffinity{
		ClusterNames: affinity.ClusterNames, ExcludeClusters: affinity.ExcludeClusters,
	}
	standIn := &clusterv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: member.KarmadaName}}
	return util.ClusterMatches(standIn, byName)
}

// surelyPlaces is false where only Karmada's scheduler could tell. It leaves taints aside.
func (f *Fleet) surelyPlaces(p *propagationPolicy, member *Cluster) bool {
	placement := p.spec.Placement
	if len(placement.ClusterAffinities) > 0 || len(placement.SpreadConstraints) > 0 ||
		placement.WorkloadAffinity != nil {
		return false
	}
	affinity := placement.ClusterAffinity
	byNameOnly := affinity == nil || (affinity.FieldSelector == nil && affinity.LabelSelector == nil)
	return (byNameOnly || f.registration(member) != nil) && f.MayTarget(affinity, member)
}

// suspends reports whether a policy or a binding keeps its Works from being sent to the member.
func suspends(suspension *policyv1alpha1.Suspension, member *Cluster) bool {
	if suspension == nil {
		return false
	}
	some := suspension.DispatchingOnClusters
	onMember := some != nil && slices.Contains(some.ClusterNames, member.KarmadaName)
	return ptr.Deref(suspension.Dispatching, false) || onMember
}

// untoleratedTaint gives a taint with one of these effects that the placement does not tolerate for good, or nil.
func untoleratedTaint(
	registration *clusterv1alpha1.Cluster, placement *policyv1alpha1.Placement, effects ...corev1.TaintEffect,
) *corev1.Taint {
	if registration == nil || placement == nil {
		return nil
	}
	for _, taint := range registration.Spec.Taints {
		tolerated := slices.ContainsFunc(placement.ClusterTolerations, func(toleration corev1.Toleration) bool {
			return toleration.TolerationSeconds == nil && toleration.ToleratesTaint(klog.Background(), &taint, false)
		})
		if !tolerated && slices.Contains(effects, taint.Effect) {
			return &taint
		}
	}
	return nil
}
