package cluster

import (
	"maps"
	"slices"
	"strings"
	"sync"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/certmanager"
)

const (
	// namesListed is how many of a namespace's Gateways a message names.
	namesListed = 5
	// maxSharers is how many Certificates of one Secret an evaluation goes through. With no limit, a scan is quadratic.
	maxSharers = 16
)

// A Store holds objects by kind, namespace and name. It is safe for concurrent
// use, and its objects must not be changed. The zero Store is empty.
type Store struct {
	mu    sync.RWMutex
	kinds map[Kind]kindIndex
	// contenders caches certmanager.Contenders, by the name of each Secret with more than maxSharers.
	contenders sync.Map
}

// A kindIndex holds the objects of one kind.
type kindIndex struct {
	byNamespace  index[string]
	byController index[types.NamespacedName]
	// bySecret leaves out the Certificates that are named after their Secret, as most are.
	bySecret index[types.NamespacedName]
}

// An index keeps groups of objects from one namespace, each sorted by name.
// Most groups hold one object or two, and a map for each would take more memory than the objects.
type index[K comparable] map[K][]client.Object

func (x index[K]) find(key K, name string) (at int, found bool) {
	return slices.BinarySearchFunc(x[key], name, func(object client.Object, name string) int {
		return strings.Compare(object.GetName(), name)
	})
}

func (x index[K]) add(key K, object client.Object) {
	at, _ := x.find(key, object.GetName())
	x[key] = slices.Insert(x[key], at, object)
}

func (x index[K]) remove(key K, object client.Object) {
	if at, _ := x.find(key, object.GetName()); len(x[key]) > 1 {
		x[key] = slices.Delete(x[key], at, at+1)
	} else {
		delete(x, key)
	}
}

// replace files current in place of old. Either may be nil, and keyOf may leave either out.
func (x index[K]) replace(old, current client.Object, keyOf func(client.Object) (key K, indexed bool)) {
	if old != nil {
		if key, indexed := keyOf(old); indexed {
			x.remove(key, old)
		}
	}
	if current != nil {
		if key, indexed := keyOf(current); indexed {
			x.add(key, current)
		}
	}
}

func controllerName(object client.Object) (name types.NamespacedName, indexed bool) {
	if ref := metav1.GetControllerOfNoCopy(object); ref != nil {
		return types.NamespacedName{Namespace: object.GetNamespace(), Name: ref.Name}, true
	}
	return name, false
}

func secretName(object client.Object) (name types.NamespacedName, indexed bool) {
	if cert, ok := object.(*cmapi.Certificate); ok && cert.Spec.SecretName != cert.Name {
		return types.NamespacedName{Namespace: cert.Namespace, Name: cert.Spec.SecretName}, true
	}
	return name, false
}

// Add stores typed objects, replacing any of the same key.
func (s *Store) Add(objects ...client.Object) {
	for _, object := range objects {
		s.put(KeyOf(object), object)
	}
}

// put stores an object, or with nil removes it, and returns the one that was there.
func (s *Store) put(key Key, object client.Object) (old client.Object) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.kinds == nil {
		s.kinds = map[Kind]kindIndex{}
	}
	k, found := s.kinds[key.Kind]
	if !found {
		k = kindIndex{index[string]{}, index[types.NamespacedName]{}, index[types.NamespacedName]{}}
		s.kinds[key.Kind] = k
	}
	old = s.get(key)
	k.byNamespace.replace(old, object, func(client.Object) (string, bool) { return key.Namespace, true })
	k.byController.replace(old, object, controllerName)
	k.bySecret.replace(old, object, secretName)
	for _, changed := range []client.Object{old, object} {
		if secret, indexed := secretName(changed); indexed {
			s.contenders.Delete(secret)
		}
	}
	return old
}

// Get returns the object, or nil.
func (s *Store) Get(key Key) client.Object {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return s.get(key)
}

func (s *Store) get(key Key) client.Object {
	namespaces := s.kinds[key.Kind].byNamespace
	if at, found := namespaces.find(key.Namespace, key.Name); found {
		return namespaces[key.Namespace][at]
	}
	return nil
}

// All returns the store's objects of one type, sorted by namespace and name.
func All[T client.Object](s *Store) []T { return as[T](s.Objects(kindFor[T]())) }

// Objects returns the store's objects of one kind, sorted by namespace and name.
func (s *Store) Objects(kind Kind) []client.Object { return s.list(kind, "") }

func (s *Store) list(kind Kind, namespace string) (objects []client.Object) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	namespaces := s.kinds[kind].byNamespace
	if namespace != "" && kind.Namespaced() {
		return slices.Clone(namespaces[namespace])
	}
	for _, name := range slices.Sorted(maps.Keys(namespaces)) {
		objects = append(objects, namespaces[name]...)
	}
	return objects
}

func as[T client.Object](objects []client.Object) []T {
	typed := slices.Grow([]T(nil), len(objects))
	for _, object := range objects {
		typed = append(typed, object.(T))
	}
	return typed
}

// Owners returns the store's Gateways, then its ListenerSets, then its Ingresses, each by namespace and name.
func (s *Store) Owners() (owners []*certmanager.Owner) {
	for _, kind := range []Kind{Gateway, ListenerSet, Ingress} {
		for _, object := range s.Objects(kind) {
			owner := certmanager.FindOwner(s.View(), string(kind), object.GetNamespace(), object.GetName())
			if owner != nil { // it may have been deleted from a live store since it was listed
				owners = append(owners, owner)
			}
		}
	}
	return owners
}

func (s *Store) controlledBy(kind Kind, namespace, owner string) []client.Object {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.Clone(s.kinds[kind].byController[types.NamespacedName{Namespace: namespace, Name: owner}])
}

func (s *Store) certificatesOfSecret(namespace, name string) (certs []*cmapi.Certificate, all bool) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	secret := types.NamespacedName{Namespace: namespace, Name: name}
	sharers := s.kinds[Certificate].bySecret[secret]
	if all = len(sharers) <= maxSharers; all {
		certs = as[*cmapi.Certificate](sharers)
	} else if few, cached := s.contenders.Load(secret); cached {
		certs = slices.Clone(few.([]*cmapi.Certificate))
	} else {
		certs = certmanager.Contenders(as[*cmapi.Certificate](sharers))
		s.contenders.Store(secret, slices.Clone(certs))
	}
	if namesake, found := s.get(Key{Certificate, namespace, name}).(*cmapi.Certificate); found {
		certs = append(certs, namesake)
	}
	return certs, all
}

func (s *Store) names(kind Kind, namespace string) (first []string, total int) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	objects := s.kinds[kind].byNamespace[namespace]
	for _, object := range objects[:min(len(objects), namesListed)] {
		first = append(first, object.GetName())
	}
	return first, len(objects)
}

// View takes the store to be the whole cluster, Secrets included.
func (s *Store) View() *View {
	return s.ViewWith(func(key Key) (client.Object, error) { return s.Get(key), nil })
}

// ViewWith reads objects through fetch, which returns nil for one that is missing.
// The store still answers for lists, such as the Gateways of a namespace.
func (s *Store) ViewWith(fetch func(Key) (client.Object, error)) *View {
	return &View{store: s, fetch: fetch}
}
