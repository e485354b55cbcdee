package leader

import (
	"fmt"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/certfence/certfence/policy/cluster"
)

func TestSlowEvaluationsDelayOthersByASecondAtMost(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := &check{queue: newQueue(), reports: newReports()}
		var backlog []cluster.Key
		for i := range 3000 {
			backlog = append(backlog, cluster.Key{Namespace: "slow", Name: fmt.Sprint(i)})
		}
		swept, changed := cluster.Key{Namespace: "healthy", Name: "swept"}, cluster.Key{Namespace: "slow", Name: "changed"}
		c.enqueue(append(backlog, swept), normalPriority)

		var evaluated sync.Map
		go c.queue.run(t.Context(), preflightWorkers, func(key cluster.Key, _ func() bool) {
			evaluated.Store(key, true)
			select {
			case <-time.After(12 * time.Second):
			case <-t.Context().Done():
			}
		})
		expectAfter := func(d time.Duration, key cluster.Key) {
			t.Helper()
			time.Sleep(d)
			synctest.Wait()
			if _, found := evaluated.Load(key); !found {
				t.Errorf("%v has not had its turn", key)
			}
		}
		expectAfter(0, swept)
		c.enqueue([]cluster.Key{changed}, normalPriority+1)
		expectAfter(time.Second, changed)
		expectAfter(time.Minute, backlog[len(backlog)-1])
	})
}

func TestAChangeDuringAnEvaluationMakesItStale(t *testing.T) {
	r, cert, issuer := newReports(), cluster.Key{Name: "web"}, []cluster.Key{{Name: "acme"}}
	begunAt := r.currentVersion()
	r.changed(issuer)
	if !r.put(cert, report{}, issuer, begunAt) || r.put(cert, report{}, issuer, r.currentVersion()) {
		t.Error("want only the report from before the change to be stale")
	}
	r.forget(cert)
	if touched := r.changed(issuer); len(touched)+len(r.readers) > 0 {
		t.Errorf("a forgotten report is still indexed: %v", touched)
	}
}

func TestAChangeReachesAnObjectThatAwaitsItsFirstEvaluation(t *testing.T) {
	r, cert, issuer, gateway := newReports(), cluster.Key{Name: "web"}, cluster.Key{Name: "acme"}, cluster.Key{Name: "gw"}
	r.expect(cert, issuer)
	if touched := r.changed([]cluster.Key{issuer}); len(touched) != 1 || touched[0] != cert {
		t.Errorf("touched %v", touched)
	}
	r.put(cert, report{}, []cluster.Key{gateway}, r.currentVersion())
	r.expect(cert, issuer)
	if len(r.changed([]cluster.Key{issuer})) != 0 || len(r.changed([]cluster.Key{gateway})) != 1 {
		t.Error("want what it really read to stand")
	}
}
