package propagation

import (
	"maps"
	"slices"

	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	"github.com/karmada-io/karmada/pkg/util"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/cmd/internal/manifest"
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
	// registered is false if only its name is known, and not its labels or region.
	registered bool
}

func unregistered(name string) member {
	return member{Cluster: &clusterv1alpha1.Cluster{ObjectMeta: metav1.ObjectMeta{Name: name}}}
}

// findMembers gives the Cluster objects or, if there are none, the members that policies name.
func findMembers(objects []client.Object, placements []*propagation, overrides overrides) (members []member) {
	byName := map[string]member{}
	for _, object := range objects {
		if c, ok := object.(*clusterv1alpha1.Cluster); ok {
			byName[c.Name] = member{c, true}
		}
	}
	if len(byName) == 0 {
		for _, affinity := range affinitiesOf(placements, overrides) {
			for _, name := range slices.Concat(affinity.ClusterNames, affinity.ExcludeClusters) {
				byName[name] = unregistered(name)
			}
		}
	}
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		members = append(members, byName[name])
	}
	return members
}

func affinitiesOf(placements []*propagation, overrides overrides) (affinities []*policyv1alpha1.ClusterAffinity) {
	for _, p := range placements {
		affinities = append(affinities, p.spec.Placement.ClusterAffinity)
		for _, term := range p.spec.Placement.ClusterAffinities {
			affinities = append(affinities, &term.ClusterAffinity)
		}
	}
	for _, rule := range overrides.rules() {
		affinities = append(affinities, rule.TargetCluster)
	}
	return slices.DeleteFunc(affinities, func(affinity *policyv1alpha1.ClusterAffinity) bool { return affinity == nil })
}

// placement is maybe where only the scheduler could tell.
func (m member) placement(placement policyv1alpha1.Placement) likelihood {
	placed := m.matches(placement.ClusterAffinity)
	// The scheduler takes the first of these groups that fits.
	for i, term := range placement.ClusterAffinities {
		if i == 0 {
			placed = m.matches(&term.ClusterAffinity)
		} else {
			placed = max(placed, min(m.matches(&term.ClusterAffinity), maybe))
		}
	}
	if len(placement.SpreadConstraints) > 0 || len(m.Spec.Taints) > 0 {
		return min(placed, maybe)
	}
	return placed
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
	case manifest.PlaceholderIn([]any{affinity, m.Name, m.Labels}) != "":
		return maybe
	default:
		return never
	}
}
