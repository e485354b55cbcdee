package fix

import (
	"context"
	"fmt"

	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/karmada"
	"github.com/certfence/certfence/policy/cluster"
)

// A writtenOverride is a policy that an earlier run wrote for an owner.
type writtenOverride struct {
	*policyv1alpha1.OverridePolicy
	owner cluster.Key
	// template is nil if the control plane has no such owner.
	template client.Object
}

func writtenOverrides(f *fleet.Fleet) (written []writtenOverride) {
	for _, stored := range cluster.All[*policyv1alpha1.OverridePolicy](f.ControlPlane.Store) {
		if owner, ours := writtenFor(stored); ours && (f.Namespace == "" || f.Namespace == owner.Namespace) {
			written = append(written, writtenOverride{stored, owner, f.ControlPlane.Store.Get(owner)})
		}
	}
	return written
}

// planPruning returns the control plane's share of the plan: the overrides whose object is gone.
func planPruning(f *fleet.Fleet) *plan {
	made := &plan{}
	for _, w := range writtenOverrides(f) {
		switch {
		case w.template == nil && f.ControlPlane.Reader.Visible(w.owner.Kind, w.owner.Namespace):
			made.Removals = append(made.Removals, w.removal(because(ownerGone, "%s is gone", w.owner)))
		case w.template != nil && karmada.Outlived(w.OverridePolicy, w.template):
			made.Removals = append(made.Removals, w.removal(because(ownerGone,
				"it was written for an earlier %s; the next run examines the new one", w.owner)))
		}
	}
	return made
}

// planTakeBacks finds the overrides that have no effect on the member.
func (p *planner) planTakeBacks(made *plan) {
	for _, w := range writtenOverrides(p.Fleet) {
		copied := p.member.Store.Get(w.owner)
		if copied == nil || w.template == nil || karmada.Outlived(w.OverridePolicy, w.template) ||
			!membersOf(w.OverridePolicy).Has(p.member.KarmadaName) {
			continue
		}
		switch b := p.overrideBlocker(w.template); {
		case b == nil:
		case annotated(w.owner.Kind, copied):
			made.Removals = append(made.Removals, w.removal(&why{noEffect, b.Message}, p.member.KarmadaName))
		case b.Reason == otherOverride:
			made.Notes = append(made.Notes, fmt.Sprintf("Karmada may fail to update %s on %s, beside %s: %s.",
				w.owner, p.member.Name, w.Name, b.Message))
		}
	}
}

func (w writtenOverride) removal(reason *why, members ...string) *removal {
	return &removal{
		Namespace: w.Namespace, Policy: w.Name, Members: members, why: *reason, owner: w.owner, uid: w.UID,
	}
}

func (r *removal) carryOut(ctx context.Context, controlPlane client.Client) error {
	if len(r.Members) > 0 {
		return takeBack(ctx, controlPlane, r.owner, r.Members)
	}
	stored := &policyv1alpha1.OverridePolicy{ObjectMeta: metav1.ObjectMeta{Namespace: r.Namespace, Name: r.Policy}}
	return cluster.IgnoreGone(deleteByUID(ctx, controlPlane, stored, r.uid), cluster.OverridePolicy, r.Policy)
}
