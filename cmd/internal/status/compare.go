package status

import (
	"slices"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/stored"
)

// fleetPolicyName is the ConfigMap that the manual and the examples send to every member.
const fleetPolicyName = "00-fleet"

// compare adds what shows only beside the other clusters.
func (r *Report) compare() {
	publishing := slices.DeleteFunc(slices.Clone(r.Clusters), func(c *Cluster) bool { return c.Published == nil })
	compareVersions(publishing)

	members := slices.DeleteFunc(slices.Clone(publishing), func(c *Cluster) bool { return c.Role != policy.Member })
	i := slices.IndexFunc(r.Clusters, func(c *Cluster) bool { return c.Role == policy.ControlPlane })
	if i < 0 || len(members) == 0 {
		return
	}
	controlPlane := r.Clusters[i]
	if controlPlane.State != Running || controlPlane.Published == nil {
		controlPlane.notef("the fleet's policy is not known, so no member's is compared with it")
		return
	}
	for _, member := range members {
		// What a member published before it went down says nothing of what has arrived since.
		if member.State == Running {
			comparePolicy(member, controlPlane)
		}
	}
}

// compareVersions leaves out development builds, which have no order.
func compareVersions(clusters []*Cluster) {
	var newest *version.Version
	versions := map[*Cluster]*version.Version{}
	for _, c := range clusters {
		if v, err := version.ParseSemantic(c.Version); err == nil {
			versions[c] = v
			if newest == nil || newest.LessThan(v) {
				newest = v
			}
		}
	}
	for c, v := range versions {
		if v.LessThan(newest) {
			c.notef("runs %s, which is older than the fleet's newest, %s", v, newest)
		}
	}
}

func comparePolicy(member, controlPlane *Cluster) {
	const advice = "look at its ResourceBinding's Events on the control plane"
	_, hasFleetPolicy := controlPlane.source(fleetPolicyName)
	for _, theirs := range controlPlane.sources {
		// Beside 00-fleet, other ConfigMaps may be meant for some members only.
		forEveryMember := theirs.Name == fleetPolicyName || (theirs.Propagated && !hasFleetPolicy)
		ours, found := member.source(theirs.Name)
		switch {
		case !found && forEveryMember:
			member.problemf("has not received the fleet's policy: it has no %s; %s", theirs.Name, advice)
		case !found, !forEveryMember && !ours.Propagated: // the member's own of the same name, such as 99-local
		case ours.Error != "", theirs.Error != "", ours.Digest == theirs.Digest:
		case isOverridden(ours, theirs) && !forEveryMember: // as intended, such as the rollout's 00-early
		case isOverridden(ours, theirs):
			member.notef("its %s differs from the control plane's, as after an override", theirs.Name)
		default:
			member.problemf("has not received the fleet's policy: its %s is not the control plane's latest; %s",
				theirs.Name, advice)
		}
	}
}

// isOverridden reports whether Karmada delivered a differing copy after the original's last edit.
func isOverridden(delivered, original stored.Source) bool {
	return delivered.Propagated && !delivered.Changed.Before(original.Changed)
}
