package webhooks

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlmetrics "sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/webhooks/internal/audit"
	"github.com/certfence/certfence/webhooks/internal/census"
	"github.com/certfence/certfence/webhooks/internal/refresh"
	"github.com/certfence/certfence/webhooks/internal/wake"
)

const (
	leaseName     = "certfence"
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	retryPeriod   = 2 * time.Second
)

// leadership runs the work of which a cluster needs just one. The manager's own
// election would end the process on losing the lease, and the webhooks with it.
type leadership struct {
	*server
	auditor audit.Auditor
	// onResign has a function called at the signal to stop, so that another replica leads while this one drains.
	onResign func(func()) func() bool

	// oneTerm keeps a term from starting before the last has ended.
	oneTerm sync.Mutex
	current atomic.Pointer[term]
}

type term struct {
	// refresher is nil in a role without the preflight check.
	refresher *refresh.Refresher
	waker     *wake.Waker
}

func (s *server) newLeadership(signalled context.Context) *leadership {
	l := &leadership{server: s, auditor: s.auditor("leader"), onResign: func(f func()) func() bool { return context.AfterFunc(signalled, f) }}
	s.live.Observe(func(key cluster.Key, old, current client.Object) {
		if t := l.current.Load(); t != nil {
			t.waker.Changed()
			if t.refresher != nil {
				t.refresher.Observe(key, old, current)
			}
		}
	})
	return l
}

func (l *leadership) Start(ctx context.Context) error {
	ctx, resign := context.WithCancel(ctx)
	defer resign()
	defer l.onResign(resign)()
	if !l.LeaderElect {
		l.lead(ctx)
		return nil
	}
	identity := resourcelock.ResourceLockConfig{Identity: l.instance + "_" + string(uuid.NewUUID())}
	lock, err := resourcelock.NewFromKubeconfig(resourcelock.LeasesResourceLock, l.Namespace, leaseName, identity, l.config, renewDeadline)
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
			Lock: lock, LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod, ReleaseOnCancel: true,
			Callbacks: leaderelection.LeaderCallbacks{OnStartedLeading: l.lead, OnStoppedLeading: func() {}},
		})
		if err != nil {
			return err
		}
		elector.Run(ctx)
	}
	return nil
}

// lead serves one term. It starts from the cluster's state, and nothing carries over.
func (l *leadership) lead(ctx context.Context) {
	l.oneTerm.Lock()
	defer l.oneTerm.Unlock()
	t := &term{waker: wake.New(wake.Options{Live: l.live, Client: l.writer, Engine: l.engine, Auditor: l.auditor})}
	count := &census.Census{Store: &l.live.Store, View: l.live.CensusView, Engine: l.engine, Slots: l.ChallengeSlots}
	if l.Role.ChecksPreflight() {
		t.refresher = refresh.New(refresh.Options{Live: l.live, Client: l.writer, Engine: l.engine, Auditor: l.auditor, Checked: t.waker.Changed})
		t.waker.Preflights, count.Preflight = t.refresher, t.refresher.Reason
	}

	l.current.Store(t)
	defer l.current.Store(nil)
	l.metrics.Leader.Set(1)
	defer l.metrics.Leader.Set(0)
	ctrlmetrics.Registry.MustRegister(count)
	defer ctrlmetrics.Registry.Unregister(count)

	var working sync.WaitGroup
	if t.refresher != nil {
		working.Go(func() { t.refresher.Run(ctx) })
	}
	t.waker.Run(ctx)
	working.Wait()
}
