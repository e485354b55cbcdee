package cluster

import (
	"context"
	"fmt"
	"math"
	"runtime/debug"
	"sync/atomic"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	"github.com/go-logr/logr"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metainternalversion "k8s.io/apimachinery/pkg/apis/meta/internalversion"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// client-go's own backoff reaches a minute, which is too long to enforce an old policy.
var (
	reconnect = wait.Backoff{
		Duration: 250 * time.Millisecond, Factor: 2, Cap: time.Second, Jitter: 0.5, Steps: math.MaxInt,
	}
	relist = wait.Backoff{
		Duration: 250 * time.Millisecond, Factor: 2, Cap: 5 * time.Second, Jitter: 0.1, Steps: math.MaxInt,
	}
)

// policyWatchTTL bounds how long a stalled watch can hide a policy change, such as a pause.
// The reflector resumes where it left off.
const policyWatchTTL = 10 * time.Second

// A kindWatch keeps one kind in the store. It is a reflector's store and not an
// informer, because an informer keeps reporting itself synced after its watch fails.
type kindWatch struct {
	kind   Kind
	client client.WithWatch
	// namespace and selector narrow it, unless they are empty.
	namespace string
	selector  labels.Selector
	live      *Live
	log       logr.Logger
	// state is nil until the first list has ended.
	state atomic.Pointer[watchState]
}

type watchState struct{ err error }

var _ cache.TransformingStore = (*kindWatch)(nil)

func (w *kindWatch) err() error {
	if state := w.state.Load(); state != nil {
		return state.err
	}
	return fmt.Errorf("%s are not listed yet", w.kind.Plural())
}

func (w *kindWatch) run(ctx context.Context) {
	w.log = logr.FromContextOrDiscard(ctx).WithValues("kind", w.kind)
	source := &cache.ListWatch{ListWithContextFunc: w.list, WatchFuncWithContext: w.watch}
	delay := relist.DelayWithReset(clock.RealClock{}, time.Minute)
	_ = delay.Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		options := cache.ReflectorOptions{Name: string(w.kind), Backoff: &reconnect}
		reflector := cache.NewReflectorWithOptions(source, w.kind.New(), w, options)
		if err := reflector.ListAndWatchWithContext(ctx); err != nil && ctx.Err() == nil {
			w.fail(ctx, err)
		}
		return false, nil
	})
}

// fail marks the kind as unsynced, and logs that once.
func (w *kindWatch) fail(ctx context.Context, err error) {
	before := w.state.Swap(&watchState{fmt.Errorf("%s cannot be listed: %w", w.kind.Plural(), err)})
	consequence := "whatever depends on it is admitted until that changes"
	if w.kind.Optional() {
		consequence = "it is optional, and the checks that need it are skipped"
	}
	if before == nil || before.err == nil {
		w.log.Info("cannot list this kind; "+consequence, "cause", err.Error())
	}
	if !w.kind.Optional() {
		return
	}
	// Lists are read from the store, and must not show what may have changed since.
	w.removeAllBut(nil)
	if apierrors.IsForbidden(err) {
		select {
		case <-ctx.Done():
		case <-time.After(refusalTTL):
		}
	}
}

func (w *kindWatch) options(raw metav1.ListOptions) []client.ListOption {
	return []client.ListOption{&client.ListOptions{
		Namespace: w.namespace, LabelSelector: w.selector, Raw: &raw, Limit: raw.Limit, Continue: raw.Continue,
	}}
}

// list serves API servers that cannot stream a list. It strips page by page, to bound memory.
func (w *kindWatch) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	options.ResourceVersion = "" // at version 0 the server ignores the page size
	page := w.kind.newList()
	if err := w.client.List(ctx, page, w.options(options)...); err != nil {
		return nil, err
	}
	kept := &metainternalversion.List{
		ListMeta: metav1.ListMeta{ResourceVersion: page.GetResourceVersion(), Continue: page.GetContinue()},
	}
	return kept, meta.EachListItemWithAlloc(page, func(item runtime.Object) error {
		kept.Items = append(kept.Items, w.keep(item.(client.Object)))
		return nil
	})
}

// spent stands for every spent object in a list.
var spent = &cmacme.Order{Status: cmacme.OrderStatus{State: cmacme.Valid}}

// keep strips a listed object. For one that has not changed it returns the stored one,
// so that a relist does not hold a second copy of the whole kind.
func (w *kindWatch) keep(object client.Object) client.Object {
	if isSpent(object) {
		return spent
	}
	stored := w.live.Store.Get(KeyOf(object))
	if stored != nil && stored.GetUID() == object.GetUID() && stored.GetResourceVersion() == object.GetResourceVersion() {
		return stored
	}
	return strip(object)
}

func (w *kindWatch) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	events, err := w.client.Watch(ctx, w.kind.newList(), w.options(options)...)
	if err == nil && w.kind == ConfigMap {
		events = endAfter(policyWatchTTL, events)
	}
	return events, err
}

// endAfter ends a watch cleanly. Stop alone can deliver the closed stream as an
// error event, which the reflector logs and answers with a new list.
func endAfter(ttl time.Duration, events watch.Interface) watch.Interface {
	var ended atomic.Bool
	time.AfterFunc(ttl, func() {
		ended.Store(true)
		events.Stop()
	})
	return watch.Filter(events, func(event watch.Event) (watch.Event, bool) { return event, !ended.Load() })
}

func (w *kindWatch) Transformer() cache.TransformFunc {
	return func(item any) (any, error) { return w.keep(item.(client.Object)), nil }
}

func (w *kindWatch) Add(item any) error {
	if isSpent(item.(client.Object)) {
		return w.Delete(item)
	}
	object := strip(item.(client.Object))
	w.put(KeyOf(object), object)
	return nil
}

func (w *kindWatch) Update(item any) error { return w.Add(item) }

func (w *kindWatch) Delete(item any) error {
	w.put(KeyOf(item.(client.Object)), nil)
	return nil
}

func (w *kindWatch) Replace(items []any, _ string) error {
	listed := make(map[Key]bool, len(items))
	for _, item := range items {
		if object := item.(client.Object); !isSpent(object) {
			listed[KeyOf(object)] = true
			w.put(KeyOf(object), object)
		}
	}
	w.removeAllBut(listed)
	w.state.Store(&watchState{})
	return nil
}

func (w *kindWatch) removeAllBut(listed map[Key]bool) {
	for _, object := range w.live.Store.Objects(w.kind) {
		ours := len(w.live.watches[w.kind]) == 1 || wasEmptied(object) || w.selector.Matches(labels.Set(object.GetLabels()))
		if key := KeyOf(object); ours && !listed[key] {
			w.put(key, nil)
		}
	}
}

func (w *kindWatch) Resync() error { return nil }

// put stores an object, or with nil removes it, and tells the observers if that is a change.
func (w *kindWatch) put(key Key, current client.Object) {
	old := w.live.Store.put(key, current)
	w.live.confirmations.forget(key)
	if old == nil && current == nil {
		return
	}
	if old != nil && current != nil && old.GetResourceVersion() == current.GetResourceVersion() {
		return
	}
	for _, observe := range w.live.observers {
		err := catchPanic(func() { observe(key, old, current) })
		if err != nil {
			w.log.Error(err, "an observer failed", "namespace", key.Namespace, "name", key.Name)
		}
	}
}

// catchPanic keeps a bug in a background goroutine from taking the webhooks down.
func catchPanic(f func()) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	f()
	return nil
}
