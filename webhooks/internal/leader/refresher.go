package leader

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
)

const (
	topologyWorkers = 4
	// preflightWorkers mostly wait for DNS.
	preflightWorkers = 64
	// lateWriters bounds the writes of evaluations that have given up their worker, so that no other waits behind them.
	lateWriters = 8
)

// A refresher keeps the latest report on each Certificate, and evaluates again only those that
// a change touches. It also keeps reports on what certfence may have denied: a request's Order,
// an Order's Challenges, and an owner's Certificates.
type refresher struct {
	*Options
	// reported is called when waiting may have a new answer for the object. It must not block.
	reported            func(cluster.Key)
	topology, preflight *check
	diagnoser           *diagnoser
	resolvers           *resolverHealth
	started             time.Time
	// swept is false until the first sweep, which covers every change before it.
	swept      atomic.Bool
	changes    atomic.Int64
	lateWrites *semaphore.Weighted
}

// A check is the leader's work for topology or for the preflight. Each has its
// own queue, so that the one never waits for the other's DNS.
type check struct {
	name    policy.Check
	queue   queue
	reports *reports
	// refresh keeps or forgets the job's report, and says when to evaluate again, if at a set time.
	refresh func(context.Context, *job) (again time.Duration, err error)
	// solved holds a solvedChallenge by its Certificate's key.
	solved sync.Map
}

func newRefresher(options *Options) *refresher {
	r := &refresher{Options: options, started: time.Now(), lateWrites: semaphore.NewWeighted(lateWriters)}
	r.resolvers = &resolverHealth{Options: options, lists: map[string]*resolverList{}}
	r.topology = &check{name: policy.TopologyCheck, queue: newQueue(), reports: newReports(), refresh: r.refreshTopology}
	r.preflight = &check{name: policy.PreflightCheck, queue: newQueue(), reports: newReports(), refresh: r.refreshPreflight}
	r.diagnoser = newDiagnoser(options, r.preflight.reports)
	return r
}

// run keeps the reports up to date until the context ends.
func (r *refresher) run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	for c, workers := range map[*check]int{r.topology: topologyWorkers, r.preflight: preflightWorkers} {
		evaluate := func(key cluster.Key, keepWorker func() bool) { r.refresh(ctx, c, key, keepWorker) }
		running.Go(func() { c.queue.run(ctx, workers, evaluate) })
	}
	var last globals
	wait.UntilWithContext(ctx, func(context.Context) {
		defer r.Auditor.SurvivePanic()
		last = r.sweepIfChanged(last)
	}, globalsPollInterval)
}

func (r *refresher) refresh(ctx context.Context, c *check, key cluster.Key, keepWorker func() bool) {
	defer func() {
		if cause := recover(); cause != nil {
			r.Auditor.LogPanic(cause)
			c.queue.retry(key, normalPriority)
		}
	}()
	eng, err := r.Engine()
	if err != nil {
		c.queue.retry(key, normalPriority) // the watch has logged it
		return
	}
	j := &job{check: c, key: key, engine: eng, last: c.reports.get(key), begunAt: c.reports.currentVersion()}
	j.object, j.keepWorker = r.Live.Store.Get(key), keepWorker
	wasWaiting := j.last.wake != ""
	if j.object == nil || j.object.GetUID() != j.last.uid {
		j.last = report{}
	}
	again, err := c.refresh(ctx, j)
	r.Auditor.Metrics.Evaluations.WithLabelValues(string(c.name)).Inc()
	if wasWaiting || c.reports.get(key).wake != "" {
		r.reported(key)
	}

	priority := c.priority(key, normalPriority)
	if again > 0 {
		c.queue.add(key, priority, again)
	}
	if err == nil {
		c.queue.succeeded(key)
		return
	}
	if !errors.Is(err, errNotYet) && ctx.Err() == nil {
		r.Auditor.Log.Error(err, "cannot annotate", "kind", key.Kind, "namespace", key.Namespace, "name", key.Name)
	}
	c.queue.retry(key, priority)
}

// priority puts an object whose DNS was slow behind all others.
func (c *check) priority(key cluster.Key, otherwise int) int {
	if c.reports.get(key).slow {
		return slowPriority
	}
	return otherwise
}

// summaries returns a Certificate's latest findings. That of a check that has not evaluated it is zero.
func (r *refresher) summaries(certificate cluster.Key) (topology, preflight summary) {
	return r.topology.reports.get(certificate).summary, r.preflight.reports.get(certificate).summary
}

// rejected counts, by finding, the Certificates that a shim would make and that certfence denies it.
func (r *refresher) rejected() map[summary]int {
	counts := map[summary]int{}
	r.topology.reports.each(func(owner report) {
		for _, f := range owner.rejected {
			counts[f]++
		}
	})
	return counts
}

func (r *refresher) totals() totals {
	sum, preflight := r.topology.reports.currentTotals(), r.preflight.reports.currentTotals()
	sum.Contradicted += preflight.Contradicted
	sum.AwaitingRetry += preflight.AwaitingRetry
	return sum
}

// waiting reports whether cert-manager has left the object waiting, though certfence
// would now admit what it tries next. why names the decision that frees it.
func (r *refresher) waiting(key cluster.Key) (uid types.UID, why string, waiting bool) {
	if _, err := r.Engine(); err != nil {
		return "", "", false
	}
	latest := r.topology.reports.get(key)
	if key.Kind == cluster.CertificateRequest {
		if preflight := r.preflight.reports.get(key); preflight.wake == "" || preflight.uid != latest.uid {
			return "", "", false
		}
	}
	return latest.uid, latest.wake, latest.wake != ""
}
