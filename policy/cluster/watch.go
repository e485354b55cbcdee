package cluster

import (
	"context"
	"fmt"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apimachinery/pkg/watch"
	"k8s.io/client-go/tools/cache"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// client-go's own backoff reaches a minute, which is too long to enforce an old policy.
var (
	reconnect = wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Cap: time.Second, Jitter: 0.5, Steps: math.MaxInt}
	relist    = wait.Backoff{Duration: 250 * time.Millisecond, Factor: 2, Cap: 5 * time.Second, Jitter: 0.1, Steps: math.MaxInt}
)

// policyWatchLasts bounds how long a watch that has gone silent can hide a pause.
// The reflector resumes where it left off.
const policyWatchLasts = 10 * time.Second

// A kindWatch keeps one kind in the store. It is a reflector's store and not an
// informer, because an informer that has synced never says that it no longer is.
type kindWatch struct {
	kind   Kind
	client client.WithWatch
	scope  []client.ListOption
	live   *Live
	// state is nil until the first list has ended.
	state atomic.Pointer[watchState]
}

type watchState struct{ err error }

var _ cache.TransformingStore = (*kindWatch)(nil)

func (w *kindWatch) err() error {
	if state := w.state.Load(); state != nil {
		return state.err
	}
	return fmt.Errorf("%ss are not listed yet", w.kind)
}

func (w *kindWatch) run(ctx context.Context) {
	log := logr.FromContextOrDiscard(ctx).WithValues("kind", w.kind)
	source := &cache.ListWatch{ListWithContextFunc: w.list, WatchFuncWithContext: w.watch}
	delay := relist.DelayWithReset(clock.RealClock{}, time.Minute)
	_ = delay.Until(ctx, true, true, func(ctx context.Context) (bool, error) {
		reflector := cache.NewReflectorWithOptions(source, w.kind.New(), w, cache.ReflectorOptions{Name: string(w.kind), Backoff: &reconnect})
		if err := reflector.ListAndWatchWithContext(ctx); err != nil && ctx.Err() == nil {
			before := w.state.Swap(&watchState{fmt.Errorf("%ss cannot be listed: %w", w.kind, err)})
			if before == nil || before.err == nil {
				log.Info("cannot list this kind; whatever depends on it is admitted until that changes", "cause", err.Error())
			}
		}
		return false, nil
	})
}

func (w *kindWatch) options(raw metav1.ListOptions) []client.ListOption {
	return append(slices.Clone(w.scope), &client.ListOptions{Raw: &raw, Limit: raw.Limit, Continue: raw.Continue})
}

// list serves API servers that cannot stream a list. It strips page by page, to bound memory.
func (w *kindWatch) list(ctx context.Context, options metav1.ListOptions) (runtime.Object, error) {
	options.ResourceVersion = "" // at version 0 the server ignores the page size
	page := w.kind.newList()
	if err := w.client.List(ctx, page, w.options(options)...); err != nil {
		return nil, err
	}
	return page, meta.EachListItem(page, func(item runtime.Object) error {
		strip(item.(client.Object))
		return nil
	})
}

func (w *kindWatch) watch(ctx context.Context, options metav1.ListOptions) (watch.Interface, error) {
	events, err := w.client.Watch(ctx, w.kind.newList(), w.options(options)...)
	if err == nil && w.kind == ConfigMap {
		time.AfterFunc(policyWatchLasts, events.Stop)
	}
	return events, err
}

func (w *kindWatch) Transformer() cache.TransformFunc {
	return func(item any) (any, error) { return strip(item.(client.Object)), nil }
}

func (w *kindWatch) Add(item any) error {
	object := strip(item.(client.Object))
	w.live.put(KeyOf(object), object)
	return nil
}

func (w *kindWatch) Update(item any) error { return w.Add(item) }

func (w *kindWatch) Delete(item any) error {
	w.live.put(KeyOf(item.(client.Object)), nil)
	return nil
}

func (w *kindWatch) Replace(items []any, _ string) error {
	listed := make(map[Key]bool, len(items))
	for _, item := range items {
		object := item.(client.Object)
		listed[KeyOf(object)] = true
		w.live.put(KeyOf(object), object)
	}
	for _, object := range allOf[client.Object](&w.live.Store, w.kind) {
		if key := KeyOf(object); !listed[key] {
			w.live.put(key, nil)
		}
	}
	w.state.Store(&watchState{})
	return nil
}

func (w *kindWatch) Resync() error { return nil }
