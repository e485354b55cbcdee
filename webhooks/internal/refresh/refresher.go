// Package refresh keeps each Certificate's preflight verdict true as DNS, the
// policy, issuers and Gateways change. Only the leader runs it.
package refresh

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/workqueue"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/webhooks/internal/audit"
)

const (
	// workers mostly wait for DNS.
	workers = 64
	// reviewEvery gathers changes that may concern every Certificate into one pass.
	reviewEvery = time.Second
)

// Options are what a Refresher works with.
type Options struct {
	Live   *cluster.Live
	Client client.Client
	// Engine fails while the policy is not known.
	Engine  func() (engine.Engine, error)
	Auditor audit.Auditor
	// Checked is called when a verdict has changed, or one that was asked for is ready.
	Checked func()
}

// A Refresher serves one term of leadership.
type Refresher struct {
	Options
	queue     workqueue.TypedRateLimitingInterface[cluster.Key]
	reviewAll atomic.Bool

	mu     sync.Mutex
	checks map[cluster.Key]check
	// wanted holds the Certificates for which someone needs a newer check.
	wanted map[cluster.Key]bool
}

// New makes a Refresher. Have it observe the cluster before it runs.
func New(options Options) *Refresher {
	r := &Refresher{
		Options: options, checks: map[cluster.Key]check{}, wanted: map[cluster.Key]bool{},
		queue: workqueue.NewTypedRateLimitingQueue(workqueue.NewTypedItemExponentialFailureRateLimiter[cluster.Key](time.Second, slowestRecheck)),
	}
	r.reviewAll.Store(true)
	return r
}

// Observe takes in a change to the cluster.
func (r *Refresher) Observe(key cluster.Key, old, current client.Object) {
	switch key.Kind {
	case cluster.Certificate:
		r.queue.Add(key)
	case cluster.Gateway:
		if !equality.Semantic.DeepEqual(addresses(old), addresses(current)) {
			r.reviewAll.Store(true)
		}
	case cluster.ConfigMap, cluster.Issuer, cluster.ClusterIssuer, cluster.ListenerSet:
		r.reviewAll.Store(true)
	default:
	}
}

func addresses(object client.Object) []gwapi.GatewayStatusAddress {
	if gateway, ok := object.(*gwapi.Gateway); ok {
		return gateway.Status.Addresses
	}
	return nil
}

// Run refreshes until the context ends.
func (r *Refresher) Run(ctx context.Context) {
	var working sync.WaitGroup
	for range workers {
		working.Go(func() {
			for r.next(ctx) {
			}
		})
	}
	wait.UntilWithContext(ctx, func(context.Context) {
		if r.reviewAll.Swap(false) {
			for _, cert := range cluster.All[*cmapi.Certificate](&r.Live.Store) {
				r.queue.Add(cluster.KeyOf(cert))
			}
		}
	}, reviewEvery)
	r.queue.ShutDown()
	working.Wait()
}

func (r *Refresher) next(ctx context.Context) bool {
	key, stopped := r.queue.Get()
	if stopped {
		return false
	}
	defer r.queue.Done(key)
	defer r.Auditor.SurvivePanic()
	if ctx.Err() != nil {
		return false
	}
	again, err := r.refresh(ctx, key)
	if err != nil && ctx.Err() == nil {
		r.Auditor.Log.Error(err, "cannot write the preflight verdict", "namespace", key.Namespace, "certificate", key.Name)
		r.queue.AddRateLimited(key)
		return true
	}
	r.queue.Forget(key)
	if again > 0 {
		r.queue.AddAfter(key, again)
	}
	return true
}

// Outcome gives the verdicts on a Certificate, without their messages, if DNS
// was asked no earlier than since. Otherwise it has DNS asked, and Checked called.
func (r *Refresher) Outcome(cert *cmapi.Certificate, since time.Time) (outcome policy.Outcome, ok bool) {
	key := cluster.KeyOf(cert)
	r.mu.Lock()
	defer r.mu.Unlock()
	last, found := r.checks[key]
	if found && last.uid == cert.UID && !last.at.Before(since) {
		return last.outcome, true
	}
	if !r.wanted[key] {
		r.wanted[key] = true
		r.queue.Add(key)
	}
	return outcome, false
}

// Reason gives the latest reason for a Certificate, or "".
func (r *Refresher) Reason(cert *cmapi.Certificate) policy.Reason {
	last, _ := r.recall(cluster.KeyOf(cert))
	return last.outcome.Reason
}

func (r *Refresher) recall(key cluster.Key) (last check, wanted bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.checks[key], r.wanted[key]
}

// remember keeps a check, or with nil forgets the Certificate.
func (r *Refresher) remember(key cluster.Key, latest *check) {
	r.mu.Lock()
	defer r.mu.Unlock()
	delete(r.wanted, key)
	if latest == nil {
		delete(r.checks, key)
	} else {
		r.checks[key] = *latest
	}
}
