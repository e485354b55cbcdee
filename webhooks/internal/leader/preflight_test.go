package leader

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/stored"
	"github.com/certfence/certfence/test/apitest"
	"github.com/certfence/certfence/test/dnstest"
)

const (
	atEdge    = "shop.example.com. 5 A 192.0.2.1"
	elsewhere = "shop.example.com. 5 A 198.51.100.1"
)

// startDNS is called outside a synctest bubble, whose clock stands still while a query is on the wire.
func startDNS(t *testing.T, zone string) *dnstest.Server {
	t.Helper()
	dns, err := dnstest.Start(zone)
	must(t, err)
	t.Cleanup(dns.Close)
	return dns
}

func preflight(dns *dnstest.Server, mode policy.Mode, edge string) string {
	return fmt.Sprintf("preflight: {mode: %s, resolvers: [%q], edge: {addresses: [%s]}}", mode, dns.Addr(), edge)
}

func controlPlane(t *testing.T, dns *dnstest.Server, objects ...client.Object) *rig {
	t.Helper()
	return lead(t, newServer(t, append(objects, owner())...), policy.ControlPlane, preflight(dns, policy.Enforce, "192.0.2.0/24"))
}

// expectVerdict lets time pass, and then expects the reason, and the number of writes so far.
func (l *rig) expectVerdict(after time.Duration, reason finding.Reason, writes int) {
	l.t.Helper()
	apitest.Pass(after)
	annotations, written := l.stored().Annotations, l.verdictWrites()
	if stored.ReadPreflight(annotations).Reason != string(reason) || written != writes {
		l.t.Fatalf("%d writes left %v; want %s after %d", written, annotations, reason, writes)
	}
}

func TestAVerdictFollowsDNS(t *testing.T) {
	dns := startDNS(t, atEdge)
	synctest.Test(t, func(t *testing.T) {
		l := controlPlane(t, dns, certificate(acme, issued))
		l.expectVerdict(time.Second, finding.AtEdge, 1)
		if l.evaluations() != 1 || len(l.eventsFor("AtEdge")) > 0 {
			t.Errorf("a first Pass took %d evaluations, with Events %v", l.evaluations(), l.eventsFor("AtEdge"))
		}

		must(t, dns.SetZone(elsewhere))
		l.expectVerdict(13*time.Minute, finding.AtEdge, 1)
		l.expectVerdict(4*time.Minute, finding.PointsElsewhere, 2)
		events := l.eventsFor("PointsElsewhere")
		if len(events) != 2 || events[0].Regarding.Kind != "Certificate" || events[1].Regarding.UID != "gw" {
			t.Fatalf("want an Event on the Certificate and one on its Gateway: %+v", events)
		}
		for _, event := range events {
			if event.Type != "Warning" || !strings.Contains(event.Note, "renewal on 2030-02-01T00:00:00Z and expires on 2030-03-01T00:00:00Z") {
				t.Errorf("got %+v", event)
			}
		}

		must(t, dns.SetZone("shop.example.com. 5 A 198.51.100.2"))
		l.expectVerdict(time.Hour, finding.PointsElsewhere, 2)
		asked := dns.QueriesFor("shop.example.com", "A")
		l.expectVerdict(time.Hour, finding.PointsElsewhere, 2)
		if got := dns.QueriesFor("shop.example.com", "A") - asked; got != 12 {
			t.Errorf("an old Fail is rechecked %d times an hour, want 12", got)
		}

		must(t, dns.SetZone(atEdge))
		l.expectVerdict(5*time.Minute, finding.AtEdge, 3)
		if events := l.eventsFor("AtEdge"); len(events) != 1 || events[0].Type != "Normal" {
			t.Errorf("got %+v", events)
		}
	})
}

func TestAPolicyChangeIsNotLeftWaiting(t *testing.T) {
	dns := startDNS(t, atEdge)
	synctest.Test(t, func(t *testing.T) {
		l := controlPlane(t, dns, certificate(acme, issued))
		l.expectVerdict(2*time.Second, finding.AtEdge, 1)
		l.setPolicy(preflight(dns, policy.Audit, "203.0.113.1") + "\npaused: true")
		l.expectVerdict(2*time.Second, finding.AtEdge, 1)
		l.setPolicy(preflight(dns, policy.Audit, "203.0.113.1"))
		l.expectVerdict(2*time.Second, finding.PointsElsewhere, 2)
		l.setPolicy(preflight(dns, policy.Audit, "192.0.2.1"))
		l.expectVerdict(2*time.Second, finding.AtEdge, 3)
		l.setPolicy(preflight(dns, policy.Disabled, "192.0.2.1"))
		l.expectVerdict(2*time.Second, "", 4)
		l.expectVerdict(time.Hour, "", 4)
	})
}

func TestAForgedMessageIsReplaced(t *testing.T) {
	dns := startDNS(t, elsewhere)
	synctest.Test(t, func(t *testing.T) {
		l := controlPlane(t, dns, certificate(acme, issued))
		l.expectVerdict(time.Second, finding.PointsElsewhere, 1)
		genuine, events := l.stored().Annotations[stored.DetailKey], len(l.eventsFor("PointsElsewhere"))
		l.edit(l.stored(), `{"metadata": {"annotations": {%q: %q}}}`, stored.DetailKey, strings.ReplaceAll(genuine, "198.51.100.1", "forged"))
		l.expectVerdict(time.Second, finding.PointsElsewhere, 2)
		if l.stored().Annotations[stored.DetailKey] != genuine || len(l.eventsFor("PointsElsewhere")) != events {
			t.Errorf("left %v, with Events %v", l.stored().Annotations, l.eventsFor("PointsElsewhere"))
		}
	})
}

func TestTwoInstallsDoNotFightForLong(t *testing.T) {
	dns := startDNS(t, atEdge)
	for _, rival := range []string{preflight(dns, policy.Audit, "203.0.113.1"), preflight(dns, policy.Disabled, "203.0.113.1")} {
		synctest.Test(t, func(t *testing.T) {
			first := controlPlane(t, dns, certificate(acme, issued))
			apitest.Pass(time.Second)
			lead(t, first.Server, policy.ControlPlane, rival)
			apitest.Pass(20 * time.Second)
			early := first.Requests("patch Certificate")
			apitest.Pass(time.Hour)
			// They fight over the verdict and over the problem, each at its own pace.
			if all := first.Requests("patch Certificate"); early > 20 || all > 48 {
				t.Errorf("%d writes in 20 s, and %d in an hour", early, all)
			}
			if events := first.eventsFor("VerdictContested"); len(events) != 1 || !strings.Contains(events[0].Note, "installed twice") {
				t.Errorf("got %+v", events)
			}
		})
	}
}

func TestAHoldEndsWhenDNSIsFixed(t *testing.T) {
	const alias = "_acme-challenge.shop.example.com. 5 CNAME shop.acme.example.net.\n"
	for what, test := range map[string]struct{ solver, broken, fixed string }{
		"HTTP-01": {`{"http01": {"ingress": {}}}`, elsewhere, atEdge},
		"DNS-01": {
			`{"dns01": {"cnameStrategy": "Follow", "route53": {}}}`,
			atEdge + "\n" + alias + "shop.acme.example.net. 5 CNAME _acme-challenge.shop.example.com.", atEdge,
		},
	} {
		t.Run(what, func(t *testing.T) {
			dns := startDNS(t, test.broken)
			synctest.Test(t, func(t *testing.T) {
				l := controlPlane(t, dns, certificate(acme, unissued), heldRequest())
				l.edit(issuers()[0], `{"spec": {"acme": {"solvers": [%s]}}}`, test.solver)
				l.expectWakes(time.Hour)
				must(t, dns.SetZone(test.fixed))
				for start := time.Now(); l.Requests("patch CertificateRequest") == 0 && time.Since(start) < 32*time.Second; {
					apitest.Pass(time.Second)
				}
				l.expectWakes(0, cluster.CertificateRequest)
				if verdict := stored.ReadPreflight(l.stored().Annotations).Verdict; verdict == "Fail" {
					t.Error("the Certificate still says Fail")
				}
			})
		})
	}
}

// The answers take longer than a worker waits, and expire a second after they arrive.
func TestSlowZonesGetTheirVerdicts(t *testing.T) {
	const zones = 100
	dns := startDNS(t, ". 1 SOA ns.example.net. admin.example.net. 1 1 1 1 1")
	must(t, dns.SetFaults("* * DELAY=1200ms"))
	var objects []client.Object
	for i := range zones {
		objects = append(objects, apitest.Decode[cmapi.Certificate](
			`{metadata: {namespace: shop, name: web-%[1]d, uid: web-%[1]d}, spec: {secretName: web-%[1]d, dnsNames: [www.slow%[1]d.com], issuerRef: %s}}`, i, acme))
	}
	l := controlPlane(t, dns, objects...)
	l.await(func() bool { return l.verdictWrites() >= zones })
	for _, cert := range objects {
		if _, f := l.summaries(cluster.KeyOf(cert)); f.Reason != finding.NoSuchName {
			t.Errorf("%s: got %v", cert.GetName(), f)
		}
	}
}

// await is for tests on the real clock.
func (l *rig) await(condition func() bool) {
	l.t.Helper()
	must(l.t, wait.PollUntilContextTimeout(l.t.Context(), 10*time.Millisecond, time.Minute, true,
		func(context.Context) (bool, error) { return condition(), nil }))
}
