package check

import (
	"cmp"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/cmd/internal/karmada"
	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

const membersListed = 5

// A delivery is what some members get from a control plane.
type delivery struct {
	karmada.Group
	fleet        *karmada.ControlPlane
	controlPlane *cluster.Store
}

func (s *site) suggestControlPlane() {
	if len(s.store.Objects(cluster.PropagationPolicy))+len(s.store.Objects(cluster.ClusterPropagationPolicy)) > 0 {
		s.note("The files hold propagation policies, so they may be the control plane's, " +
			"yet the member was taken to have all of them. To check only what the policies send, add --from-control-plane")
	}
}

func (s *site) memberSites() (sites []*site) {
	fleet := karmada.New(s.store, func(cluster.Kind) bool { return true })
	if !fleet.HasPolicies() {
		s.note("There is no propagation policy, so members get nothing to check. " +
			"Add the policies with -f or --context")
	}
	var objects []client.Object
	for _, kind := range cluster.Kinds(cluster.ForChecks | cluster.ForPolicy | cluster.ForPlacement) {
		objects = append(objects, s.store.Objects(kind)...)
	}
	predicted := fleet.Predict(append(objects, s.store.Objects(cluster.Secret)...), func(value any) bool { return manifest.PlaceholderIn(value) != "" })
	if names := predicted.Unregistered; len(names) > 0 {
		s.note("The members are taken to be those that policies name: %s. "+
			"To check others too, and to match cluster labels, add the Cluster objects with -f or --context",
			finding.Abridge(names, membersListed))
	}
	*s.notes = append(*s.notes, predicted.Notes...)
	for _, group := range predicted.Groups {
		member := *s
		member.store, member.asking, member.delivery = group.Store, group.Store, &delivery{group, fleet, s.store}
		sites = append(sites, &member)
	}
	return sites
}

// withheld says which of the objects that the checks looked for stay on the control plane, and why.
func (s *site) withheld(reads []cluster.Key) (notes []string) {
	for _, key := range reads {
		object := s.delivery.controlPlane.Get(key)
		if object == nil || s.store.Get(key) != nil || key.Kind == cluster.Secret || key.Kind == cluster.Certificate ||
			s.delivery.Failed.Has(key) {
			continue
		}
		note := manifest.Name(object)
		if entry := s.declared[key]; entry != nil {
			note += " (" + entry.Source.String() + ")"
		}
		if by := s.delivery.fleet.Claimant(object); by != "" && len(s.delivery.Members) > 0 {
			note += " is not sent to " + finding.Abridge(s.delivery.Members, membersListed) + " by " + by
		} else {
			note += " stays on the control plane: no propagation policy sends it to members"
		}
		notes = append(notes, note)
	}
	return notes
}

// worstOfMembers leaves one result for each Certificate: its worst, with all the members that have it.
func (s *site) worstOfMembers(results []result) []result {
	acted := func(r result) int {
		if r.Action == policy.Allow {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(results, func(a, b result) int {
		return cmp.Or(byName(a, b), b.verdict().Compare(a.verdict()), cmp.Compare(acted(b), acted(a)))
	})
	kept := results[:0]
	var notes []string
	for _, r := range results {
		if r.verdict().WorseThan(finding.Pass) {
			notes = append(notes, r.withheld...)
		}
		last := len(kept) - 1
		switch {
		case last < 0 || byName(kept[last], r) != 0:
			kept = append(kept, r)
		case kept[last].reasons(finding.NotApplicable) == r.reasons(finding.NotApplicable) && kept[last].Action == r.Action:
			kept[last].Members = slices.Sorted(slices.Values(slices.Concat(kept[last].Members, r.Members)))
		}
	}
	*s.notes = append(notes, *s.notes...)
	return kept
}

// where names the members that a result is about, if they are known.
func (r result) where() string {
	if len(r.Members) == 0 {
		return ""
	}
	return " on " + finding.Abridge(r.Members, membersListed)
}
