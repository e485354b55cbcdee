// Package leader does the work that only one replica may do: it keeps verdicts up to date,
// reports the cause of each certificate's problem, wakes cert-manager when a hold ends, frees
// the slots of stuck Orders, and publishes the status and the cluster's gauges.
package leader

import (
	"cmp"
	"context"
	"sync"
	"sync/atomic"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	appsv1 "k8s.io/api/apps/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/slots"
	"github.com/certfence/certfence/policy/stored"
	"github.com/certfence/certfence/webhooks/internal/audit"
	"github.com/certfence/certfence/webhooks/internal/policies"
)

// nearlyFull is the percentage of slots from which the status shows them, as the alert does.
const nearlyFull = 80

// Options are what a Leader works with.
type Options struct {
	Role                         policy.Role
	Version, Namespace, Instance string
	// Elect is false if this is the only replica.
	Elect bool
	// Slots is how many Challenges cert-manager works on at once, or 0 to read that from its Deployment.
	Slots int
	Waits slots.Waits

	Config *rest.Config
	Live   *cluster.Live
	// Client writes other people's objects, and Own the Lease and the status.
	Client client.Client
	Own    kubernetes.Interface
	// Engine fails while the policy is not known.
	Engine   func() (engine.Engine, error)
	Policies *policies.Keeper
	Auditor  audit.Auditor
	Replica  func() stored.Replica
}

// slotCount assumes cert-manager's default if it finds several Deployments, since any tenant can make one.
func (o *Options) slotCount() int {
	count := o.Slots
	if count == 0 {
		if found := certmanager.ControllerProgram.Find(cluster.All[*appsv1.Deployment](&o.Live.Store), nil); len(found) == 1 {
			count = certmanager.ReadController(found[0], func(_, _, _ string) string { return "" }).Slots
		}
	}
	return cmp.Or(max(count, 0), certmanager.DefaultSlots)
}

// A Leader runs on every replica, and works while its replica holds the Lease.
type Leader struct {
	options *Options
	// current is nil between terms.
	current atomic.Pointer[term]
}

// New makes a Leader. Call it before the cache starts.
func New(options Options) *Leader {
	l := &Leader{options: &options}
	options.Live.Observe(func(key cluster.Key, old, current client.Object) {
		if t := l.current.Load(); t != nil {
			t.observe(key, old, current)
		}
	})
	return l
}

// Start leads whenever it is elected, until the context ends.
func (l *Leader) Start(ctx context.Context) error {
	if !l.options.Elect {
		l.lead(ctx)
		return nil
	}
	lock, err := newLock(l.options)
	for err == nil && ctx.Err() == nil {
		err = leadOnce(ctx, lock, l.lead)
	}
	return err
}

func (l *Leader) lead(ctx context.Context) {
	t := newTerm(l.options)
	l.current.Store(t)
	defer l.current.Store(nil)
	t.Auditor.Metrics.Leader.Set(1)
	defer t.Auditor.Metrics.Leader.Set(0)
	ctrlmetrics.Registry.MustRegister(gauges{t.refresher})
	defer ctrlmetrics.Registry.Unregister(gauges{t.refresher})

	var publishing sync.WaitGroup
	defer publishing.Wait()
	publishing.Go(func() { newPublisher(l.options, t.status).run(ctx) })
	t.run(ctx)
}

// A term is one period of leadership. It starts from the cluster's state, and nothing carries over.
type term struct {
	*refresher
	waker *waker
}

func newTerm(options *Options) *term {
	t := &term{refresher: newRefresher(options)}
	t.waker = newWaker(options, t.waiting)
	t.reported = t.waker.consider
	return t
}

// run returns once the context has ended and all work has stopped.
func (t *term) run(ctx context.Context) {
	var working sync.WaitGroup
	clearer := &clearer{refresher: t.refresher, redirected: map[cluster.Key]types.UID{}}
	for _, work := range []func(context.Context){
		t.refresher.run, t.diagnoser.run, t.waker.run, t.resolvers.run, clearer.run,
	} {
		working.Go(func() { work(ctx) })
	}
	working.Wait()
}

// status returns false while the policy is not known.
func (t *term) status() (stored.Status, bool) {
	if _, err := t.Engine(); err != nil {
		return stored.Status{}, false
	}
	inForce, sources := t.Policies.Describe()
	counts := t.totals()
	status := stored.Status{
		Version: t.Version, Role: t.Role, Replica: t.Replica(),
		Policy: *inForce, PolicyHash: inForce.Hash(), Sources: sources,
		Held: counts.Held, Rejected: counts.Rejected, Contradicted: counts.Contradicted,
		FailingResolvers: t.resolvers.failing(), WatchesSecrets: t.diagnoser.secrets.allowed.Load(),
	}
	if used, all := slots.Used(cluster.All[*cmacme.Challenge](&t.Live.Store)), t.slotCount(); used*100 >= all*nearlyFull {
		status.SlotsUsed, status.Slots = used, all
	}
	return status, true
}
