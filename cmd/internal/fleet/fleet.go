// Package fleet takes a snapshot of a Karmada control plane and its members,
// from their API servers or from dumps, and answers questions across them.
package fleet

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/certfence/certfence/cmd/internal/karmada"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/diagnose"
	"github.com/certfence/certfence/policy/resolver"
)

// A Fleet is a set of clusters, as they were when read.
type Fleet struct {
	// Clusters has the control plane first, and the rest by name.
	Clusters []*Cluster
	// ControlPlane is nil if none could be read.
	ControlPlane *Cluster
	// Namespace narrows what is reported, unless it is empty.
	Namespace string
	// Now is the time at which the fleet is evaluated: the present, a dump's own, or that of --at.
	Now time.Time
	// Resolver asks DNS, or repeats a dump's answers. It is closed when the command's context ends.
	Resolver *resolver.Resolver
	// Karmada knows what the control plane propagates. Without one, it goes by the marks on the members' copies.
	Karmada *karmada.ControlPlane

	// The members share the control plane's pass, so that its Secrets are parsed once.
	sharePass        sync.Once
	controlPlanePass *diagnose.Pass
}

// Readable gives the clusters that could be read.
func (f *Fleet) Readable() []*Cluster {
	return slices.DeleteFunc(slices.Clone(f.Clusters), func(c *Cluster) bool { return c.Err != nil })
}

// adopt makes a cluster the fleet's control plane.
func (f *Fleet) adopt(c *Cluster) error {
	if f.ControlPlane != nil {
		return fmt.Errorf("both %s and %s are Karmada control planes; take one fleet at a time",
			f.ControlPlane.Name, c.Name)
	}
	f.ControlPlane, f.Karmada = c, karmada.New(c.Store, func(kind cluster.Kind) bool { return c.Reader.Visible(kind, "") })
	return nil
}

// prepare indexes a cluster, and works out its role and policy. The control plane must be known by then.
func (f *Fleet) prepare(c *Cluster, policies *PolicyFlags) {
	f.identify(c)
	var invalid error
	c.Policy, invalid = policies.For(cluster.All[*corev1.ConfigMap](c.Store))
	c.PolicyErr = errors.Join(c.ListErr(cluster.ConfigMap), invalid)
}

// byRoleAndName puts the control plane first.
func byRoleAndName(a, b *Cluster) int {
	rank := func(c *Cluster) int {
		if c.Role == policy.ControlPlane {
			return 0
		}
		return 1
	}
	return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a.Name, b.Name))
}

// identify gives a context or a dump its role, and the name that Karmada knows it by.
func (f *Fleet) identify(c *Cluster) {
	if c.Role != "" {
		return
	}
	delivered := c.deliveredTo()
	c.KarmadaName, c.Role = cmp.Or(delivered, c.Name), policy.Standalone
	if delivered != "" || f.ControlPlane != nil {
		c.Role = policy.Member
	}
}
