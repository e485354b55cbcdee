package leader

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/stored"
	"github.com/certfence/certfence/test/apitest"
)

const (
	testSlots      = 4
	failsSelfCheck = `{"state": "pending", "processing": true, "reason": "Waiting for HTTP-01 challenge propagation: wrong status code '404'"}`
)

// replacing stands in for what follows an Order's deletion: the garbage collector takes
// its Challenge, and cert-manager makes it again unless the engine denies that.
type replacing struct {
	*apitest.Server
	*rig
}

func (r replacing) Delete(ctx context.Context, order client.Object, options ...client.DeleteOption) error {
	r.mu.Lock()
	r.deleted = append(r.deleted, strings.TrimSuffix(order.GetName(), "-1-1"))
	refusal, failOpen := r.deleteErr, r.failOpen
	if r.deleteErrFor != "" && order.GetName() != r.deleteErrFor+"-1-1" {
		refusal = nil
	}
	r.mu.Unlock()
	if refusal != nil {
		return refusal
	}
	name, cert, request := metav1.GetControllerOf(order).Name, &cmapi.Certificate{}, &cmapi.CertificateRequest{}
	eng, err := r.Engine()
	must(r.t, errors.Join(err, r.Server.Delete(ctx, order, options...),
		r.Server.Delete(ctx, &cmacme.Challenge{ObjectMeta: metav1.ObjectMeta{Namespace: "shop", Name: order.GetName() + "-1"}}),
		r.Get(ctx, client.ObjectKey{Namespace: "shop", Name: name}, request),
		r.Get(ctx, client.ObjectKey{Namespace: "shop", Name: strings.TrimSuffix(name, "-1")}, cert)))
	report := eng.Evaluate(ctx, engine.Subject{Certificate: cert, Request: request, Stage: certmanager.OrderCreate}, r.Live.CacheView())
	if failOpen || !report.Topology.Denies() {
		order.SetResourceVersion("")
		order.SetUID("replacement")
		return r.Create(ctx, order)
	}
	request.Status.Conditions[0].Message = stored.HoldDenial(report.Topology.Cause.Reason, cert.Name)
	return r.Update(ctx, request)
}

// A tenant's Order is stuck, since the solver's Gateway is missing.
type tenant struct {
	name string
	// left is the life that its certificate has left. With none, the Fail is certain, and otherwise unsure.
	left   time.Duration
	queued bool
}

// stuckOrders starts a leader among the tenants, whose Orders are oldest first.
func stuckOrders(t *testing.T, policyText string, tenants ...tenant) *rig {
	t.Helper()
	var objects []client.Object
	for i, tenant := range tenants {
		name, status := tenant.name, failsSelfCheck
		if tenant.queued {
			status = "{}"
		}
		cert := apitest.Decode[cmapi.Certificate](
			`{metadata: {namespace: shop, name: %[1]s, uid: %[1]s}, spec: {secretName: %[1]s, dnsNames: [%[1]s.example.com], issuerRef: %s}}`, name, acme)
		if tenant.left != 0 {
			expiringIn(tenant.left, cert)
		}
		order := apitest.Decode[cmacme.Order](`{metadata: %s, spec: {dnsNames: [%s.example.com], issuerRef: %s}, status: {state: pending}}`,
			meta(name+"-1-1", cluster.CertificateRequest, name+"-1"), name, acme)
		order.CreationTimestamp = metav1.NewTime(time.Now().Add(time.Duration(i-100) * time.Minute))
		objects = append(objects, cert, order,
			apitest.Decode[cmapi.CertificateRequest](`{metadata: %s, spec: {issuerRef: %s}, status: {conditions: [{type: Ready, reason: Pending}]}}`,
				meta(name+"-1", cluster.Certificate, name), acme),
			apitest.Decode[cmacme.Challenge](`{metadata: %s, spec: {dnsName: %s.example.com}, status: %s}`,
				meta(name+"-1-1-1", cluster.Order, name+"-1-1"), name, status))
	}
	return lead(t, newServer(t, objects...), policy.Member, policyText)
}

func (l *rig) expectDeleted(after time.Duration, want ...string) {
	l.t.Helper()
	apitest.Pass(after)
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Equal(l.deleted, want) {
		l.t.Fatalf("deleted the Orders of %v, want %v", l.deleted, want)
	}
}

func TestWhichOrdersAreCleared(t *testing.T) {
	four := func(left time.Duration) []tenant {
		return []tenant{{name: "d", left: left}, {name: "c", left: left}, {name: "b", left: left}, {name: "a", left: left}}
	}
	for what, test := range map[string]struct {
		policy  string
		tenants []tenant
		want    []string
	}{
		"certain Fails, oldest first, until half are free": {enforce, four(0), []string{"d", "c"}},
		"unsure Fails":          {enforce, four(30 * day), []string{"d", "c"}},
		"in the last sixth":     {enforce, four(day), []string{"d", "c"}},
		"half are free already": {enforce, four(0)[:2], nil},
		"one is in the queue":   {enforce, append([]tenant{{name: "queued", queued: true}}, four(0)[:3]...), []string{"d"}},
		"one is exempt":         {enforce + "\nexemptions: [{hostnames: [d.example.com]}]", four(30 * day), []string{"c", "b"}},
		"out of scope":          {`topology: {mode: enforce, shims: [ingress]}`, four(30 * day), nil},
		"audit":                 {`topology: {mode: audit, scope: all}`, four(30 * day), nil},
		"paused":                {enforce + "\npaused: true", four(30 * day), nil},
		"no Fail":               {`topology: {mode: enforce, scope: all, externallySolvedIssuers: [ClusterIssuer/acme]}`, four(0), nil},
	} {
		t.Run(what, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l := stuckOrders(t, test.policy, test.tenants...)
				l.expectDeleted(5*time.Minute - time.Second)
				l.expectDeleted(30*time.Second, test.want...)
				l.expectDeleted(30*time.Minute, test.want...)
				if held := l.totals().Held; held != len(test.want) || l.wakes(cluster.CertificateRequest) > 0 {
					t.Errorf("%d are held, and %d were woken", held, l.wakes(cluster.CertificateRequest))
				}
			})
		})
	}
}

func TestTimeInTheQueueDoesNotCount(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := stuckOrders(t, enforce+"\nexemptions: [{hostnames: [b.example.com, c.example.com]}]",
			tenant{name: "a", left: 30 * day, queued: true}, tenant{name: "b"}, tenant{name: "c"})
		l.expectDeleted(time.Hour)
		l.edit(apitest.Decode[cmacme.Challenge](`metadata: {namespace: shop, name: a-1-1-1}`), `{"status": %s}`, failsSelfCheck)
		l.expectDeleted(5*time.Minute - time.Second)
		l.expectDeleted(30*time.Second, "a")

		const want = "GatewayNotFound: certfence deleted Order a-1-1, whose Challenge for a.example.com had failed its self-check for 5m, " +
			"because over half of cert-manager's slots were taken; " +
			"the next Order is held until the fault is fixed, or its turn comes to be tried again"
		if events := l.eventsFor("OrderCleared"); len(events) != 1 || events[0].Note != want {
			t.Errorf("got %+v", events)
		}
	})
}

func TestClearingSlowsDownWhenItFails(t *testing.T) {
	for what, test := range map[string]struct {
		fault func(*rig)
		want  []string
	}{
		"replacements are admitted": {func(l *rig) { l.failOpen = true }, []string{"a", "b"}},
		"it may not delete": {func(l *rig) {
			l.deleteErr = apierrors.NewForbidden(cmacme.Resource("orders"), "a", errors.New("no"))
		}, []string{"a"}},
	} {
		t.Run(what, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l := stuckOrders(t, enforce, tenant{name: "a"}, tenant{name: "b"}, tenant{name: "c"}, tenant{name: "d"}, tenant{name: "e"})
				l.mu.Lock()
				test.fault(l)
				l.mu.Unlock()
				l.expectDeleted(6*time.Minute, "a")
				l.expectDeleted(3*time.Minute, test.want...)
			})
		})
	}
}

// retries lets time pass, and returns the tenants whose Orders were let through, each with its minute.
func (l *rig) retries(period time.Duration, tenants ...string) (seen []string) {
	for start := time.Now(); time.Since(start) < period; apitest.Pass(10 * time.Second) {
		tenants = slices.DeleteFunc(tenants, func(name string) bool {
			retried := !l.hold(name + "-1").AwaitsRetry()
			if retried {
				seen = append(seen, fmt.Sprint(name, "@", int(time.Since(start).Minutes())))
			}
			return retried
		})
	}
	return seen
}

func TestClearedOrdersAreTriedAgainInTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := stuckOrders(t, enforce,
			tenant{name: "expired", left: -day}, tenant{name: "certain"}, tenant{name: "later", left: 30 * day},
			tenant{name: "sooner", left: 20 * day}, tenant{name: "urgent", left: 2*time.Hour + 5*time.Minute},
			tenant{name: "y"}, tenant{name: "z"})
		cleared := []string{"expired", "certain", "later", "sooner", "urgent"}
		l.expectDeleted(5*time.Minute+15*time.Second, cleared...)
		got := l.retries(3*time.Hour, cleared...)
		if want := []string{"urgent@30", "sooner@60", "later@62", "expired@64"}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
		if hold := l.hold("later-1"); hold.Cleared != 1 || hold.Reason != finding.GatewayNotFound {
			t.Errorf("the next wait would not double: %+v", hold)
		}
	})
}

func TestAClearedOrderIsTriedAgainWhenItsVerdictChanges(t *testing.T) {
	start := func(t *testing.T) *rig {
		l := stuckOrders(t, enforce, tenant{name: "a", left: 30 * day}, tenant{name: "y"}, tenant{name: "z"})
		l.expectDeleted(10*time.Minute, "a")
		return l
	}
	synctest.Test(t, func(t *testing.T) {
		l := start(t)
		l.create(solverGateway())
		l.expectWakes(wakeTakes, cluster.CertificateRequest)
	})
	synctest.Test(t, func(t *testing.T) {
		l, closed := start(t), solverGateway()
		closed.Spec.Listeners[0].AllowedRoutes = nil
		l.create(closed)
		if got := l.retries(time.Minute, "a"); len(got) != 1 {
			t.Error("another Fail did not end the wait")
		}
	})
}
