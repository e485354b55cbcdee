package fleet

import (
	"cmp"
	"context"
	"errors"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/certfence/certfence/cmd/internal/karmada"
	"github.com/certfence/certfence/policy/cluster"
)

// ListErr says why a live cluster's objects of a kind were not all read.
func (c *Cluster) ListErr(kind cluster.Kind) error {
	if gap, found := errors.AsType[cluster.Gap](c.Reader.ListErr(kind)); found && gap.Cause != cluster.LeftOut {
		return gap
	}
	return nil
}

// PropagationErr says why it is not known what the control plane, if there is one, propagates.
func (f *Fleet) PropagationErr() error {
	if f.ControlPlane == nil || f.Karmada.KnowsDeliveries() {
		return nil
	}
	return cmp.Or(f.ControlPlane.ListErr("ResourceBinding"),
		errors.New("the control plane's dump holds no ResourceBindings and no Works"))
}

// Sends reports whether Karmada sends one of a member's objects to it.
func (f *Fleet) Sends(member *Cluster, kind string, object metav1.Object) bool {
	key := cluster.Key{Kind: cluster.Kind(kind), Namespace: object.GetNamespace(), Name: object.GetName()}
	return f.Karmada.Sends(member.KarmadaName, key, object)
}

// Delivery says whether a Secret that the control plane issues reaches a member.
func (f *Fleet) Delivery(ctx context.Context, member *Cluster, secret types.NamespacedName) karmada.Delivery {
	copied, _ := member.Secret(ctx, secret) // one that cannot be read proves nothing
	return f.Karmada.Delivery(member.KarmadaName, f.ControlPlane.Issuing(secret), copied)
}
