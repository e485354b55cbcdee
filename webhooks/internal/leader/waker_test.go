package leader

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/test/apitest"
	"github.com/certfence/certfence/webhooks/internal/audit"
	"github.com/certfence/certfence/webhooks/internal/metrics"
)

// startWaker has a waker consider Gateways that wait for so long. The refresher's tests cover who is woken and when.
func startWaker(t *testing.T, gateways int, wait time.Duration) *apitest.Server {
	t.Helper()
	server, live, until := apitest.New(t), &cluster.Live{}, time.Now().Add(wait)
	options := &Options{Live: live, Client: server, Auditor: audit.Auditor{Metrics: metrics.New(prometheus.NewRegistry())}}
	waker := newWaker(options, func(cluster.Key) (types.UID, string, bool) { return "", "allowed", time.Now().Before(until) })
	for i := range gateways {
		gateway := apitest.Decode[gwapi.Gateway](`metadata: {namespace: shop, name: gw-%d}`, i)
		live.Store.Add(gateway)
		waker.consider(cluster.KeyOf(gateway))
	}
	apitest.Start(t, manager.RunnableFunc(func(ctx context.Context) error { waker.run(ctx); return nil }))
	return server
}

func TestWakesAreBounded(t *testing.T) {
	forbidden := apierrors.NewForbidden(gwapi.Resource("gateways"), "gw", errors.New("no"))
	for what, test := range map[string]struct {
		gateways    int
		wait, after time.Duration
		answer      error
		least, most int
	}{
		"one that moves by itself": {1, time.Second, time.Hour, nil, 0, 0},
		"a shim that is off":       {1, time.Hour, time.Hour, nil, 2, 2},
		"many at once":             {1000, time.Hour, 11500 * time.Millisecond, nil, 390, 410},
		"no permission":            {1, time.Hour, 25 * time.Second, forbidden, 1, 1},
		"many, with no permission": {1000, time.Hour, time.Hour, forbidden, 1, 8},
	} {
		synctest.Test(t, func(t *testing.T) {
			server := startWaker(t, test.gateways, test.wait)
			server.Fail("patch Gateway", test.answer)
			apitest.Pass(test.after)
			if got := server.Requests("patch Gateway"); got < test.least || got > test.most {
				t.Errorf("%s: %d attempts, want %d to %d", what, got, test.least, test.most)
			}
		})
	}
}

func TestTheWakerForgetsADeletedObject(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := member(t, "")
		l.expectWakes(time.Hour, cluster.Gateway, cluster.Gateway)
		l.delete(owner())
		apitest.Pass(time.Second)
		if kept := len(l.waker.targets); kept > 0 {
			t.Errorf("it still has %d entries", kept)
		}
	})
}
