package cluster

import (
	"maps"
	"slices"
	"sync"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// namesListed is how many of a namespace's Gateways a message names.
const namesListed = 5

// A Store holds objects by kind, namespace and name. It is safe for concurrent
// use, and its objects must not be changed. The zero Store is empty.
type Store struct {
	mu    sync.RWMutex
	kinds map[Kind]map[string]*namespaceIndex
	// bySecret leaves out the Certificates that are named after their Secret, as most are.
	bySecret map[Key][]*cmapi.Certificate
}

// A namespaceIndex holds one kind in one namespace.
type namespaceIndex struct {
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
		s.kinds = map[Kind]map[string]*namespaceIndex{}
	}
	if s.kinds[key.Kind] == nil {
		s.kinds[key.Kind] = map[string]*namespaceIndex{}
	}
	namespaces := s.kinds[key.Kind]
	if namespaces[key.Namespace] == nil {
		namespaces[key.Namespace] = &namespaceIndex{objects: map[string]client.Object{}}
	}
	index := namespaces[key.Namespace]
	old = index.objects[key.Name]
	if old == nil || object == nil {
		index.firstNames = nil
	}
	if object != nil {
		index.objects[key.Name] = object
	} else {
		delete(index.objects, key.Name)
	}
	if len(index.objects) == 0 {
		delete(namespaces, key.Namespace)
	}
	s.indexSecret(old, object)
	return old
}

// indexSecret keeps bySecret in step with one change. The caller holds s.mu.
func (s *Store) indexSecret(old, current client.Object) {
	if key, indexed := secretKey(old); indexed {
		s.bySecret[key] = slices.DeleteFunc(s.bySecret[key], func(cert *cmapi.Certificate) bool { return cert == old })
		if len(s.bySecret[key]) == 0 {
			delete(s.bySecret, key)
		}
	}
	if key, indexed := secretKey(current); indexed {
		if s.bySecret == nil {
			s.bySecret = map[Key][]*cmapi.Certificate{}
		}
		s.bySecret[key] = append(s.bySecret[key], current.(*cmapi.Certificate))
	}
}

func secretKey(object client.Object) (key Key, indexed bool) {
	cert, isCertificate := object.(*cmapi.Certificate)
	if !isCertificate || cert.Spec.SecretName == cert.Name {
		return key, false
	}
	return Key{Secret, cert.Namespace, cert.Spec.SecretName}, true
}

func (s *Store) certificatesOfSecret(namespace, name string) []*cmapi.Certificate {
	namesake, found := s.Get(Key{Certificate, namespace, name}).(*cmapi.Certificate)
	s.mu.RLock()
	defer s.mu.RUnlock()
	certs := slices.Clone(s.bySecret[Key{Secret, namespace, name}])
	if found {
		certs = append(certs, namesake)
	}
	return certs
}

// Get gives the object, or nil.
func (s *Store) Get(key Key) client.Object {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if index := s.kinds[key.Kind][key.Namespace]; index != nil {
		return index.objects[key.Name]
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
	for _, index := range s.kinds[kind] {
		for _, object := range index.objects {
			objects = append(objects, object.(T))
		}
	}
	return objects
}

func (s *Store) names(kind Kind, namespace string) (first []string, total int) {
	s.mu.Lock()
	defer s.mu.Unlock()
	index := s.kinds[kind][namespace]
	if index == nil {
		return nil, 0
	}
	if index.firstNames == nil {
		sorted := slices.Sorted(maps.Keys(index.objects))
		index.firstNames = slices.Clone(sorted[:min(len(sorted), namesListed)])
	}
	return index.firstNames, len(index.objects)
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

// ViewWith reads objects through fetch, which gives nil for one that is missing.
// The store still answers for lists, such as the Gateways of a namespace.
func (s *Store) ViewWith(fetch func(Key) (client.Object, error)) *View {
	return &View{store: s, fetch: fetch}
}
