package fleet

import (
	"cmp"
	"context"
	"errors"
	"slices"

	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/cmd/internal/karmada"
	"github.com/certfence/certfence/policy/cluster"
)

// readKarmada reads what a control plane propagates, and returns the kinds that it could not list.
func (c *Cluster) readKarmada(ctx context.Context) gaps {
	missing := gaps{}
	keep := func(kind cluster.Kind, objects []client.Object, err error) {
		if err != nil {
			missing[kind] = gap{err: err}
		} else {
			c.Store.Add(slices.DeleteFunc(objects, isUnrelatedBinding)...)
		}
	}
	works, err := listWorks(ctx, c.Client)
	keep("Work", works, err)
	for kind, empty := range map[cluster.Kind]client.ObjectList{
		"ResourceBinding":          &workv1alpha2.ResourceBindingList{},
		"PropagationPolicy":        &policyv1alpha1.PropagationPolicyList{},
		"ClusterPropagationPolicy": &policyv1alpha1.ClusterPropagationPolicyList{},
		"OverridePolicy":           &policyv1alpha1.OverridePolicyList{},
		"ClusterOverridePolicy":    &policyv1alpha1.ClusterOverridePolicyList{},
	} {
		objects, err := ListServed(ctx, c.Client, empty)
		keep(kind, objects, err)
	}
	return missing
}

func isUnrelatedBinding(object client.Object) bool {
	binding, isBinding := object.(*workv1alpha2.ResourceBinding)
	if !isBinding {
		return false
	}
	kind := cluster.Kind(binding.Spec.Resource.Kind)
	return !kind.IsOwner() && kind != cluster.Secret && kind != cluster.Certificate
}

// ListErr says why a live cluster's objects of a kind were not all read.
func (c *Cluster) ListErr(kind cluster.Kind) error { return c.gaps[kind].err }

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
