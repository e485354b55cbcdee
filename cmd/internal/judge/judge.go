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
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/certmanager"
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

// Hosts gives the store's Gateways and then its ListenerSets, each in order.
func Hosts(store *cluster.Store) []*certmanager.Host {
	var hosts []*certmanager.Host
	for _, gateway := range Sorted[*gwapi.Gateway](store) {
		hosts = append(hosts, certmanager.FindHost(store.View(), certmanager.GatewayKind, gateway.Namespace, gateway.Name))
	}
	for _, set := range Sorted[*gwapi.ListenerSet](store) {
		hosts = append(hosts, certmanager.FindHost(store.View(), certmanager.ListenerSetKind, set.Namespace, set.Name))
	}
	return hosts
}
