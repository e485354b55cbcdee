package app_test

import (
	"strings"
	"testing"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/test/lab"
)

func TestExplainMarksTheFirstBrokenLink(t *testing.T) {
	const forbidding = "\nexample.com. CAA 0 issue \"other.example\""
	for name, tt := range map[string]struct {
		change                func(*world)
		typed, broken, tenant string
	}{
		"all is well":           {(*world).applyFix, hostname, "", "valid until 1 March 2099. There is nothing for you to change."},
		"a pasted URL":          {(*world).applyFix, "https://Shop.Example.com./cart", "", "valid until"},
		"the incident":          {func(*world) {}, hostname, "east Parent GatewayNotFound", "The problem is on our side."},
		"DNS comes before that": {func(w *world) { w.unissue(); w.zone = elsewhere }, hostname, "hub DNS PointsElsewhere", "type A, name shop.example.com, value 192.0.2.10"},
		"CAA":                   {func(w *world) { w.applyFix(); w.zone += forbidding }, hostname, "hub CAA CAAForbids", "Its renewal needs a change"},
		"propagation":           {func(w *world) { w.applyFix(); w.remove(w.secretWork, w.delivered) }, hostname, "east Secret SecretNotPropagated", "on our side"},
		"a rejected duplicate":  {func(w *world) { w.remove(w.copied, w.challenge) }, hostname, "", "nothing for you to change"},
		"another name on the certificate": {
			func(w *world) { w.applyFix(); w.issued.Spec.DNSNames = []string{hostname, "gone.example.com"} },
			hostname, "hub DNS NoSuchName", "gone.example.com does not exist",
		},
		"a failed attempt is a symptom": {
			func(w *world) {
				w.applyFix()
				w.unissue()
				w.issued.Status.LastFailureTime = new(metav1.Now())
				w.zone += forbidding
			},
			hostname, "hub CAA CAAForbids", "cannot be issued yet",
		},
		"a wildcard covers it": {
			func(w *world) { w.applyFix(); w.issued.Spec.DNSNames = []string{"*.example.com"} },
			"www.example.com", "hub ClusterIssuer WildcardNeedsDNS01", "on our side",
		},
		"no Certificate yet, and DNS is ready": {
			func(w *world) { w.zone += "\nnew.example.com. CNAME " + hostname + "." }, "new.example.com", "", "no request for a certificate",
		},
		"no Certificate yet, nor DNS": {func(*world) {}, "bücher.example.com", "hub DNS NoSuchName", "xn--bcher-kva.example.com does not exist"},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			tt.change(w)
			var report struct {
				FirstBroken struct{ Cluster, Kind, Reason string }
				ForTenant   string
			}
			status := w.decode(t, &report, "explain", tt.typed)
			first := report.FirstBroken
			if got := strings.TrimSpace(first.Cluster + " " + first.Kind + " " + first.Reason); got != tt.broken || (got != "") != (status == 1) {
				t.Errorf("got %q with status %d, want %q", got, status, tt.broken)
			}
			mentions(t, report.ForTenant, tt.tenant)
			if strings.Contains(report.ForTenant, "edge/public") {
				t.Errorf("the tenant is told of the platform's Gateway: %s", report.ForTenant)
			}
		})
	}
}

func TestExplainDrawsTheChain(t *testing.T) {
	t.Setenv("COLUMNS", "100")
	w := newWorld()
	w.zone = hostname + ". CNAME lb.example.net.\nlb.example.net. A 192.0.2.10\nexample.com. CAA 0 issue \"letsencrypt.org\""
	got, _ := w.run(t, "explain", hostname)
	const want = `shop.example.com
├─ hub (control-plane)
│  └─ ✓ Gateway shop/web (listener shop-example-com)
│     └─ ✓ Certificate shop/shop-example-com (Ready until 2099-03-01)
│        ├─ ✓ ClusterIssuer acme (HTTP-01 solver)
│        │  └─ ✓ Parent edge/public
│        ├─ ✓ DNS shop.example.com
│        │  ├─ · CNAME lb.example.net
│        │  └─ · A 192.0.2.10 (edge)
│        └─ ✓ CAA example.com (0 issue "letsencrypt.org")
└─ east (member)
   └─ ✓ Gateway shop/web (listener shop-example-com)
      ├─ ✓ Secret shop-example-com (delivered by Karmada, until 2099-03-01)
      │  └─ ✓ CA Example CA (until 2100-01-01)
      └─ · Certificate shop/shop-example-com (not Ready)
         ├─ · CertificateRequest shop-example-com-1 (new)
         │  └─ · Order shop-example-com-1-2 (pending)
         │     └─ · Challenge shop-example-com-1-2-3 (pending: wrong status code '404')
         └─ ✓ ClusterIssuer acme (HTTP-01 solver)
            └─ ✗ Parent edge/public  ← first broken link
                 GatewayNotFound: ClusterIssuer "acme" solves shop.example.com through Gateway
                 edge/public, which this cluster does not have (namespace edge has no Gateways); the
                 issuer annotation of Gateway shop/web comes from the control plane; run "certfence
                 fix"

Not looked at: Secrets on hub (not in the dump); Deployments, HTTPRoutes, Pods on east (not in the
dump).

For the tenant:
The certificate for shop.example.com is valid until 1 March 2099. The problem is on our side. You do
not need to do anything.
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s\n%s", diff, got)
	}
}

func TestExplainTellsTheTenantHowThingsStand(t *testing.T) {
	const subject = "The certificate for shop.example.com "
	unissued := func(w *world) {
		w.applyFix()
		w.unissue()
	}
	for name, tt := range map[string]struct {
		change func(*world)
		want   string
	}{
		"only just requested": {
			func(w *world) {
				unissued(w)
				w.controlPlane[len(w.controlPlane)-1].SetCreationTimestamp(metav1.Now())
			},
			"is on its way. There is nothing for you to change.",
		},
		"stuck with no cause in sight": {
			unissued,
			"has not been issued yet. Getting a new certificate is taking longer than it should, " +
				"and we have not found the cause yet. Please contact us.",
		},
		"rate-limited": {
			func(w *world) {
				unissued(w)
				w.remove(w.controlPlane[len(w.controlPlane)-1])
				w.controlPlane[len(w.controlPlane)-1].(*cmacme.Order).Status = cmacme.OrderStatus{
					State: cmacme.Errored, Reason: "429 urn:ietf:params:acme:error:rateLimited: retry after 2099-01-02 03:04:05 UTC",
				}
			},
			"cannot be issued yet. The certificate authority has reached a rate limit, and refuses a new certificate until " +
				"2 January 2099, 03:04 UTC. It is tried again automatically. Asking again does not help.",
		},
		"a name that points elsewhere": {
			func(w *world) {
				unissued(w)
				w.zone = elsewhere
			},
			"cannot be issued yet. This needs a change on your side. shop.example.com points to a server that is not ours. " +
				"Set this DNS record: type A, name shop.example.com, value 192.0.2.10 (remove any other A, AAAA or CNAME record of that name). " +
				"Once that is done, it is tried again with no further request.",
		},
		"another Certificate has the Secret": {
			func(w *world) {
				w.applyFix()
				holder := ready(lab.Certificate(namespace, w.issuer, "other.example.com"))
				holder.Spec.SecretName, w.issued.Status = secret, cmapi.CertificateStatus{}
				w.controlPlane = append(w.controlPlane, holder)
				holding(w.delivered, authority.Leaf(longAgo, holder.Status.NotAfter.Time, "other.example.com"))
			},
			"cannot be issued yet. This needs a change on your side. Secret shop/shop-example-com belongs to Certificate other-example-com",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			tt.change(w)
			for _, target := range []string{hostname, namespace + "/" + secret} {
				var report struct{ ForTenant string }
				w.decode(t, &report, "explain", target)
				if !strings.HasPrefix(report.ForTenant, subject+tt.want) {
					t.Errorf("%s:\n got %s\nwant %s", target, report.ForTenant, subject+tt.want)
				}
			}
		})
	}
}

func TestExplainRefusesWhatItCannotFollow(t *testing.T) {
	dump := writeDump(t, "hub.json", newWorld().controlPlane)
	for args, want := range map[string]string{
		"shop/nothing":          "no cluster has or asks for Certificate shop/nothing",
		"shop/web -n other":     `the argument is in the namespace "shop", but -n names "other"`,
		"shop.example.com/cart": "is not a hostname, nor NAMESPACE/CERTIFICATE",
	} {
		_, stderr, status := certfence(t, append(strings.Fields("explain "+args), "-f", dump, "--resolver", serveZone(t, "").Addr())...)
		if status != 2 || !strings.Contains(stderr, want) {
			t.Errorf("%s: got status %d, %s", args, status, stderr)
		}
	}
}

func TestExplainDrawsAlikeMembersOnce(t *testing.T) {
	w, west := newWorld(), newWorld()
	west.challenge.Name = "another-generated-name"
	text, _ := w.run(t, "explain", hostname, "-f", writeDump(t, "west.json", west.east))
	mentions(t, text, "└─ east, west (member)")
}

func TestExplainDrawsTheWayToTheChallengeRecord(t *testing.T) {
	w := newWorld()
	w.applyFix()
	w.issuer.Spec.ACME.Solvers = []cmacme.ACMEChallengeSolver{{DNS01: &cmacme.ACMEChallengeSolverDNS01{CNAMEStrategy: cmacme.FollowStrategy}}}
	w.zone = "_acme-challenge." + hostname + ". CNAME shop.acme.example.net.\n" +
		"acme.example.net. SOA ns.example.net. admin.example.net. 1 60 60 60 60\nacme.example.net. NS ns.example.net."
	text, _ := w.run(t, "explain", hostname)
	mentions(t, text, "ClusterIssuer acme (DNS-01 solver)", "TXT _acme-challenge.shop.example.com (no value now)",
		"├─ · CNAME shop.acme.example.net", "└─ · Zone acme.example.net (served by ns.example.net)")
}

func TestNoCommandPassesOnTheUnpauseLink(t *testing.T) {
	const paused = "429 urn:ietf:params:acme:error:rateLimited: Your account is temporarily prevented from requesting certificates " +
		"for shop.example.com and possibly others. Please visit: https://portal.example.net/sfe/v1/unpause?jwt=TOKEN"
	w := newWorld()
	w.east = append(w.east, w.public)
	w.remove(w.challenge, w.delivered)
	w.east[1].(*cmacme.Order).Status = cmacme.OrderStatus{State: cmacme.Errored, Reason: paused}
	w.failRenewal("blog.example.com", 3, paused)
	for _, args := range []string{"scan --all", "scan -o json", "scan -o html", "explain " + hostname, "explain blog.example.com -o json"} {
		if text, _ := w.run(t, strings.Fields(args)...); strings.Contains(text, "TOKEN") || !strings.Contains(text, "RateLimited") {
			t.Errorf("%s:\n%s", args, text)
		}
	}
}

func TestTheTenantIsNotToldOfThePolicy(t *testing.T) {
	w := newWorld()
	w.applyFix()
	w.setPolicy("preflight: {mode: enforce}")
	w.issuer.Spec.ACME.Server = "https://ca.example.net/directory"
	w.issued.Spec.CommonName = "other.example.com"
	w.zone += "\nother.example.com. A " + lab.EdgeAddress
	f := w.scan(t).only(t, "Fail RenewalAtRisk InvalidRequest")
	if !strings.Contains(f.Message, "preflight.authorities") || strings.Contains(f.ForTenant, "preflight") {
		t.Errorf("the platform is told %q, and the tenant %q", f.Message, f.ForTenant)
	}
}
