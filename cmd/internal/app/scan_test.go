package app_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/net/html"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/test/lab"
)

type scanReport struct {
	Clusters []struct {
		Name, Role, Unknown, LastValidOrder string
		WrittenBy                           map[string]int
	}
	Causes []struct {
		Verdict, Problem, Reason, Who string
		Findings                      []struct{ Cluster string }
	}
}

// addIssued adds Ready certificates whose names are at the edge.
func (w *world) addIssued(count int) {
	for _, name := range lab.Hostnames("ok%d.example.com", count) {
		w.controlPlane = append(w.controlPlane, ready(lab.Certificate("others", w.issuer, name)))
		w.zone += "\n" + name + ". A " + lab.EdgeAddress
	}
}

func TestScanFindsTheCause(t *testing.T) {
	const twice = "Warn DuplicateName IssuedTwice platform east"
	for name, tt := range map[string]struct {
		change func(*world)
		want   []string
	}{
		"a healthy fleet": {(*world).mend, nil},
		"the incident":    {func(*world) {}, []string{"Fail StuckChallenge GatewayNotFound platform east", twice}},
		"one 404 with two causes": {
			func(w *world) { w.unissue(); w.zone = elsewhere },
			[]string{"Fail StuckChallenge PointsElsewhere tenant hub", "Fail StuckChallenge GatewayNotFound platform east", twice},
		},
		"a member's solver attaches, so DNS is to blame, once": {
			func(w *world) { w.east, w.zone = append(w.east, w.public), elsewhere },
			[]string{"Fail StuckChallenge PointsElsewhere tenant east", twice},
		},
		"a dump without requests and Orders": {
			func(w *world) { w.remove(w.east[0], w.east[1]) },
			[]string{"Fail StuckChallenge GatewayNotFound platform east", twice},
		},
		"a member's own policy applies": {
			func(w *world) {
				w.east = append(w.east, lab.PolicyConfigMap("local", "topology: {controlPlaneIssuers: [ClusterIssuer/acme]}"))
			},
			[]string{"Fail StuckChallenge IssuedByControlPlane platform east", twice},
		},
		"a tenant's look-alike policy does not": {
			func(w *world) {
				forged := lab.PolicyConfigMap("local", "topology: {externallySolvedIssuers: [ClusterIssuer/acme]}")
				forged.Namespace, w.east = namespace, append(w.east, forged)
			},
			[]string{"Fail StuckChallenge GatewayNotFound platform east", twice},
		},
		"the edge is inferred from the issued names": {
			func(w *world) { w.mend(); w.unissue(); w.remove(w.edgePolicy); w.zone = elsewhere; w.addIssued(1) },
			[]string{"Fail StuckChallenge PointsElsewhere tenant hub"},
		},
		"a name that moved does not take the inferred edge with it": {
			func(w *world) { w.mend(); w.remove(w.edgePolicy); w.zone = elsewhere; w.addIssued(12) },
			[]string{"Warn RenewalAtRisk PointsElsewhere tenant hub"},
		},
		"with no evidence of the edge, nothing is claimed": {
			func(w *world) { w.mend(); w.unissue(); w.remove(w.edgePolicy); w.zone = elsewhere },
			[]string{"Unknown StuckChallenge EdgeUnknown platform hub"},
		},
		"a Gateway missing on the control plane is only a suspect": {
			func(w *world) { w.mend(); w.unissue(); w.remove(w.public) },
			[]string{"Warn StuckChallenge GatewayNotFound platform hub"},
		},
		"a healthy Challenge is starved": {
			func(w *world) {
				w.mend()
				w.unissue()
				w.controlPlane[len(w.controlPlane)-1].(*cmacme.Challenge).Status = cmacme.ChallengeStatus{}
			},
			[]string{"Warn StuckChallenge WaitingForSlot platform hub"},
		},
		"a healthy Challenge is new": {
			func(w *world) {
				w.mend()
				w.unissue()
				w.controlPlane[len(w.controlPlane)-1].SetCreationTimestamp(metav1.Now())
				w.issued.CreationTimestamp = metav1.Now()
			},
			nil,
		},
		"a held Certificate has no Challenge": {
			func(w *world) { w.mend(); w.issued.Status, w.zone = cmapi.CertificateStatus{}, "" },
			[]string{"Fail NotReady NoSuchName tenant hub"},
		},
		"the issuer is broken": {
			func(w *world) {
				w.mend()
				w.issuer.Status.Conditions = []cmapi.IssuerCondition{{Type: cmapi.IssuerConditionReady, Status: cmmeta.ConditionFalse}}
			},
			[]string{"Fail RenewalAtRisk IssuerNotReady platform hub"},
		},
		"CAA will stop a renewal": {
			func(w *world) { w.mend(); w.zone += "\nexample.com. CAA 0 issue \"other.example\"" },
			[]string{"Fail RenewalAtRisk CAAForbids tenant hub"},
		},
		"nothing propagates the Secret": {
			func(w *world) { w.mend(); w.remove(w.secretWork, w.delivered) },
			[]string{"Fail ListenerSecret SecretNotPropagated platform east"},
		},
		"a local Secret keeps Karmada's out": {
			func(w *world) { w.mend(); w.delivered.Annotations = nil },
			[]string{"Fail ListenerSecret SecretNotPropagated platform east"},
		},
		"no cluster issues the Secret": {
			func(w *world) { w.mend(); w.remove(w.issued, w.secretWork, w.delivered) },
			[]string{"Fail ListenerSecret SecretNotIssued platform east"},
		},
		"a bought certificate": {
			func(w *world) { w.mend(); w.remove(w.issued) },
			[]string{"Warn ListenerSecret SecretNotIssued platform east"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			tt.change(w)
			var report scanReport
			status := w.decode(t, &report, "scan")
			var got []string
			for _, c := range report.Causes {
				got = append(got, fmt.Sprint(c.Verdict, " ", c.Problem, " ", c.Reason, " ", c.Who, " ", c.Findings[0].Cluster))
			}
			if diff := cmp.Diff(tt.want, got); diff != "" {
				t.Errorf("(-want +got):\n%s", diff)
			}
			if fails := slices.ContainsFunc(got, func(line string) bool { return strings.HasPrefix(line, "Fail") }); fails != (status == 1) {
				t.Errorf("exit status %d", status)
			}
		})
	}
}

func TestScanTellsWhoWroteWhat(t *testing.T) {
	w := newWorld()
	sent, claimed := lab.Certificate(namespace, w.issuer, "sent.example.com"), lab.Certificate(namespace, w.issuer, "claimed.example.com")
	w.east = append(w.east, propagated(sent), propagated(claimed))
	w.controlPlane = append(w.controlPlane, work("Certificate", sent.Name))
	order := w.east[1].(*cmacme.Order)
	order.Status.State, order.CreationTimestamp = cmacme.Valid, metav1.Unix(0, 0).Rfc3339Copy()

	var report scanReport
	w.decode(t, &report, "scan")
	east := report.Clusters[1]
	if diff := cmp.Diff(map[string]int{"shim": 1, "karmada": 1, "other": 1}, east.WrittenBy); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	if east.Role != "member" || east.LastValidOrder != "1970-01-01T00:00:00Z" {
		t.Errorf("got %+v", east)
	}
}

func TestTenantsTextStaysText(t *testing.T) {
	const markup = "<img src=x onerror=alert(1)>\x1b[2J"
	w := newWorld()
	w.challenge.Name, w.challenge.Spec.DNSName, w.challenge.Status.Reason = markup, markup, markup
	w.copied.Spec.DNSNames = append(w.copied.Spec.DNSNames, markup)

	for _, args := range [][]string{{"scan"}, {"scan", "--all"}, {"explain", hostname}, {"fix"}} {
		if text, _ := w.run(t, args...); strings.Contains(text, "\x1b") {
			t.Errorf("%v printed an escape sequence", args)
		}
	}
	page, _ := w.run(t, "scan", "-o", "html")
	document, err := html.Parse(strings.NewReader(page))
	must(t, err)
	shown := false
	for node := range document.Descendants() {
		shown = shown || node.Type == html.TextNode && strings.Contains(node.Data, "<img")
		for _, attribute := range node.Attr {
			if attribute.Key == "src" || attribute.Key == "href" {
				t.Errorf("the page refers to %q", attribute.Val)
			}
		}
	}
	if !shown {
		t.Error("the page does not show the name")
	}
}
