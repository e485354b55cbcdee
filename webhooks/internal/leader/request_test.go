package leader

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/stored"
	"github.com/certfence/certfence/test/apitest"
)

const day = 24 * time.Hour

func heldByDNS() *cmapi.CertificateRequest {
	return request(stored.HoldDenial(finding.PointsElsewhere, "web"))
}

// expiringIn gives a Certificate a current certificate of 90 days, which it is renewing.
func expiringIn(left time.Duration, cert *cmapi.Certificate) *cmapi.Certificate {
	cert.Status = certificate(acme, renewing).Status
	cert.Status.NotAfter = new(metav1.NewTime(time.Now().Add(left)))
	cert.Status.NotBefore = new(metav1.NewTime(time.Now().Add(left - 90*day)))
	return cert
}

func (l *rig) hold(request string) stored.Hold {
	var read cmapi.CertificateRequest
	must(l.t, l.WithWatch.Get(l.t.Context(), client.ObjectKey{Namespace: "shop", Name: request}, &read))
	return stored.ReadHold(&read)
}

// awaitWake expects the first wake of a request within the period.
func (l *rig) awaitWake(period time.Duration) {
	l.t.Helper()
	for start := time.Now(); l.wakes(cluster.CertificateRequest) == 0; apitest.Pass(time.Second) {
		if time.Since(start) > period {
			l.t.Fatalf("no wake in %s", period)
		}
	}
}

func TestFailingLookupsKeepAHoldForSixHoursFromTheFirst(t *testing.T) {
	dns := startDNS(t, elsewhere)
	synctest.Test(t, func(t *testing.T) {
		first := controlPlane(t, dns, certificate(acme, unissued), heldByDNS())
		first.expectWakes(time.Hour)
		must(t, dns.SetFaults("* * SERVFAIL"))
		first.expectWakes(time.Minute)
		must(t, dns.SetFaults(""))
		first.expectWakes(time.Minute)
		if hold := first.hold("web-1"); hold != (stored.Hold{}) || len(first.resolvers.failing()) > 0 {
			t.Fatalf("after an outage, it has %+v, and %v fail", hold, first.resolvers.failing())
		}

		must(t, dns.SetFaults("* * SERVFAIL"))
		first.expectWakes(10 * time.Minute)
		if failing := first.resolvers.failing(); !slices.Equal(failing, []string{dns.Addr()}) {
			t.Errorf("%v fail", failing)
		}
		// Backdating the failure saves thousands of queries on the wire.
		hold := first.hold("web-1")
		hold.LookupsFailingSince = hold.LookupsFailingSince.Add(-5*time.Hour - 40*time.Minute)
		first.edit(heldByDNS(), `{"metadata": {"annotations": {%q: %q}}}`, stored.HoldKey, hold.Annotations()[stored.HoldKey])
		next := lead(t, first.Server, policy.ControlPlane, preflight(dns, policy.Enforce, "192.0.2.0/24"))
		next.expectWakes(9 * time.Minute)
		next.awaitWake(2 * time.Minute)
	})
}

func TestANewLeaderDoesNotProvokeAHeldRequest(t *testing.T) {
	dns := startDNS(t, elsewhere)
	must(t, dns.SetFaults("* * SERVFAIL"))
	synctest.Test(t, func(t *testing.T) {
		l := controlPlane(t, dns, certificate(acme, unissued), heldByDNS())
		l.expectWakes(settleTime - time.Second)
		early := l.Requests("patch CertificateRequest")
		l.expectWakes(5 * time.Minute)
		if all := l.Requests("patch CertificateRequest"); early != 0 || all != 1 {
			t.Errorf("%d writes at once and %d in all, want 0 and 1", early, all)
		}
	})
}

func TestATenantsFailingZoneIsNotBlamedOnTheResolvers(t *testing.T) {
	dns := startDNS(t, elsewhere)
	must(t, dns.SetFaults("shop.example.com. * SERVFAIL"))
	synctest.Test(t, func(t *testing.T) {
		l := controlPlane(t, dns, certificate(acme, unissued), heldByDNS())
		l.expectWakes(5 * time.Minute)
		if failing := l.resolvers.failing(); len(failing) > 0 || l.hold("web-1").LookupsFailingSince.IsZero() {
			t.Errorf("%v fail, and the request has %+v", failing, l.hold("web-1"))
		}
	})
}

func TestTheLastSixthWakesWhatIsHeld(t *testing.T) {
	const holdRenewals = `topology: {mode: enforce, scope: all, ownerFallback: false, holdRenewals: true}`
	for woken, objects := range map[cluster.Kind][]client.Object{
		cluster.CertificateRequest: {heldRequest()},
		cluster.Order:              {request("waiting"), order()},
	} {
		synctest.Test(t, func(t *testing.T) {
			l := member(t, holdRenewals, append(objects, expiringIn(15*day+time.Hour, certificate(acme, renewing)))...)
			l.expectWakes(time.Hour - time.Second)
			l.expectWakes(wakeTakes, woken)
		})
	}
}
