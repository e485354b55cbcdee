package fix

import (
	"errors"

	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/judge"
	"github.com/certfence/certfence/policy/cluster"
)

// storedOverrides are the override policies on the control plane that concern fix.
type storedOverrides struct {
	// ours are those that earlier runs wrote, in order.
	ours []*policyv1alpha1.OverridePolicy
	// forbidden says which policies may not be listed, and so are missing here.
	forbidden error
}

func readOverrides(f *fleet.Fleet) (*storedOverrides, error) {
	s := &storedOverrides{}
	for _, kind := range []cluster.Kind{"OverridePolicy", "ClusterOverridePolicy"} {
		err := f.ControlPlane.ListErr(kind)
		if err != nil && !apierrors.IsForbidden(err) {
			return nil, err
		}
		s.forbidden = errors.Join(s.forbidden, err)
	}
	for _, p := range judge.Sorted[*policyv1alpha1.OverridePolicy](f.ControlPlane.Store) {
		if _, ours := writtenFor(p); ours && (f.Namespace == "" || f.Namespace == p.Namespace) {
			s.ours = append(s.ours, p)
		}
	}
	return s, nil
}

// objectToConflict looks for another override of a trigger of an object, on one member. It would undo
// ours or, worse, fail on the missing annotation, and Karmada would then stop updating the object.
func (p *planner) objectToConflict(member *fleet.Cluster, owner cluster.Key) *why {
	template := p.fleet.ControlPlane.Store.Get(owner)
	if template == nil {
		return nil
	}
	for _, key := range triggers(owner.Kind) {
		if other := p.fleet.Karmada.Overriding(member.KarmadaName, template, key).Needs; other.Name != "" {
			return because(otherOverride, "%s also overrides the annotation %s; take that out of it first", describe(other), key)
		}
	}
	return nil
}
