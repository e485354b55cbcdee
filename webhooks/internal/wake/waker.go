// Package wake makes cert-manager try again when what stopped it is gone,
// since its own retries slow to many minutes. Whom to wake follows from the
// cluster's state alone, so it does not matter which replica denied what.
// Only the leader runs it.
package wake

import (
	"context"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/time/rate"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/webhooks/internal/annotate"
	"github.com/certfence/certfence/webhooks/internal/audit"
)

const annotation = "certfence.io/wake"

const (
	tick = 250 * time.Millisecond
	// sweepAtLeastEvery catches what no watch shows, such as a deleted Secret.
	sweepAtLeastEvery = 30 * time.Second
	// settle lets cert-manager move by itself, and the other replicas catch up.
	settle        = 1500 * time.Millisecond
	slowestRepeat = 30 * time.Second
	// forbiddenPause spares the audit log where the permission to patch was not given.
	forbiddenPause = 30 * time.Second

	wakesPerSecond = 20
	wakeBurst      = 200
	wakesAtOnce    = 8
)

// Options are what a Waker works with.
type Options struct {
	Live   *cluster.Live
	Client client.Client
	// Engine fails while the policy is not known.
	Engine  func() (engine.Engine, error)
	Auditor audit.Auditor
	// Preflights may be nil in a role without that check.
	Preflights Preflights
}

// A Waker serves one term of leadership.
type Waker struct {
	Options
	changed atomic.Bool
	limiter *rate.Limiter

	nextSweep      time.Time
	attempts       map[sleeperID]attempts
	heldSince      map[types.UID]time.Time
	forbiddenUntil map[cluster.Kind]time.Time
}

// A sleeper is an object that cert-manager has left waiting, though nothing of certfence's is in its way.
type sleeper struct {
	object client.Object
	// why is the decision that frees it. Another one earns it new attempts.
	why string
	// patience is how many wakes it is worth.
	patience int
}

type sleeperID struct {
	uid types.UID
	why string
}

type attempts struct {
	made int
	due  time.Time
}

// New makes a Waker. Have it told of changes before it runs.
func New(options Options) *Waker {
	return &Waker{Options: options, limiter: rate.NewLimiter(wakesPerSecond, wakeBurst), forbiddenUntil: map[cluster.Kind]time.Time{}}
}

// Changed asks for another look at the cluster.
func (w *Waker) Changed() { w.changed.Store(true) }

// Run wakes cert-manager until the context ends.
func (w *Waker) Run(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		defer w.Auditor.SurvivePanic()
		eng, err := w.Engine()
		if err != nil || !w.changed.Swap(false) && eng.Now.Before(w.nextSweep) {
			return
		}
		w.nextSweep = eng.Now.Add(sweepAtLeastEvery)
		sleepers := w.sleepers(ctx, eng)
		took := time.Since(eng.Now)
		w.wake(ctx, w.due(sleepers, eng.Now))
		// A large, busy cluster must not keep a core sweeping.
		time.Sleep(min(4*took, time.Second))
	}, tick)
}

func (w *Waker) sweepBy(deadline time.Time) {
	if deadline.Before(w.nextSweep) {
		w.nextSweep = deadline
	}
}

// due picks the sleepers to wake now, and forgets the attempts on those that have moved.
func (w *Waker) due(sleepers []sleeper, now time.Time) (due []sleeper) {
	before := w.attempts
	w.attempts = make(map[sleeperID]attempts, len(sleepers))
	for _, s := range sleepers {
		id := sleeperID{s.object.GetUID(), s.why}
		a, known := before[id]
		if !known {
			a.due = now.Add(settle)
		}
		if paused := w.forbiddenUntil[cluster.KeyOf(s.object).Kind]; a.due.Before(paused) {
			a.due = paused
		}
		if a.made < s.patience && !now.Before(a.due) && w.limiter.AllowN(now, 1) {
			due = append(due, s)
			a.made++
			a.due = now.Add(min(settle<<min(a.made, 8), slowestRepeat))
		}
		if a.made < s.patience {
			w.sweepBy(a.due)
		}
		w.attempts[id] = a
	}
	return due
}

func (w *Waker) wake(ctx context.Context, sleepers []sleeper) {
	failures := make([]error, len(sleepers))
	var group errgroup.Group
	group.SetLimit(wakesAtOnce)
	for i, s := range sleepers {
		group.Go(func() error {
			failures[i] = annotate.Object(ctx, w.Client, s.object, map[string]string{annotation: time.Now().UTC().Format(time.RFC3339Nano)})
			return nil
		})
	}
	_ = group.Wait() // the failures are in the slice
	for i, s := range sleepers {
		w.account(ctx, s, failures[i])
	}
}

func (w *Waker) account(ctx context.Context, s sleeper, err error) {
	key := cluster.KeyOf(s.object)
	log := w.Auditor.Log.WithValues("kind", key.Kind, "namespace", key.Namespace, "name", key.Name)
	switch {
	case err == nil:
		w.Auditor.Metrics.Wakes.WithLabelValues(string(key.Kind)).Inc()
		log.Info("woke cert-manager")
	case apierrors.IsConflict(err), apierrors.IsNotFound(err), ctx.Err() != nil:
		// Someone else's write has woken it.
	case apierrors.IsForbidden(err):
		if time.Now().After(w.forbiddenUntil[key.Kind]) {
			log.Info("may not wake cert-manager; it will come back at its own retry", "cause", err.Error())
		}
		w.forbiddenUntil[key.Kind] = time.Now().Add(forbiddenPause)
	default:
		log.Error(err, "cannot wake cert-manager")
	}
}
