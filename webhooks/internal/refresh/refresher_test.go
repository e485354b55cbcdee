package refresh

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	clocktesting "k8s.io/utils/clock/testing"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/resolver"
	"github.com/certfence/certfence/test/apitest"
	"github.com/certfence/certfence/test/dnstest"
	"github.com/certfence/certfence/webhooks/internal/audit"
	"github.com/certfence/certfence/webhooks/internal/stamp"
)

var web = cluster.Key{Kind: cluster.Certificate, Namespace: "shop", Name: "web"}

// A rig steps a Refresher by hand, with real DNS, a stand-in API server and a clock of its own.
type rig struct {
	*Refresher
	t      *testing.T
	server *apitest.Server
	dns    *dnstest.Server
	clock  *clocktesting.FakeClock
	policy *policy.Policy
	events []audit.Event
}

func (r *rig) Record(event audit.Event) { r.events = append(r.events, event) }

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func newRig(t *testing.T, zone string) *rig {
	t.Helper()
	r := &rig{t: t, clock: clocktesting.NewFakeClock(time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)), policy: policy.Default()}
	var err error
	r.dns, err = dnstest.Start(zone)
	r.must(err)
	t.Cleanup(r.dns.Close)
	dns := resolver.New(resolver.Options{Clock: r.clock})
	t.Cleanup(dns.Close)
	r.policy.Preflight.Resolvers, r.policy.Preflight.Edge.Addresses = []string{r.dns.Addr()}, []string{"192.0.2.0/24"}

	r.server = apitest.New(t,
		apitest.Decode[cmapi.ClusterIssuer](`{metadata: {name: acme}, spec: {acme: {solvers: [{http01: {ingress: {}}}]}}}`),
		apitest.Decode[cmapi.Certificate](`
metadata: {namespace: shop, name: web, uid: web, annotations: {example.com/theirs: kept}}
spec: {dnsNames: [shop.example.com], issuerRef: {kind: ClusterIssuer, name: acme}}
status: {revision: 1, renewalTime: "2030-02-01T00:00:00Z", notAfter: "2030-03-01T00:00:00Z"}`))
	live := cluster.NewLive(r.server, "certfence")
	var running sync.WaitGroup
	running.Go(func() { _ = live.Start(t.Context()) })
	t.Cleanup(running.Wait)
	r.Refresher = New(Options{
		Live: live, Client: r.server, Auditor: audit.Auditor{Events: r}, Checked: func() {},
		Engine: func() (engine.Engine, error) {
			return engine.Engine{Role: policy.ControlPlane, Policy: r.policy, Resolver: dns, Now: r.clock.Now()}, nil
		},
	})
	t.Cleanup(r.queue.ShutDown)
	r.await(func() bool { return live.Ready(nil) == nil && r.server.Requests("watch CertificateList") > 0 })
	return r
}

func (r *rig) await(condition func() bool) {
	r.t.Helper()
	r.must(wait.PollUntilContextTimeout(r.t.Context(), time.Millisecond, time.Minute, true, func(context.Context) (bool, error) { return condition(), nil }))
}

func (r *rig) stored() *cmapi.Certificate {
	var cert cmapi.Certificate
	r.must(r.server.Get(r.t.Context(), client.ObjectKey{Namespace: web.Namespace, Name: web.Name}, &cert))
	return &cert
}

// step lets time pass and refreshes once. It expects the reason, and the number of writes so far.
func (r *rig) step(after time.Duration, reason policy.Reason, writes int) (again time.Duration) {
	r.t.Helper()
	r.await(func() bool { return r.Live.Store.Get(web).GetResourceVersion() == r.stored().ResourceVersion })
	r.clock.Step(after)
	again, err := r.refresh(r.t.Context(), web)
	r.must(err)
	annotations, written := r.stored().Annotations, r.server.Requests("patch Certificate")
	if got := stamp.On(annotations).Reason; got != string(reason) || written != writes || annotations["example.com/theirs"] != "kept" {
		r.t.Fatalf("%d writes left %v; want %s after %d", written, annotations, reason, writes)
	}
	return again
}

func TestAVerdictFollowsDNS(t *testing.T) {
	r := newRig(t, "shop.example.com. 5 A 192.0.2.1")
	again := r.step(0, policy.AtEdge, 1)
	if again < 13*time.Minute || again > 17*time.Minute || len(r.events) > 0 {
		t.Errorf("a first Pass is rechecked in %s, with Events %v", again, r.events)
	}

	r.must(r.dns.SetZone("shop.example.com. 5 A 198.51.100.1"))
	r.step(time.Minute, policy.AtEdge, 1)
	if again = r.step(again, policy.PointsElsewhere, 2); again != 30*time.Second {
		t.Errorf("a new Fail is rechecked in %s", again)
	}
	if len(r.events) != 1 || r.events[0].Type != "Warning" || !strings.Contains(r.events[0].Note, "renewal on 2030-02-01T00:00:00Z and expires on 2030-03-01T00:00:00Z") {
		t.Errorf("Events %v", r.events)
	}

	r.must(r.dns.SetZone("shop.example.com. 5 A 198.51.100.2"))
	for range 20 {
		again = r.step(again, policy.PointsElsewhere, 2)
	}
	if again != 5*time.Minute {
		t.Errorf("an old Fail is rechecked in %s", again)
	}

	r.must(r.dns.SetZone("shop.example.com. 5 A 192.0.2.2"))
	if r.step(again, policy.AtEdge, 3); len(r.events) != 2 || r.events[1].Type != "Normal" {
		t.Errorf("Events %v", r.events)
	}
}

func TestAPolicyChangeIsNotLeftWaiting(t *testing.T) {
	r := newRig(t, "shop.example.com. A 192.0.2.1")
	r.step(0, policy.AtEdge, 1)
	r.policy.Paused, r.policy.Preflight.Edge.Addresses = true, []string{"203.0.113.1"}
	r.step(0, policy.AtEdge, 1)
	r.policy.Paused = false
	r.step(0, policy.PointsElsewhere, 2)
	r.policy.Preflight.Edge.Addresses = []string{"192.0.2.1"}
	r.step(0, policy.AtEdge, 3)
	r.policy.Preflight.Mode = policy.Disabled
	r.step(0, "", 4)
	r.step(0, "", 4)
}

func TestAForgedMessageIsReplaced(t *testing.T) {
	r := newRig(t, "shop.example.com. A 198.51.100.1")
	r.step(0, policy.PointsElsewhere, 1)
	cert := r.stored()
	genuine := cert.Annotations[stamp.DetailKey]
	cert.Annotations[stamp.DetailKey] = strings.ReplaceAll(genuine, "198.51.100.1", "forged")
	r.must(r.server.Update(t.Context(), cert))
	if r.step(0, policy.PointsElsewhere, 2); r.stored().Annotations[stamp.DetailKey] != genuine || len(r.events) != 1 {
		t.Errorf("left %v, with Events %v", r.stored().Annotations, r.events)
	}
}

func TestAHoldGetsAFreshOutcome(t *testing.T) {
	r := newRig(t, "shop.example.com. 5 A 192.0.2.1")
	var checked atomic.Int32
	r.step(0, policy.AtEdge, 1)
	r.Checked = func() { checked.Add(1) }
	heldSince := r.clock.Now().Add(time.Minute)
	if _, ok := r.Outcome(r.stored(), heldSince); ok {
		t.Error("gave an outcome from before the hold")
	}
	r.step(time.Minute, policy.AtEdge, 1)
	if outcome, ok := r.Outcome(r.stored(), heldSince); !ok || outcome.Reason != policy.AtEdge || checked.Load() != 1 {
		t.Errorf("got %v, %t, after %d calls", outcome, ok, checked.Load())
	}
}
