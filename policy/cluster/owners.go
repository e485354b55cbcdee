package cluster

import (
	"cmp"
	"slices"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/certmanager"
)

// Owners gives the store's Gateways, then its ListenerSets, then its Ingresses, each by namespace and name.
func (s *Store) Owners() (owners []*certmanager.Owner) {
	for _, kind := range []Kind{Gateway, ListenerSet, Ingress} {
		objects := allOf[client.Object](s, kind)
		slices.SortFunc(objects, func(a, b client.Object) int {
			return cmp.Or(cmp.Compare(a.GetNamespace(), b.GetNamespace()), cmp.Compare(a.GetName(), b.GetName()))
		})
		for _, object := range objects {
			owner := certmanager.FindOwner(s.View(), string(kind), object.GetNamespace(), object.GetName())
			if owner != nil { // it may have been deleted from a live store since it was listed
				owners = append(owners, owner)
			}
		}
	}
	return owners
}
