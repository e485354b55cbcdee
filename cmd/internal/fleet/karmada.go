package fleet

import (
	"context"
	"errors"

	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// readKarmada reads what a control plane propagates, and hands each list to keep.
func (c *Cluster) readKarmada(ctx context.Context, keep func([]client.Object, error) error) {
	c.worksErr = errors.Join(
		keep(listWorks(ctx, c.Client)),
		keep(list(ctx, c.Client, &policyv1alpha1.PropagationPolicyList{})),
		keep(list(ctx, c.Client, &policyv1alpha1.ClusterPropagationPolicyList{})))
}
