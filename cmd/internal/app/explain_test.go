package app_test

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

func TestExplainMarksTheFirstBrokenLink(t *testing.T) {
	const forbidding = "\nexample.com. CAA 0 issue \"other.example\""
	for name, tt := range map[string]struct {
		change                func(*world)
		typed, broken, tenant string
	}{
		"all is well":           {(*world).mend, hostname, "", "valid until 1 March 2099. There is nothing for you to change."},
		"a pasted URL":          {(*world).mend, "https://Shop.Example.com./cart", "", "valid until"},
		"the incident":          {func(*world) {}, hostname, "east Parent GatewayNotFound", "The problem is on our side."},
		"DNS comes before that": {func(w *world) { w.unissue(); w.zone = elsewhere }, hostname, "hub DNS PointsElsewhere", "type A, name shop.example.com, value 192.0.2.10"},
		"CAA":                   {func(w *world) { w.mend(); w.zone += forbidding }, hostname, "hub CAA CAAForbids", "Its renewal needs a change"},
		"propagation":           {func(w *world) { w.mend(); w.remove(w.secretWork, w.delivered) }, hostname, "east Secret SecretNotPropagated", "on our side"},
		"a rejected duplicate":  {func(w *world) { w.remove(w.copied, w.challenge) }, hostname, "", "nothing for you to change"},
		"another name on the certificate": {
			func(w *world) { w.mend(); w.issued.Spec.DNSNames = []string{hostname, "gone.example.com"} },
			hostname, "hub DNS NoSuchName", "gone.example.com does not exist",
		},
		"a failed attempt is a symptom": {
			func(w *world) {
				w.mend()
				w.unissue()
				w.issued.Status.LastFailureTime = new(metav1.Now())
				w.zone += forbidding
			},
			hostname, "hub CAA CAAForbids", "cannot be issued yet",
		},
		"a wildcard covers it": {
			func(w *world) { w.mend(); w.issued.Spec.DNSNames = []string{"*.example.com"} },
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
      ├─ ✓ Secret shop-example-com (delivered by Karmada)
      └─ · Certificate shop/shop-example-com (not Ready)
         ├─ · CertificateRequest shop-example-com-1 (new)
         │  └─ · Order shop-example-com-1-2 (pending)
         │     └─ · Challenge shop-example-com-1-2-3 (pending: wrong status code '404')
         └─ ✓ ClusterIssuer acme (HTTP-01 solver)
            └─ ✗ Parent edge/public  ← first broken link
                 GatewayNotFound: ClusterIssuer "acme" solves shop.example.com through Gateway
                 edge/public, which this cluster does not have (namespace edge has no Gateways);
                 issue it on the control plane, create the Gateway, or set topology.redirect

For the tenant:
The certificate for shop.example.com is valid until 1 March 2099. The problem is on our side. You do
not need to do anything.
`
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s\n%s", diff, got)
	}
}
