package leader

import (
	"context"
	"sync"
	"time"

	"github.com/go-logr/logr"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/uuid"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"

	"github.com/certfence/certfence/policy/stored"
)

const (
	leaseDuration = 15 * time.Second
	renewDeadline = 10 * time.Second
	retryPeriod   = 2 * time.Second
)

func newLock(o *Options) (resourcelock.Interface, error) {
	identity := resourcelock.ResourceLockConfig{Identity: o.Instance + "_" + string(uuid.NewUUID())}
	return resourcelock.NewFromKubeconfig(
		resourcelock.LeasesResourceLock, o.Namespace, stored.LeaseName, identity, o.Config, renewDeadline)
}

// leadOnce waits for the Lease, and works until it is lost or the context ends.
// The manager's own election would end the process on losing it, and the webhooks with it.
func leadOnce(ctx context.Context, lock resourcelock.Interface, work func(context.Context)) error {
	elected := make(chan context.Context, 1)
	elector, err := leaderelection.NewLeaderElector(leaderelection.LeaderElectionConfig{
		Lock: lock, LeaseDuration: leaseDuration, RenewDeadline: renewDeadline, RetryPeriod: retryPeriod,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(leading context.Context) { elected <- leading },
			OnStoppedLeading: func() {},
		},
	})
	if err != nil {
		return err
	}
	var electing sync.WaitGroup
	electing.Go(func() { elector.Run(ctx) })
	select {
	case leading := <-elected:
		work(leading)
	case <-ctx.Done():
	}
	electing.Wait()
	// The elector's ReleaseOnCancel would hand the Lease over while the work is still stopping.
	if elector.IsLeader() {
		if err := release(ctx, lock); err != nil {
			logr.FromContextOrDiscard(ctx).Error(err, "cannot release the Lease; it will expire")
		}
	}
	return nil
}

// release lets another replica lead without waiting for the Lease to expire.
func release(ctx context.Context, lock resourcelock.Interface) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), requestTimeout)
	defer cancel()
	record, _, err := lock.Get(ctx)
	if err != nil || record.HolderIdentity != lock.Identity() {
		return err
	}
	record.HolderIdentity, record.LeaseDurationSeconds, record.RenewTime = "", 1, metav1.Now()
	return lock.Update(ctx, *record)
}
