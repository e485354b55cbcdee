package karmada

import (
	"slices"

	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	"github.com/karmada-io/karmada/pkg/util"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/klog/v2"
	"k8s.io/utils/ptr"

	"github.com/certfence/certfence/policy/cluster"
)

// A likelihood says whether a policy applies to a member.
type likelihood int

const (
	never likelihood = iota
	maybe
	surely
)

type member struct {
	*clusterv1alpha1.Cluster
	// registered is false if only its name is known, and not its labels, region or taints.
	registered bool
	// unrendered, if set, reports whether a value holds a placeholder, which could stand for anything.
	unrendered func(any) bool
}

func (cp *ControlPlane) member(name string) member {
	if registered, found := cp.store.Get(cluster.Key{Kind: cluster.Cluster, Name: name}).(*clusterv1alpha1.Cluster); found {
		return member{Cluster: registered, registered: true}
	}
	return member{Cluster: &clusterv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: name}}}
}

func (m member) matches(affinity *policyv1alpha1.ClusterAffinity) likelihood {
	if affinity == nil {
		return surely
	}
	known, ifMatched := *affinity, surely
	if !m.registered && (known.LabelSelector != nil || known.FieldSelector != nil) {
		known.LabelSelector, known.FieldSelector, ifMatched = nil, nil, maybe
	}
	switch {
	case util.ClusterMatches(m.Cluster, known):
		return ifMatched
	case m.unrendered != nil && m.unrendered([]any{affinity, m.Name, m.Labels}):
		return maybe
	default:
		return never
	}
}

// placedBy returns maybe where only the scheduler could tell. It ignores taints.
func (m member) placedBy(placement *policyv1alpha1.Placement) likelihood {
	placed := m.matches(placement.ClusterAffinity)
	// The scheduler takes the first of these groups that fits.
	for i, group := range placement.ClusterAffinities {
		if i == 0 {
			placed = m.matches(&group.ClusterAffinity)
		} else {
			placed = max(placed, min(m.matches(&group.ClusterAffinity), maybe))
		}
		for _, overflow := range group.OverflowAffinities {
			placed = max(placed, min(m.matches(&overflow.ClusterAffinity), maybe))
		}
	}
	if len(placement.SpreadConstraints) > 0 || placement.WorkloadAffinity != nil {
		return min(placed, maybe)
	}
	return placed
}

func (m member) suspendedBy(suspension *policyv1alpha1.Suspension) bool {
	if suspension == nil {
		return false
	}
	some := suspension.DispatchingOnClusters
	return ptr.Deref(suspension.Dispatching, false) || (some != nil && slices.Contains(some.ClusterNames, m.Name))
}

// untoleratedTaint returns a taint with one of these effects that the placement does not tolerate for good, or nil.
func (m member) untoleratedTaint(placement *policyv1alpha1.Placement, effects ...corev1.TaintEffect) *corev1.Taint {
	for _, taint := range m.Spec.Taints {
		tolerates := func(toleration corev1.Toleration) bool {
			return toleration.TolerationSeconds == nil && toleration.ToleratesTaint(klog.Background(), &taint, false)
		}
		if placement != nil && slices.Contains(effects, taint.Effect) &&
			!slices.ContainsFunc(placement.ClusterTolerations, tolerates) {
			return &taint
		}
	}
	return nil
}
