package leader

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	appsv1 "k8s.io/api/apps/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/test/apitest"
)

// failDeletes fails those of one tenant's Order, or with "" of all.
func (l *rig) failDeletes(tenant string, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.deleteErrFor, l.deleteErr = tenant, err
}

func TestAnOrderThatCannotBeClearedGoesLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := stuckOrders(t, enforce, tenant{name: "a"}, tenant{name: "b"}, tenant{name: "c"}, tenant{name: "d"})
		l.failDeletes("a", errors.New("denied by a policy"))
		l.expectDeleted(10*time.Minute, "a", "b", "c")
	})
}

func TestAnOrderThatHasJustGoneCausesNoPause(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := stuckOrders(t, enforce, tenant{name: "a"}, tenant{name: "b"}, tenant{name: "c"})
		l.failDeletes("a", apierrors.NewNotFound(cmacme.Resource("orders"), "a-1-1"))
		l.expectDeleted(5*time.Minute+15*time.Second, "a", "b")
	})
}

func TestRetriesGoOnUnderFaults(t *testing.T) {
	for what, fault := range map[string]func(*rig){
		"clearing keeps failing": func(l *rig) {
			l.failDeletes("", errors.New("denied by a policy"))
			l.edit(apitest.Decode[cmacme.Challenge](`metadata: {namespace: shop, name: x-1-1-1}`), `{"status": %s}`, failsSelfCheck)
		},
		"the canary misses a webhook": func(l *rig) { l.bypassed.Store(true) },
	} {
		t.Run(what, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l := stuckOrders(t, enforce, tenant{name: "a", left: day}, tenant{name: "x", queued: true}, tenant{name: "y"}, tenant{name: "z"})
				l.expectDeleted(6*time.Minute, "a")
				fault(l)
				if got := l.retries(65*time.Minute, "a"); len(got) != 1 {
					t.Error("a certificate in its last day was not tried again")
				}
			})
		})
	}
}

func TestOnlyAFailingNamesChallengeConfirmsAnUnsureFail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := stuckOrders(t, enforce+"\nexemptions: [{hostnames: [a.example.com]}]",
			tenant{name: "a", left: 30 * day}, tenant{name: "b", left: 30 * day}, tenant{name: "c"})
		// The name that is not exempt has a Fail, and has been validated all the same.
		const names = `{"spec": {"dnsNames": ["a.example.com", "solved.example.com"]}}`
		l.edit(apitest.Decode[cmapi.Certificate](`metadata: {namespace: shop, name: a}`), names)
		l.edit(apitest.Decode[cmacme.Order](`metadata: {namespace: shop, name: a-1-1}`), names)
		l.create(apitest.Decode[cmacme.Challenge](`{metadata: %s, spec: {dnsName: solved.example.com}, status: {state: valid}}`,
			meta("solved", cluster.Order, "a-1-1")))
		l.expectDeleted(10*time.Minute, "b")
	})
}

func TestTheSlotsAreReadFromCertManager(t *testing.T) {
	const deployment = `{metadata: {namespace: %s, name: cert-manager, labels: {app.kubernetes.io/name: cert-manager}},
		spec: {template: {spec: {containers: [{image: cert-manager-controller, args: ["--max-concurrent-challenges=%s"]}]}}}}`
	for what, test := range map[string]struct {
		flag int
		// found has the slots of each Deployment.
		found []string
		want  int
	}{
		"its flag":           {found: []string{"300"}, want: 300},
		"ours comes first":   {flag: 20, found: []string{"300"}, want: 20},
		"it is not visible":  {want: 60},
		"it has a variable":  {found: []string{"$(SLOTS)"}, want: 60},
		"a tenant's has one": {found: []string{"2", "300"}, want: 60},
	} {
		o := &Options{Live: &cluster.Live{}, Slots: test.flag}
		for i, count := range test.found {
			o.Live.Store.Add(apitest.Decode[appsv1.Deployment](deployment, string(rune('a'+i)), count))
		}
		if got := o.slotCount(); got != test.want {
			t.Errorf("%s: got %d, want %d", what, got, test.want)
		}
	}
}
