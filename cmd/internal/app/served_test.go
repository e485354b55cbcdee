package app_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/test/certtest"
	"github.com/certfence/certfence/test/lab"
)

// servedAt is 59 days before the world's certificate ends.
const servedAt = "--at=2099-01-01"

func onDay(days int) time.Time { return time.Date(2099, time.January, 1+days, 0, 0, 0, 0, time.UTC) }

// endingOn returns a certificate of 90 days.
func endingOn(days int, names ...string) *certtest.Certificate {
	return authority.Leaf(onDay(days-90), onDay(days), names...)
}

// newServedWorld is a healthy fleet, with the Secret in both dumps.
func newServedWorld() *world {
	w := newWorld()
	w.applyFix()
	current := endingOn(59, hostname)
	w.issued.Status.RenewalTime = new(metav1.NewTime(onDay(29)))
	w.controlPlane = append(w.controlPlane, holding(lab.SecretFor(namespace, hostname), current))
	holding(w.delivered, current)
	return w
}

func copyEndsOn(days int) func(*world) {
	return func(w *world) { holding(w.delivered, endingOn(days, hostname)) }
}

// serveByHand adds a Gateway to the member, with a Secret that no Certificate writes.
func (w *world) serveByHand(leaf *certtest.Certificate) *corev1.Secret {
	const name = "own.example.com"
	byHand := holding(lab.SecretFor("own", name), leaf)
	w.east = append(w.east, byHand, lab.Gateway("own", lab.NameFor(name), lab.HTTPSListener(name)))
	return byHand
}

func TestTheTenantIsToldOfWhatIsServed(t *testing.T) {
	const own, subject, ours = "own.example.com", "The certificate for shop.example.com ", " The problem is on our side. You do not need to do anything."
	for name, tt := range map[string]struct {
		change                func(*world)
		typed, broken, tenant string
	}{
		"a sound copy":    {func(*world) {}, hostname, "", subject + "is valid until 1 March 2099. There is nothing for you to change."},
		"a stale copy":    {copyEndsOn(9), hostname, "east Secret StaleCopy", subject + "is valid until 10 January 2099." + ours},
		"an expired copy": {copyEndsOn(-1), namespace + "/" + secret, "east Secret StaleCopy", subject + "expired on 31 December 2098." + ours},
		"a missing copy": {
			func(w *world) { w.remove(w.delivered) }, hostname, "east Secret StaleCopy", subject + "has not reached all of our servers." + ours,
		},
		"a stale copy that no listener serves": {
			func(w *world) { copyEndsOn(9)(w); w.remove(w.gateway) }, hostname, "east Secret StaleCopy", subject + "is valid until 10 January 2099." + ours,
		},
		"a copy that was not read": {
			func(w *world) { w.delivered.Data = nil }, hostname, "", subject + "is valid until 1 March 2099. We found no fault, but could not check everything.",
		},
		"a wildcard listener that the name never reaches": {
			func(w *world) {
				w.gateway.Spec.Listeners = append([]gwapi.Listener{lab.HTTPSListener("*.example.com")}, w.gateway.Spec.Listeners...)
				w.east = append(w.east, holding(lab.SecretFor(namespace, "*.example.com"), endingOn(-1, "*.example.com")))
			}, hostname, "", subject + "is valid until 1 March 2099. There is nothing for you to change.",
		},
		"a hand-made Secret that ends tomorrow": {
			func(w *world) { w.serveByHand(endingOn(1, own)) }, own, "",
			"The certificate for own.example.com is valid until 2 January 2099. We see nothing that renews it. " +
				"If you supplied it, replace it before then. Otherwise, contact us.",
		},
		"an expired CA": {
			func(w *world) {
				ca := certtest.Root("Old CA", longAgo, onDay(-1))
				w.serveByHand(ca).Data[corev1.TLSCertKey] = certtest.PEM(ca.Leaf(longAgo, onDay(9000), own), ca)
			}, own, "east CA CAExpiring",
			"The certificate for own.example.com is not trusted, because the authority that signed it has expired. " +
				"If you supplied the certificate, replace it. Otherwise, contact us.",
		},
		"a certificate for another name": {
			func(w *world) {
				w.serveByHand(endingOn(80, "other.example.com"))
				w.zone += "\n" + own + ". A " + lab.EdgeAddress
			}, own, "", "own.example.com is not served with a certificate for that name. If you supplied the certificate, replace it. Otherwise, contact us.",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newServedWorld()
			tt.change(w)
			var report struct {
				FirstBroken struct{ Cluster, Kind, Reason string }
				ForTenant   string
			}
			status := w.decode(t, &report, "explain", tt.typed, servedAt)
			first := report.FirstBroken
			if got := strings.TrimSpace(first.Cluster + " " + first.Kind + " " + first.Reason); got != tt.broken || (got != "") != (status == 1) {
				t.Errorf("got %q with status %d, want %q", got, status, tt.broken)
			}
			if report.ForTenant != tt.tenant {
				t.Errorf("\n got %s\nwant %s", report.ForTenant, tt.tenant)
			}
			if tt.broken != "" {
				text, status := w.run(t, "scan", servedAt)
				if mentions(t, text, "✗ "+first.Reason); status != 1 {
					t.Errorf("scan's status is %d", status)
				}
			}
		})
	}
}

func TestExplainDrawsACopysSource(t *testing.T) {
	w := newServedWorld()
	copyEndsOn(9)(w)
	text, _ := w.run(t, "explain", hostname, servedAt)
	mentions(t, text, "├─ ✓ Secret shop-example-com (until 2099-03-01)",
		"✗ Secret shop-example-com (delivered by Karmada, until 2099-01-10)  ← first broken link",
		"├─ ✓ Source shop/shop-example-com on hub (until 2099-03-01)", "└─ ✓ CA Example CA (until 2100-01-01)")
}

func TestACopyExpiresWithoutItsControlPlane(t *testing.T) {
	w := newServedWorld()
	copyEndsOn(-1)(w)
	flags := []string{servedAt, "-f", writeDump(t, "east.json", w.east), "--resolver", serveZone(t, w.zone).Addr()}
	for _, command := range [][]string{{"scan"}, {"explain", hostname}} {
		text, _, status := certfence(t, append(command, flags...)...)
		if mentions(t, text, "Expired", "Karmada has delivered no newer one"); status != 1 {
			t.Errorf("%s's status is %d", command[0], status)
		}
	}
}

func TestList(t *testing.T) {
	const issued, byHand = "hub shop-example-com ClusterIssuer/acme 2099-03-01 cert-manager Valid ", "east own-example-com Example CA 2099-01-04  Valid NotRenewed []"
	for name, tt := range map[string]struct {
		change func(*world)
		flags  []string
		want   []string
	}{
		"a sound copy shares its original's row": {func(*world) {}, nil, []string{byHand, issued + " [{east}]"}},
		"a stale copy has its own": {
			copyEndsOn(1), nil, []string{"east shop-example-com Example CA 2099-01-02 Karmada Stale StaleCopy []", byHand, issued + " []"},
		},
		"so has a missing one": {
			func(w *world) { w.remove(w.delivered) }, nil, []string{byHand, issued + " []", "east shop-example-com    Missing StaleCopy []"},
		},
		"what has not issued comes last": {
			(*world).unissue, nil, []string{byHand, "hub shop-example-com ClusterIssuer/acme  cert-manager NotIssued Unexplained []"},
		},
		"what has expired is within any time": {
			copyEndsOn(-1), []string{"--expires-within=2d"}, []string{"east shop-example-com Example CA 2098-12-31 Karmada Expired StaleCopy []"},
		},
		"hours":         {func(*world) {}, []string{"--expires-within=72h"}, []string{byHand}},
		"one namespace": {func(*world) {}, []string{"-n", "own"}, []string{byHand}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newServedWorld()
			if strings.Contains(name, "not issued") {
				w.controlPlane = w.controlPlane[:len(w.controlPlane)-1]
			}
			w.serveByHand(endingOn(3, "own.example.com"))
			tt.change(w)
			var report struct {
				Certificates []struct {
					Cluster, Secret, Issuer, NotAfter, RenewedBy, State, Reason string
					Copies                                                      []struct{ Cluster string }
				}
			}
			status := w.decode(t, &report, append([]string{"list", servedAt}, tt.flags...)...)
			var got []string
			for _, c := range report.Certificates {
				got = append(got, fmt.Sprintf("%s %s %s %.10s %s %s %s %v", c.Cluster, c.Secret, c.Issuer, c.NotAfter, c.RenewedBy, c.State, c.Reason, c.Copies))
			}
			if diff := cmp.Diff(tt.want, got); diff != "" || status != 0 {
				t.Errorf("status %d (-want +got):\n%s", status, diff)
			}
		})
	}
}

func TestListsOtherOutputs(t *testing.T) {
	w := newServedWorld()
	for flag, want := range map[string]string{
		"-owide":              "2099-03-01T00:00:00Z (59d)  2099-01-30T00:00:00Z  Valid  shop-example-com  east:shop/shop-example-com",
		"-oyaml":              "state: Valid",
		"--expires-within=1h": "No certificate is known to expire within 1h.",
	} {
		text, _ := w.run(t, "list", servedAt, flag)
		mentions(t, text, want)
	}
	text, _, status := certfence(t, "list", "--kubeconfig", standInKarmada(t, 1), "--member", "unjoined", "--resolver", serveZone(t, "").Addr())
	if mentions(t, text, "everything on unjoined (unreadable)"); status != 1 {
		t.Errorf("with an unreadable member, the status is %d", status)
	}
}

func TestScanNamesAHostOnce(t *testing.T) {
	w := newServedWorld()
	w.zone = elsewhere
	text, _ := w.run(t, "scan", servedAt)
	mentions(t, text, "  shop/shop-example-com (expires on 2099-03-01, in 59d): shop.example.com resolves to")
}
