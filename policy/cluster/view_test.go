package cluster_test

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/cluster"
)

func TestViewReadsEachObjectOnce(t *testing.T) {
	var fetched, want []cluster.Key
	view := new(cluster.Store).ViewWith(func(key cluster.Key) (client.Object, error) {
		fetched = append(fetched, key)
		return nil, nil
	})
	for i := range 100 {
		name := fmt.Sprint("shop-", i)
		want = append(want,
			cluster.Key{Kind: cluster.Gateway, Namespace: "a", Name: name},
			cluster.Key{Kind: cluster.Gateway, Namespace: "b", Name: name},
			cluster.Key{Kind: cluster.Secret, Namespace: "a", Name: name})
	}
	for range 2 {
		for i := range 100 {
			name := fmt.Sprint("shop-", i)
			view.Gateway("a", name)
			view.Gateway("b", name)
			view.Secret("a", name)
		}
	}
	if diff := cmp.Diff(want, fetched); diff != "" {
		t.Errorf("fetched (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(want, view.Reads()); diff != "" {
		t.Errorf("Reads (-want +got):\n%s", diff)
	}
}
