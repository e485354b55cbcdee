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
	"github.com/certfence/certfence/policy/stored"
	"github.com/certfence/certfence/webhooks/internal/audit"
	"github.com/certfence/certfence/webhooks/internal/census"
	"github.com/certfence/certfence/webhooks/internal/refresh"
	"github.com/certfence/certfence/webhooks/internal/wake"
)

const (
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	retryPeriod   = 2 * time.Second
)

// leadership runs the work that only one replica may do. The manager's own
// election would end the process on losing the lease, and the webhooks with it.
type leadership struct {
	*server
	auditor audit.Auditor
	// onSignal calls a function at the signal to stop, so that another replica leads while this one drains.
	onSignal func(func()) func() bool

	// oneTerm keeps a term from starting before the last has ended.
	oneTerm sync.Mutex
	// refresher is nil between terms.
	refresher atomic.Pointer[refresh.Refresher]
}

func (s *server) newLeadership(signalled context.Context) *leadership {
	l := &leadership{server: s, auditor: s.auditor("leader")}
	l.onSignal = func(f func()) func() bool { return context.AfterFunc(signalled, f) }
	s.live.Observe(func(key cluster.Key, old, current client.Object) {
		if refresher := l.refresher.Load(); refresher != nil {
			refresher.Observe(key, old, current)
		}
	})
	return l
}

func (l *leadership) Start(ctx context.Context) error {
	ctx, resign := context.WithCancel(ctx)
	defer resign()
	defer l.onSignal(resign)()
	if !l.LeaderElect {
		l.lead(ctx)
		return nil
	}
	identity := resourcelock.ResourceLockConfig{Identity: l.instance + "_" + string(uuid.NewUUID())}
	lock, err := resourcelock.NewFromKubeconfig(
		resourcelock.LeasesResourceLock, l.Namespace, stored.LeaseName, identity, l.config, renewDeadline)
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
			Lock: lock, ReleaseOnCancel: true,
			LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod,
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
	refresher := refresh.New(refresh.Options{
		Role: l.Role, Live: l.live, Client: l.writer, Engine: l.engine, Auditor: l.auditor,
	})
	waker := wake.New(wake.Options{Store: &l.live.Store, Reports: refresher, Client: l.writer, Auditor: l.auditor})
	refresher.Reported = waker.Consider
	count := &census.Census{Store: &l.live.Store, Reports: refresher, Auditor: l.auditor, Slots: l.ChallengeSlots}

	l.refresher.Store(refresher)
	defer l.refresher.Store(nil)
	l.metrics.Leader.Set(1)
	defer l.metrics.Leader.Set(0)
	ctrlmetrics.Registry.MustRegister(count)
	defer ctrlmetrics.Registry.Unregister(count)

	var working sync.WaitGroup
	working.Go(func() { refresher.Run(ctx) })
	working.Go(func() { waker.Run(ctx) })
	working.Go(func() {
		l.publishStatus(ctx, func() (held, rejected, contradicted int) {
			totals := refresher.Totals()
			return totals.Held, totals.Rejected, totals.Contradicted
		})
	})
	working.Wait()
}
