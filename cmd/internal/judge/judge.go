// Package judge connects the commands to the engine: it finds the policy, and
// judges a whole cluster's Certificates at once.
package judge

import (
	"cmp"
	"context"
	"slices"

	"golang.org/x/sync/errgroup"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/cluster"
)

// workers is high because judging is mostly waiting for DNS.
const workers = 256

// Each maps items concurrently, keeping their order. It fails only if the context ends.
func Each[In, Out any](ctx context.Context, items []In, judge func(In) Out) ([]Out, error) {
	results := make([]Out, len(items))
	var group errgroup.Group
	group.SetLimit(workers)
	for i, item := range items {
		group.Go(func() error {
			if ctx.Err() == nil {
				results[i] = judge(item)
			}
			return ctx.Err()
		})
	}
	return results, group.Wait()
}

// Sorted gives the store's objects of one type, by namespace and name.
func Sorted[T client.Object](store *cluster.Store) []T {
	return slices.SortedFunc(slices.Values(cluster.All[T](store)), ByName)
}

// ByName orders objects by namespace and name.
func ByName[T metav1.Object](a, b T) int {
	return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
}
