package leader

import (
	"context"
	"math"
	"sync"
	"time"

	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/controller/priorityqueue"

	"github.com/certfence/certfence/policy/cluster"
)

// slowAfter is how long an evaluation may keep a worker. It then continues outside the pool,
// so that unresponsive DNS zones delay others by no more than this, and still get a verdict.
const slowAfter = time.Second

const maxCooldown = 2 * time.Second

// A change gets a priority above normalPriority, and the latest change the highest.
const (
	normalPriority = 0
	slowPriority   = math.MinInt32
)

// A queue holds the objects that one check has yet to evaluate.
type queue struct {
	keys priorityqueue.PriorityQueue[cluster.Key]
}

func newQueue() queue {
	return queue{priorityqueue.New("", func(o *priorityqueue.Opts[cluster.Key]) {
		o.RateLimiter = workqueue.NewTypedItemExponentialFailureRateLimiter[cluster.Key](time.Second, slowestRecheck)
	})}
}

func (q queue) add(key cluster.Key, priority int, after time.Duration) {
	q.keys.AddWithOpts(priorityqueue.AddOpts{Priority: &priority, After: after}, key)
}

// retry adds the key after a delay that doubles until succeeded is called.
func (q queue) retry(key cluster.Key, priority int) {
	q.keys.AddWithOpts(priorityqueue.AddOpts{Priority: &priority, RateLimited: true}, key)
}

func (q queue) succeeded(key cluster.Key) { q.keys.Forget(key) }

// run calls evaluate for each key, never twice at once for the same one, until the context ends.
// An evaluation that calls keepWorker before slowAfter has passed keeps its worker to the end.
func (q queue) run(ctx context.Context, workers int, evaluate func(key cluster.Key, keepWorker func() bool)) {
	// Shutting the queue down while it hands out a key would leave it locked. An empty key ends the last Get instead.
	defer q.keys.ShutDown()
	context.AfterFunc(ctx, func() { q.keys.Add(cluster.Key{}) })
	var evaluating sync.WaitGroup
	defer evaluating.Wait()

	busy := make(chan struct{}, workers)
	for {
		busy <- struct{}{}
		key, _ := q.keys.Get()
		if ctx.Err() != nil {
			return
		}
		evaluating.Go(func() {
			defer q.keys.Done(key)
			release := sync.OnceFunc(func() { <-busy })
			defer release()
			started, handOff := time.Now(), time.AfterFunc(slowAfter, release)
			evaluate(key, handOff.Stop)
			handOff.Stop()
			release()
			coolDown(ctx, key, time.Since(started))
		})
	}
}

// coolDown keeps an owner of thousands of Certificates from taking a whole core while they are being made.
func coolDown(ctx context.Context, key cluster.Key, took time.Duration) {
	// Under synctest no time passes, and timers of zero that fire side by side crash Go's race detector.
	if !key.Kind.IsOwner() || took == 0 {
		return
	}
	select {
	case <-time.After(min(4*took, maxCooldown)):
	case <-ctx.Done():
	}
}
