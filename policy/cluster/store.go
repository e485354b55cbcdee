package cluster

import (
	"maps"
	"slices"
	"sync"

	"sigs.k8s.io/controller-runtime/pkg/client"
)

// namesListed is how many of a namespace's Gateways a message names.
const namesListed = 5

// A Store holds objects by kind, namespace and name. It is safe for concurrent
// use, and its objects must not be changed. The zero Store is empty.
type Store struct {
	mu    sync.RWMutex
	kinds map[Kind]map[string]*shelf
}

// A shelf holds one kind in one namespace.
type shelf struct {
	objects map[string]client.Object
	// firstNames saves sorting a large namespace for each message. It is nil when out of date.
	firstNames []string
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
		s.kinds = map[Kind]map[string]*shelf{}
	}
	if s.kinds[key.Kind] == nil {
		s.kinds[key.Kind] = map[string]*shelf{}
	}
	shelves := s.kinds[key.Kind]
	if shelves[key.Namespace] == nil {
		shelves[key.Namespace] = &shelf{objects: map[string]client.Object{}}
	}
	shelf := shelves[key.Namespace]
	old = shelf.objects[key.Name]
	if old == nil || object == nil {
		shelf.firstNames = nil
	}
	if object != nil {
		shelf.objects[key.Name] = object
	} else if delete(shelf.objects, key.Name); len(shelf.objects) == 0 {
		delete(shelves, key.Namespace)
	}
	return old
}

// Get gives the object, or nil.
func (s *Store) Get(key Key) client.Object {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if shelf := s.kinds[key.Kind][key.Namespace]; shelf != nil {
		return shelf.objects[key.Name]
	}
	return nil
}

// All gives the store's objects of one type, in no order.
func All[T client.Object](s *Store) []T {
	var zero T
	return allOf[T](s, kindOf(zero))
}

func allOf[T client.Object](s *Store, kind Kind) (objects []T) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	for _, shelf := range s.kinds[kind] {
		for _, object := range shelf.objects {
			objects = append(objects, object.(T))
		}
	}
	return objects
}

func (s *Store) names(kind Kind, namespace string) (first []string, total int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	shelf := s.kinds[kind][namespace]
	if shelf == nil {
		return nil, 0
	}
	if shelf.firstNames == nil {
		sorted := slices.Sorted(maps.Keys(shelf.objects))
		shelf.firstNames = slices.Clone(sorted[:min(len(sorted), namesListed)])
	}
	return shelf.firstNames, len(shelf.objects)
}

// View takes the store to be the whole cluster, Secrets included.
func (s *Store) View() *View {
	return s.ViewWithSecrets(func(namespace, name string) (client.Object, error) {
		return s.Get(Key{Secret, namespace, name}), nil
	})
}

// ViewWithSecrets takes the store to be the whole cluster, but asks for Secrets
// one by one. The function gives nil for a missing one; after a Forbidden
// error, the checks that need the Secret are skipped.
func (s *Store) ViewWithSecrets(secret func(namespace, name string) (client.Object, error)) *View {
	return &View{store: s, fetch: func(key Key) (client.Object, error) {
		if key.Kind == Secret {
			return secret(key.Namespace, key.Name)
		}
		return s.Get(key), nil
	}}
}
