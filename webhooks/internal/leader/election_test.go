package leader

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

// A memoryLock stands in for a Lease that nobody else wants.
type memoryLock struct {
	resourcelock.LeaseLock
	record resourcelock.LeaderElectionRecord
}

func (*memoryLock) Identity() string { return "replica" }

func (m *memoryLock) Get(context.Context) (*resourcelock.LeaderElectionRecord, []byte, error) {
	return new(m.record), nil, nil
}

func (m *memoryLock) Update(_ context.Context, record resourcelock.LeaderElectionRecord) error {
	m.record = record
	return nil
}

func TestTheLeaseIsReleasedOnceTheWorkHasStopped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute+time.Second)
		defer cancel()
		lock, whileStopping := &memoryLock{}, ""
		must(t, leadOnce(ctx, lock, func(leading context.Context) {
			<-leading.Done()
			synctest.Wait()
			whileStopping = lock.record.HolderIdentity
		}))
		if after := lock.record.HolderIdentity; whileStopping != "replica" || after != "" {
			t.Errorf("the holder was %q while the work stopped, and %q afterwards", whileStopping, after)
		}
	})
}
