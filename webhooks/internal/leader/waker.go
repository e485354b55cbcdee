package leader

import (
	"context"
	"sync"
	"time"

	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/util/workqueue"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/stored"
)

const (
	// firstWakeDelay lets cert-manager move by itself, and the other replicas catch up.
	firstWakeDelay   = 1500 * time.Millisecond
	longestWakeDelay = 30 * time.Second
	// forbiddenPause keeps refusals from filling the audit log where certfence may not patch.
	forbiddenPause = 30 * time.Second

	// A held request is certain to be waiting, and another replica may deny it again from its own DNS cache.
	maxAttemptsWhenHeld = 30
	// The others may be waiting for something else, such as a shim that is switched off.
	maxAttemptsWhenUnsure = 2

	wakesPerSecond = 20
	wakeBurst      = 200
	wakeWorkers    = 8
)

// A waitingFunc reports whether an object needs a wake. why names the decision that frees it.
type waitingFunc func(cluster.Key) (uid types.UID, why string, waiting bool)

// A waker makes cert-manager try again when what stopped it is gone, since its own retries slow
// to many minutes. It goes by the leader's reports, so it does not matter which replica denied what.
type waker struct {
	*Options
	waiting waitingFunc
	queue   workqueue.TypedDelayingInterface[*target]
	limiter *rate.Limiter

	mu sync.Mutex
	// Keying targets by hash and queueing pointers saves memory: every Gateway waits if the shim is off.
	targets        map[uint64]*target
	forbiddenUntil map[cluster.Kind]time.Time
}

// A target is a waiting object. Its attempts start again when the reason to wake it changes.
type target struct {
	key      cluster.Key
	reason   uint64
	attempts int
	due      time.Time
}

func newWaker(options *Options, waiting waitingFunc) *waker {
	return &waker{
		Options: options, waiting: waiting,
		queue:   workqueue.NewTypedDelayingQueue[*target](),
		limiter: rate.NewLimiter(wakesPerSecond, wakeBurst),
		targets: map[uint64]*target{}, forbiddenUntil: map[cluster.Kind]time.Time{},
	}
}

// consider has the waker read the object's report.
func (w *waker) consider(key cluster.Key) {
	w.mu.Lock()
	defer w.mu.Unlock()
	id := hash(key)
	if w.targets[id] == nil {
		w.targets[id] = &target{key: key}
	}
	w.queue.Add(w.targets[id])
}

// run wakes cert-manager until the context ends.
func (w *waker) run(ctx context.Context) {
	context.AfterFunc(ctx, w.queue.ShutDown)
	var running sync.WaitGroup
	for range wakeWorkers {
		running.Go(func() {
			for t, stopped := w.queue.Get(); !stopped; t, stopped = w.queue.Get() {
				w.process(ctx, t)
			}
		})
	}
	running.Wait()
}

func (w *waker) process(ctx context.Context, t *target) {
	defer w.queue.Done(t)
	defer w.Auditor.SurvivePanic()
	due := w.takeAttempt(t)
	if !due {
		return
	}
	if err := w.limiter.Wait(ctx); err != nil {
		return
	}
	// The wait may have been long.
	uid, _, waiting := w.waiting(t.key)
	if object := w.Live.Store.Get(t.key); waiting && object != nil && object.GetUID() == uid {
		now := time.Now().UTC().Format(time.RFC3339Nano)
		err := patchAnnotations(ctx, w.Client, object, map[string]string{stored.WakeKey: now})
		w.recordResult(ctx, t.key, err)
	}
}

// takeAttempt reports whether to wake the object now, and queues it for its next attempt.
func (w *waker) takeAttempt(t *target) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	id := hash(t.key)
	if w.targets[id] != t {
		return false // it was forgotten while it was in the queue
	}
	uid, why, waiting := w.waiting(t.key)
	now := time.Now()
	// Most installs may not patch owners, and their shims retry by themselves.
	leftToShim := t.key.Kind.IsOwner() && now.Before(w.forbiddenUntil[t.key.Kind])
	if !waiting || leftToShim {
		delete(w.targets, id)
		return false
	}
	if reason := hash(string(uid) + why); reason != t.reason {
		t.reason, t.attempts, t.due = reason, 0, now.Add(firstWakeDelay)
	}
	if t.attempts >= maxAttempts(t.key.Kind) {
		return false
	}
	if until := w.forbiddenUntil[t.key.Kind]; t.due.Before(until) {
		t.due = until
	}
	isDue := !now.Before(t.due)
	if isDue {
		t.attempts++
		t.due = now.Add(min(firstWakeDelay<<min(t.attempts, 8), longestWakeDelay))
	}
	w.queue.AddAfter(t, t.due.Sub(now))
	return isDue
}

func maxAttempts(kind cluster.Kind) int {
	if kind == cluster.CertificateRequest {
		return maxAttemptsWhenHeld
	}
	return maxAttemptsWhenUnsure
}

func (w *waker) recordResult(ctx context.Context, key cluster.Key, err error) {
	log := w.Auditor.Log.WithValues("kind", key.Kind, "namespace", key.Namespace, "name", key.Name)
	switch {
	case err == nil:
		w.Auditor.Metrics.Wakes.WithLabelValues(string(key.Kind)).Inc()
		log.Info("woke cert-manager")
	case apierrors.IsConflict(err), apierrors.IsNotFound(err), ctx.Err() != nil:
		// Someone else's write has woken it.
	case apierrors.IsForbidden(err):
		w.mu.Lock()
		defer w.mu.Unlock()
		if w.forbiddenUntil[key.Kind].IsZero() {
			log.Info("may not wake cert-manager; it will come back at its own retry", "cause", err.Error())
		}
		w.forbiddenUntil[key.Kind] = time.Now().Add(forbiddenPause)
	default:
		log.Error(err, "cannot wake cert-manager")
	}
}
