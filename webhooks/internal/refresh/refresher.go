// Package refresh keeps each Certificate's latest Report, and judges again only
// those that a change touches. It also keeps Reports on what certfence may have
// denied: a request's Order, an Order's Challenges, and an owner's Certificates.
// Only the leader runs it.
package refresh

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/webhooks/internal/audit"
)

const (
	topologyWorkers = 4
	// preflightWorkers mostly wait for DNS.
	preflightWorkers = 64
	// lateWriters bounds the writes of judgements that have given up their worker, so that no other waits behind them.
	lateWriters = 8
)

// Options are what a Refresher works with.
type Options struct {
	Role   policy.Role
	Live   *cluster.Live
	Client client.Client
	// Engine fails while the policy is not known.
	Engine  func() (engine.Engine, error)
	Auditor audit.Auditor
	// Reported is called when Waiting may have a new answer for the object. It must not block.
	Reported func(cluster.Key)
}

// A Refresher serves one term of leadership.
type Refresher struct {
	Options
	topology, preflight *check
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
	// judge keeps or forgets the job's report, and says when to judge again, if at a set time.
	judge func(context.Context, *job) (again time.Duration, err error)
	// solved holds a solvedChallenge by its Certificate's key.
	solved sync.Map
}

// New makes a Refresher. Have it observe the cluster before it runs.
func New(options Options) *Refresher {
	r := &Refresher{Options: options, lateWrites: semaphore.NewWeighted(lateWriters)}
	r.topology = &check{name: policy.TopologyCheck, queue: newQueue(), reports: newReports(), judge: r.judgeTopology}
	r.preflight = &check{name: policy.PreflightCheck, queue: newQueue(), reports: newReports(), judge: r.judgePreflight}
	return r
}

// Run keeps the reports up to date until the context ends.
func (r *Refresher) Run(ctx context.Context) {
	var running sync.WaitGroup
	defer running.Wait()
	for c, workers := range map[*check]int{r.topology: topologyWorkers, r.preflight: preflightWorkers} {
		judge := func(key cluster.Key, keepWorker func() bool) { r.refresh(ctx, c, key, keepWorker) }
		running.Go(func() { c.queue.run(ctx, workers, judge) })
	}
	var last globals
	wait.UntilWithContext(ctx, func(context.Context) {
		defer r.Auditor.SurvivePanic()
		last = r.sweepIfChanged(last)
	}, globalsPollInterval)
}

func (r *Refresher) refresh(ctx context.Context, c *check, key cluster.Key, keepWorker func() bool) {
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
	if j.object == nil || j.object.GetUID() != j.last.uid {
		j.last = report{}
	}
	again, err := c.judge(ctx, j)
	r.Auditor.Metrics.Judgements.WithLabelValues(string(c.name)).Inc()
	if j.last.wake != "" || c.reports.get(key).wake != "" {
		r.Reported(key)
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
		r.Auditor.Log.Error(err, "cannot annotate a Certificate", "namespace", key.Namespace, "certificate", key.Name)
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

// Findings gives a Certificate's latest findings. That of a check that has not judged it is zero.
func (r *Refresher) Findings(certificate cluster.Key) (topology, preflight Finding) {
	return r.topology.reports.get(certificate).Finding, r.preflight.reports.get(certificate).Finding
}

// Rejected counts, by finding, the Certificates that a shim would make and that certfence denies it.
func (r *Refresher) Rejected() map[Finding]int {
	counts := map[Finding]int{}
	r.topology.reports.each(func(owner report) {
		for _, f := range owner.rejected {
			counts[f]++
		}
	})
	return counts
}

// Totals counts Certificates.
func (r *Refresher) Totals() Totals {
	totals := r.topology.reports.currentTotals()
	totals.Contradicted += r.preflight.reports.currentTotals().Contradicted
	return totals
}

// Waiting reports whether cert-manager has left the object waiting, though certfence
// would now admit what it tries next. why names the decision that frees it.
func (r *Refresher) Waiting(key cluster.Key) (uid types.UID, why string, waiting bool) {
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
