package cluster

import (
	"context"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"sync"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/labels"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	// Objects that the cache has are checked against the API server at this rate at most.
	rechecksPerSecond = 10
	recheckBurst      = 100

	maxSecretsPerView = 16
)

// A Live cluster follows an API server. A kind that cannot be listed, because its
// CRD or a permission is missing, is unsynced until a list succeeds.
type Live struct {
	// Store holds the objects, stripped of what certfence does not read.
	Store Store

	// watches has one for each of a kind's selectors.
	watches   map[Kind][]*kindWatch
	observers []func(key Key, old, current client.Object)

	confirmations *reader
	secrets       *secretReader
	rechecks      *rate.Limiter
}

// NewLive prepares to follow a cluster: the kinds that admissions need, any others,
// and the policy ConfigMaps in one of its namespaces.
func NewLive(c client.WithWatch, policyNamespace string, others ...Kind) *Live {
	live := &Live{
		watches:       map[Kind][]*kindWatch{},
		confirmations: &reader{client: c, reads: map[Key]*sharedRead{}},
		secrets:       &secretReader{client: c},
		rechecks:      rate.NewLimiter(rechecksPerSecond, recheckBurst),
	}
	for _, kind := range append(Kinds(forServer), others...) {
		selectors := kinds[kind].selectors
		if selectors == nil {
			selectors = []string{""}
		}
		for _, text := range selectors {
			selector, err := labels.Parse(text)
			utilruntime.Must(err)
			live.watches[kind] = append(live.watches[kind], &kindWatch{kind: kind, selector: selector, client: c, live: live})
		}
	}
	live.watches[ConfigMap][0].namespace = policyNamespace
	return live
}

// Observe registers a function to call on each change, with nil for the side that does not exist.
// Call it before Start. The function must not block.
func (l *Live) Observe(observer func(key Key, old, current client.Object)) {
	l.observers = append(l.observers, observer)
}

// Start follows the cluster until the context ends.
func (l *Live) Start(ctx context.Context) error {
	var watches sync.WaitGroup
	for _, w := range slices.Concat(slices.Collect(maps.Values(l.watches))...) {
		watches.Go(func() { w.run(ctx) })
	}
	watches.Wait()
	return nil
}

// Ready fails until each kind has been listed, or found unlistable.
func (l *Live) Ready(*http.Request) error {
	for _, kind := range slices.Sorted(maps.Keys(l.watches)) { // so that the cause does not change at random
		if slices.ContainsFunc(l.watches[kind], func(w *kindWatch) bool { return w.state.Load() == nil }) {
			return fmt.Errorf("still listing %s", kind.Plural())
		}
	}
	return nil
}

// Synced says why any of the kinds cannot be relied on, if one cannot.
func (l *Live) Synced(kinds ...Kind) error {
	for _, kind := range kinds {
		if l.watches[kind] == nil {
			return fmt.Errorf("%s objects are not cached", kind)
		}
		for _, w := range l.watches[kind] {
			if err := w.err(); err != nil {
				return err
			}
		}
	}
	return nil
}

// SyncedKinds reports, for each kind that is followed, whether it is synced.
// It leaves out an optional kind that is not, since that is no fault.
func (l *Live) SyncedKinds() map[Kind]bool {
	synced := make(map[Kind]bool, len(l.watches))
	for kind := range l.watches {
		if ok := l.Synced(kind) == nil; ok || !kind.Optional() {
			synced[kind] = ok
		}
	}
	return synced
}

func (l *Live) cached(key Key) (client.Object, error) {
	if err := l.Synced(key.Kind); err != nil {
		return nil, err
	}
	return unlessTooLarge(key, l.Store.Get(key))
}

// AdmissionView reads the cache, and asks the API server about whatever the cache lacks.
func (l *Live) AdmissionView(ctx context.Context) *View {
	secret := limitSecretReads(ctx, l.confirmations.read)
	return &View{
		store: &l.Store, listed: l.listed, metadataOnly: true,
		fetch: func(key Key) (client.Object, error) {
			if key.Kind == Secret {
				return secret(key)
			}
			if object, err := l.cached(key); object != nil || err != nil {
				return object, err
			}
			return l.confirmations.read(ctx, key)
		},
		confirm: func(key Key, cached client.Object) (client.Object, error) {
			// Past the rate limit, as in a burst over many owners, trust the cached object.
			if !l.confirmations.has(key) && !l.rechecks.Allow() {
				return cached, nil
			}
			return l.confirmations.read(ctx, key)
		},
	}
}

// BackgroundView trusts the cache, and asks the API server about Secrets. It is for work that denies nothing.
func (l *Live) BackgroundView(ctx context.Context) *View {
	return l.viewWithSecrets(limitSecretReads(ctx, l.secrets.read))
}

// limitSecretReads reads one view's Secrets. Each costs a request, so past the limit they count as unreadable.
func limitSecretReads(ctx context.Context, read func(context.Context, Key) (client.Object, error)) fetchFunc {
	reads := 0
	return func(key Key) (client.Object, error) {
		reads++
		if reads > maxSecretsPerView {
			return nil, errSecretsNotRead
		}
		return read(ctx, key)
	}
}

// View trusts the cache and makes no API call, so it sees no Secret.
func (l *Live) View(context.Context) *View { return l.CacheView() }

// CacheView is View, for a caller that has no context.
func (l *Live) CacheView() *View {
	return l.viewWithSecrets(func(Key) (client.Object, error) { return nil, errSecretsNotRead })
}

// TLSView is a CacheView that takes Secrets, with their certificates, from the function.
// That returns nil for a missing one, and a Forbidden error for one that the evaluation should do without.
func (l *Live) TLSView(secret func(Key) (client.Object, error)) *View {
	view := l.viewWithSecrets(secret)
	view.metadataOnly = false
	view.listed = func(kind Kind, _ string) bool { return kind == Secret || l.Synced(kind) == nil }
	return view
}

// GetTLSSecret asks the API server for a Secret, and keeps only its certificates and the marks of its writers.
func (l *Live) GetTLSSecret(ctx context.Context, key Key) (client.Object, error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	return getOne(ctx, l.secrets.client, key, false)
}

func (l *Live) listed(kind Kind, _ string) bool { return l.Synced(kind) == nil }

func (l *Live) viewWithSecrets(secret fetchFunc) *View {
	return &View{store: &l.Store, listed: l.listed, metadataOnly: true, fetch: func(key Key) (client.Object, error) {
		if key.Kind == Secret {
			return secret(key)
		}
		return l.cached(key)
	}}
}
