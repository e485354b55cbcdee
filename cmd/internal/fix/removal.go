package fix

import (
	"context"
	"errors"
	"fmt"

	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy/cluster"
)

var errOwnerBack = errors.New("it is kept, since an object of that name exists again")

// planRemovals looks over the overrides that earlier runs wrote.
func (p *planner) planRemovals(ctx context.Context, made *plan) {
	for _, stored := range p.stored.ours {
		owner, _ := writtenFor(stored)
		r := &removal{Namespace: stored.Namespace, Policy: stored.Name, owner: owner, uid: stored.UID}
		if p.isGone(ctx, owner) {
			r.why = *because(ownerGone, "%s is gone", describe(owner))
			made.Removals = append(made.Removals, r)
			continue
		}
		members := membersOf(stored)
		for _, member := range p.fleet.Readable() {
			copied := member.Store.Get(owner)
			if copied == nil || !members.Has(member.KarmadaName) {
				continue
			}
			obstacle := p.objectToOverriding(member, owner, copied)
			switch {
			case obstacle == nil:
			case annotated(owner.Kind, copied):
				r.Members, r.why = append(r.Members, member.KarmadaName), why{noEffect, obstacle.Message}
			case obstacle.Reason == otherOverride:
				made.Notes = append(made.Notes, fmt.Sprintf("Karmada may fail to update %s on %s, beside %s: %s.",
					describe(owner), member.Name, stored.Name, obstacle.Message))
			}
		}
		if len(r.Members) > 0 {
			made.Removals = append(made.Removals, r)
		}
	}
}

// isGone is true only if the control plane is known to lack the object.
func (p *planner) isGone(ctx context.Context, owner cluster.Key) bool {
	controlPlane := p.fleet.ControlPlane
	switch {
	case controlPlane.Store.Get(owner) != nil:
		return false
	case controlPlane.Client != nil:
		return confirmGone(ctx, controlPlane.Client, owner) == nil
	default: // a dump may leave Ingresses out
		return owner.Kind != cluster.Ingress || len(cluster.All[*networkingv1.Ingress](controlPlane.Store)) > 0
	}
}

func confirmGone(ctx context.Context, controlPlane client.Reader, owner cluster.Key) error {
	err := controlPlane.Get(ctx, client.ObjectKey{Namespace: owner.Namespace, Name: owner.Name}, owner.Kind.New())
	if err == nil {
		return errOwnerBack
	}
	return fleet.IgnoreGone(err, ownerResources[owner.Kind], owner.Name)
}

func (r *removal) carryOut(ctx context.Context, controlPlane client.Client) error {
	if len(r.Members) > 0 {
		return takeBack(ctx, controlPlane, r.owner, r.Members)
	}
	if err := confirmGone(ctx, controlPlane, r.owner); err != nil {
		return err
	}
	stored := &policyv1alpha1.OverridePolicy{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: r.Policy}}
	err := controlPlane.Delete(ctx, stored, client.Preconditions{UID: &r.uid})
	return fleet.IgnoreGone(err, "overridepolicies", r.Policy)
}
