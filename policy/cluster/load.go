package cluster

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/validate/content"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// readsAtOnce is how many requests for single objects one cluster gets at a time.
	readsAtOnce = 64
	// After this many reads of a kind in a row have failed or been refused, the rest are not sent.
	// Each would wait for a cluster that has stopped answering, or add a line to its audit log.
	maxFailuresInARow = 64
)

var errNotServed = errors.New("the kind is not served")

// A Scope says what to list.
type Scope struct {
	Kinds []Kind
	// Namespace, if set, is the only one in which the kinds that matter to no other are listed.
	Namespace string
	// Fallback has the namespaces in which to list a kind that the user may not list in all.
	Fallback []string
	// PolicyNamespace holds the policy's ConfigMaps.
	PolicyNamespace string
	// Certificates has Secrets read with their certificates. Otherwise the API server sends only their metadata.
	Certificates bool
	// OnRead, if set, is called after each read by name, to show progress.
	OnRead func()
}

// Load lists the kinds that are not listed yet, and records a Gap for each that it cannot.
// It returns the first Gap without which a verdict could be false. With a Fallback, that is only
// a list that failed or the Certificates' own, since the user may be confined to those namespaces.
func (s *Snapshot) Load(ctx context.Context, scope Scope) error {
	s.readsCertificates, s.byName.onRead = scope.Certificates, scope.OnRead
	var lists sync.WaitGroup
	for _, kind := range scope.Kinds {
		s.mu.RLock()
		_, done := s.lists[kind]
		s.mu.RUnlock()
		if !done {
			lists.Go(func() {
				gap := s.load(ctx, kind, scope)
				s.mu.Lock()
				defer s.mu.Unlock()
				s.lists[kind] = gap
			})
		}
	}
	lists.Wait()
	for _, gap := range s.Gaps() {
		confined := gap.Cause == Forbidden && len(scope.Fallback) > 0 && (gap.Kind != Certificate || gap.ListedIn != nil)
		if gap.Kind.essential() && (gap.Cause == Failed || gap.Cause == Forbidden) && !confined {
			return gap
		}
	}
	return nil
}

func (s *Snapshot) load(ctx context.Context, kind Kind, scope Scope) *Gap {
	namespace := ""
	switch {
	case kind == ConfigMap:
		namespace = scope.PolicyNamespace
	case kinds[kind].local:
		namespace = scope.Namespace
	}
	err := s.list(ctx, kind, namespace)
	if err == nil {
		return nil
	}
	gap := gapOf(kind, err)
	if gap.Cause == Forbidden && namespace == "" && kind.Namespaced() {
		for _, fallback := range scope.Fallback {
			if err := s.list(ctx, kind, fallback); err == nil {
				gap.ListedIn = append(gap.ListedIn, fallback)
			} else if !apierrors.IsForbidden(err) {
				return new(gapOf(kind, err))
			}
		}
	}
	return &gap
}

func (s *Snapshot) list(ctx context.Context, kind Kind, namespace string) error {
	selectors := kinds[kind].selectors
	if selectors == nil {
		selectors = []string{""}
	}
	for _, selector := range selectors {
		objects, err := ListNow(ctx, s.Client, kind,
			client.InNamespace(namespace), &client.ListOptions{Raw: &metav1.ListOptions{LabelSelector: selector}})
		if apierrors.IsNotFound(err) && s.lacks(ctx, kind) {
			return errNotServed
		}
		if err != nil {
			return err
		}
		s.Store.Add(objects...)
	}
	return nil
}

// lacks reports whether the API server shows that it does not serve a kind. A list's 404 may be a proxy's.
func (s *Snapshot) lacks(ctx context.Context, kind Kind) bool {
	if kinds[kind].version.Group == "" {
		return false
	}
	served, err := s.Serves(ctx, kind)
	if served || err != nil {
		return false
	}
	// Every cluster serves Namespaces, so if they get a 404 too, discovery's came from the proxy as well.
	err = s.Client.List(ctx, &corev1.NamespaceList{}, client.Limit(1))
	return err == nil || apierrors.IsForbidden(err)
}

// Serves asks discovery, which is open to every user, whether the API server has a kind.
func (s *Snapshot) Serves(ctx context.Context, kind Kind) (served bool, err error) {
	row := kinds[kind]
	var resources metav1.APIResourceList
	err = withRetry(ctx, func() error {
		body, err := s.discovery.Get().AbsPath("/apis", row.version.String()).Do(ctx).Raw()
		served = err == nil
		_ = json.Unmarshal(body, &resources) // an answer that lists nothing does not show that the kind is missing
		return client.IgnoreNotFound(err)
	})
	isKind := func(r metav1.APIResource) bool { return r.Name == row.resource }
	return served && (len(resources.APIResources) == 0 || slices.ContainsFunc(resources.APIResources, isKind)), err
}

// byName is the state of a Snapshot's reads of single objects.
type byName struct {
	turns   chan struct{}
	onRead  func()
	results sync.Map // of func() (client.Object, error), by Key
	streaks sync.Map // of *streak, by Kind
}

// A streak counts the reads of one kind that have failed since the last that did not.
type streak struct {
	failures atomic.Int64
	lastErr  atomic.Pointer[error]
}

// readByName asks the API server once for each object.
func (s *Snapshot) readByName(ctx context.Context, key Key) (client.Object, error) {
	result, _ := s.byName.results.LoadOrStore(key, sync.OnceValues(func() (client.Object, error) {
		object, err := s.request(ctx, key)
		if s.byName.onRead != nil {
			s.byName.onRead()
		}
		if err != nil {
			return nil, s.note(key, gapOf(key.Kind, err))
		}
		if object == nil {
			_ = s.note(key, Gap{Kind: key.Kind, Cause: NotFound})
		}
		return object, nil
	}))
	return result.(func() (client.Object, error))()
}

func (s *Snapshot) request(ctx context.Context, key Key) (object client.Object, err error) {
	// client-go refuses to send such a name, and no object has it.
	if key.Name == "" || len(content.IsPathSegmentName(key.Name)) > 0 {
		return nil, nil
	}
	s.byName.turns <- struct{}{}
	defer func() { <-s.byName.turns }()
	found, _ := s.byName.streaks.LoadOrStore(key.Kind, &streak{})
	run := found.(*streak)
	if run.failures.Load() >= maxFailuresInARow {
		return nil, *run.lastErr.Load()
	}
	metadataOnly := kinds[key.Kind].metadataOnly || (key.Kind == Secret && !s.readsCertificates)
	err = withRetry(ctx, func() (err error) {
		object, err = getOne(ctx, s.Client, key, metadataOnly)
		return err
	})
	if err == nil {
		run.failures.Store(0)
	} else {
		run.lastErr.Store(&err)
		run.failures.Add(1)
	}
	return object, err
}

// Objects returns all that has been read so far, by list or by name, sorted by kind, namespace and name.
func (s *Snapshot) Objects() (objects []client.Object) {
	for kind := range kinds {
		objects = append(objects, s.Store.Objects(kind)...)
	}
	for _, result := range s.byName.results.Range {
		if object, _ := result.(func() (client.Object, error))(); object != nil {
			objects = append(objects, object)
		}
	}
	slices.SortFunc(objects, func(a, b client.Object) int { return CompareKeys(KeyOf(a), KeyOf(b)) })
	return objects
}
