package fix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy/cluster"
)

func (o *options) makePlan(cmd *cobra.Command, progress *cli.Progress) (*fleet.Fleet, *plan, error) {
	if !o.clearOrders {
		return o.planMembers(cmd, progress, planPruning, planMember)
	}
	return o.planClusters(cmd, progress, func(ctx context.Context, f *fleet.Fleet, c *fleet.Cluster) *plan {
		return planOrders(ctx, f, c, o.fleet.Policy.Namespace)
	})
}

// planClusters puts a plan together from each cluster's share. Only a few clusters are in memory at a time.
func (o *options) planClusters(
	cmd *cobra.Command, progress *cli.Progress, share func(context.Context, *fleet.Fleet, *fleet.Cluster) *plan,
) (*fleet.Fleet, *plan, error) {
	f, shares, err := fleet.Walk(cmd, &o.fleet, progress, func(ctx context.Context, f *fleet.Fleet, c *fleet.Cluster) *plan {
		// The control plane's policy matters only to its own Orders.
		if err := notRead(c, f.Namespace); err != nil && (o.clearOrders || c != f.ControlPlane) {
			return unread(c, err)
		}
		return share(ctx, f, c)
	})
	if err != nil {
		return nil, nil, err
	}
	for i, c := range f.Clusters {
		if c.Err != nil {
			shares[i] = unread(c, c.Err)
		}
	}
	return f, merge(shares), nil
}

// planMembers is for the plans that need a control plane.
func (o *options) planMembers(
	cmd *cobra.Command, progress *cli.Progress,
	controlPlane func(*fleet.Fleet) *plan, member func(context.Context, *planner) *plan,
) (*fleet.Fleet, *plan, error) {
	f, made, err := o.planClusters(cmd, progress, func(ctx context.Context, f *fleet.Fleet, c *fleet.Cluster) *plan {
		switch f.ControlPlane {
		case nil:
			return &plan{}
		case c:
			return controlPlane(f)
		default:
			return member(ctx, newPlanner(f, c))
		}
	})
	if err != nil {
		return nil, nil, err
	}
	if f.ControlPlane == nil {
		if i := slices.IndexFunc(f.Clusters, func(c *fleet.Cluster) bool { return c.Err != nil }); i >= 0 {
			c := f.Clusters[i]
			return nil, nil, fmt.Errorf("fix needs the Karmada control plane, and cannot read %s: %w", c.Name, c.Err)
		}
		return nil, nil, errors.New("fix needs the Karmada control plane; give its --context, or its dump with -f")
	}
	for _, kind := range []cluster.Kind{cluster.OverridePolicy, cluster.ClusterOverridePolicy} {
		if err := f.ControlPlane.ListErr(kind); apierrors.IsForbidden(err) {
			made.Notes = append(made.Notes, "Existing overrides were not checked: "+err.Error())
		} else if err != nil {
			return nil, nil, fmt.Errorf("reading the control plane's override policies: %w", err)
		}
	}
	return f, made, nil
}

// notRead says what a plan for the cluster would lack. A ListenerSet or a solver's Gateway may be in any namespace.
func notRead(c *fleet.Cluster, namespace string) error {
	err := cmp.Or(c.PolicyErr, c.ListErr(cluster.Gateway), c.ListErr(cluster.ListenerSet), c.ListErr(cluster.Certificate))
	for _, kind := range []cluster.Kind{cluster.Namespace, cluster.ClusterIssuer, cluster.Issuer, cluster.Challenge} {
		if !c.Reader.Visible(kind, namespace) {
			err = cmp.Or(err, c.ListErr(kind))
		}
	}
	return err
}

func unread(c *fleet.Cluster, err error) *plan {
	return &plan{LeftAlone: []leftAlone{leave(c.Name, cluster.Key{}, because(unreadable, "%v", err))}}
}
