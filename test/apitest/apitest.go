// Package apitest is a stand-in for an API server, for unit tests of timing
// and bookkeeping. It lives in memory, so it works under testing/synctest.
package apitest

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/yaml"

	"github.com/certfence/certfence/policy/cluster"
)

// A Server is a client whose requests are counted, and can be made to fail.
type Server struct {
	client.WithWatch

	mu       sync.Mutex
	requests map[string]int
	failures map[string]error
	watches  []watch.Interface
	silent   bool
}

// New starts a Server with the objects.
func New(t testing.TB, objects ...client.Object) *Server {
	t.Helper()
	template, err := cluster.NewClient(&rest.Config{})
	if err != nil {
		t.Fatal(err)
	}
	return &Server{
		WithWatch: fake.NewClientBuilder().WithScheme(template.Scheme()).WithReturnManagedFields().WithObjects(objects...).Build(),
		requests:  map[string]int{}, failures: map[string]error{},
	}
}

// Decode makes an object from formatted YAML. It panics, so that tables can call it.
func Decode[T any](format string, args ...any) *T {
	object := new(T)
	if err := yaml.UnmarshalStrict(fmt.Appendf(nil, format, args...), object); err != nil {
		panic(err)
	}
	return object
}

// Requests counts those of one sort, such as "get Gateway" or "list GatewayList".
func (s *Server) Requests(sort string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests[sort]
}

// Fail makes requests of one sort fail, or with nil work again.
func (s *Server) Fail(sort string, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failures[sort] = err
}

// Silence makes watches drop their events.
func (s *Server) Silence() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.silent = true
}

// CloseWatches ends the open watches.
func (s *Server) CloseWatches() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, w := range s.watches {
		w.Stop()
	}
	s.watches = nil
}

func (s *Server) request(verb string, object runtime.Object) error {
	sort := verb + " " + cmp.Or(object.GetObjectKind().GroupVersionKind().Kind, reflect.TypeOf(object).Elem().Name())
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requests[sort]++
	return s.failures[sort]
}

// Get implements client.Reader.
func (s *Server) Get(ctx context.Context, key client.ObjectKey, object client.Object, options ...client.GetOption) error {
	if err := s.request("get", object); err != nil {
		return err
	}
	err := s.WithWatch.Get(ctx, key, object, options...)
	if gvk, _ := s.GroupVersionKindFor(object); apierrors.IsNotFound(err) && gvk.Kind == string(cluster.Gateway) {
		return apierrors.NewNotFound(cluster.Gateway.Resource(), key.Name) // the library's plural is "gatewaies"
	}
	return err
}

// List implements client.Reader.
func (s *Server) List(ctx context.Context, list client.ObjectList, options ...client.ListOption) error {
	if err := s.request("list", list); err != nil {
		return err
	}
	return s.WithWatch.List(ctx, list, options...)
}

// Create implements client.Writer.
func (s *Server) Create(ctx context.Context, object client.Object, options ...client.CreateOption) error {
	if err := s.request("create", object); err != nil {
		return err
	}
	return s.WithWatch.Create(ctx, object, options...)
}

// Patch implements client.Writer.
func (s *Server) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	if err := s.request("patch", object); err != nil {
		return err
	}
	return s.WithWatch.Patch(ctx, object, patch, options...)
}

// Watch implements client.WithWatch. Like an older API server, it cannot stream a list.
func (s *Server) Watch(ctx context.Context, list client.ObjectList, options ...client.ListOption) (watch.Interface, error) {
	if (&client.ListOptions{}).ApplyOptions(options).AsListOptions().SendInitialEvents != nil {
		return nil, errors.New("sendInitialEvents is not supported")
	}
	w, err := s.WithWatch.Watch(ctx, list, options...)
	if err != nil {
		return nil, err
	}
	_ = s.request("watch", list) // only counted; to stop a watch, fail its list
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watches = append(s.watches, w)
	return watch.Filter(w, func(event watch.Event) (watch.Event, bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		// The receiver strips what it gets, and the stand-in shares objects between its watchers.
		event.Object = event.Object.DeepCopyObject()
		return event, !s.silent
	}), nil
}

// Start runs a task until the test ends, and lets it settle. Call it in a synctest bubble.
func Start(t *testing.T, task interface{ Start(context.Context) error }) {
	t.Helper()
	done := make(chan error)
	go func() { done <- task.Start(t.Context()) }()
	t.Cleanup(func() {
		if err := <-done; err != nil {
			t.Error(err)
		}
	})
	synctest.Wait()
}

// Pass lets a synctest bubble's time pass.
func Pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// ViewWithoutSecrets takes a store to be the whole cluster, but fails each read of a Secret.
func ViewWithoutSecrets(store *cluster.Store, err error) *cluster.View {
	return store.ViewWith(func(key cluster.Key) (client.Object, error) {
		if key.Kind == cluster.Secret {
			return nil, err
		}
		return store.Get(key), nil
	})
}
