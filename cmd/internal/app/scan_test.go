package app_test

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	"github.com/google/go-cmp/cmp"
	"golang.org/x/net/html"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/certfence/certfence/cmd/internal/app"
	"github.com/certfence/certfence/policy/finding"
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
		"a healthy fleet": {(*world).applyFix, nil},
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
			func(w *world) { w.applyFix(); w.unissue(); w.remove(w.edgePolicy); w.zone = elsewhere; w.addIssued(1) },
			[]string{"Fail StuckChallenge PointsElsewhere tenant hub"},
		},
		"a name that moved does not take the inferred edge with it": {
			func(w *world) { w.applyFix(); w.remove(w.edgePolicy); w.zone = elsewhere; w.addIssued(12) },
			[]string{"Warn RenewalAtRisk PointsElsewhere tenant hub"},
		},
		"with no evidence of the edge, nothing is claimed": {
			func(w *world) { w.applyFix(); w.unissue(); w.remove(w.edgePolicy); w.zone = elsewhere },
			[]string{"Unknown StuckChallenge EdgeUnknown platform hub"},
		},
		"a Gateway missing on the control plane is only a Warn": {
			func(w *world) { w.applyFix(); w.unissue(); w.remove(w.public) },
			[]string{"Warn StuckChallenge GatewayNotFound platform hub"},
		},
		"a healthy Challenge is starved": {
			func(w *world) {
				w.applyFix()
				w.unissue()
				w.controlPlane[len(w.controlPlane)-1].(*cmacme.Challenge).Status = cmacme.ChallengeStatus{}
			},
			[]string{"Warn StuckChallenge WaitingForSlot platform hub"},
		},
		"a healthy Challenge is new": {
			func(w *world) {
				w.applyFix()
				w.unissue()
				w.controlPlane[len(w.controlPlane)-1].SetCreationTimestamp(metav1.Now())
				w.issued.CreationTimestamp = metav1.Now()
			},
			nil,
		},
		"a held Certificate has no Challenge": {
			func(w *world) { w.applyFix(); w.issued.Status, w.zone = cmapi.CertificateStatus{}, "" },
			[]string{"Fail NotReady NoSuchName tenant hub"},
		},
		"the issuer is broken": {
			func(w *world) {
				w.applyFix()
				w.issuer.Status.Conditions = []cmapi.IssuerCondition{{Type: cmapi.IssuerConditionReady, Status: cmmeta.ConditionFalse}}
			},
			[]string{"Fail RenewalAtRisk IssuerNotReady platform hub"},
		},
		"CAA will stop a renewal": {
			func(w *world) { w.applyFix(); w.zone += "\nexample.com. CAA 0 issue \"other.example\"" },
			[]string{"Fail RenewalAtRisk CAAForbids tenant hub"},
		},
		"nothing propagates the Secret": {
			func(w *world) { w.applyFix(); w.remove(w.secretWork, w.delivered) },
			[]string{"Fail ListenerSecret SecretNotPropagated platform east"},
		},
		"a local Secret keeps Karmada's out": {
			func(w *world) { w.applyFix(); w.delivered.Annotations = nil },
			[]string{"Fail ListenerSecret SecretNotPropagated platform east"},
		},
		"no cluster issues the Secret": {
			func(w *world) { w.applyFix(); w.remove(w.issued, w.secretWork, w.delivered) },
			[]string{"Fail ListenerSecret SecretNotIssued platform east"},
		},
		"a bought certificate": {
			func(w *world) { w.applyFix(); w.remove(w.issued) },
			nil,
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
			failing := func(line string) bool { return strings.HasPrefix(line, "Fail") || strings.Contains(line, "Stuck") }
			if slices.ContainsFunc(got, failing) != (status == 1) {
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

// A scanFinding is a finding together with its cause.
type scanFinding struct {
	Verdict, Problem, Reason               string
	Cluster, Kind, Name, Hostname, Message string
	Action, NotAfter, ForTenant            string
	Enforced, Exempt                       bool
	Remedy                                 finding.Remedy
	AlsoOn                                 []string
	OtherNames                             []finding.NameFinding
}

type scanResult struct {
	findings []scanFinding
	actions  map[string]map[string]int
	notes    string
	status   int
}

func (w *world) scan(t *testing.T, args ...string) scanResult {
	t.Helper()
	var report struct {
		Clusters []struct {
			Name    string
			Actions map[string]int
		}
		Causes []struct {
			Verdict, Problem, Reason string
			Findings                 []scanFinding
		}
		Notes []string
	}
	result := scanResult{actions: map[string]map[string]int{}, status: w.decode(t, &report, append([]string{"scan"}, args...)...)}
	result.notes = strings.Join(report.Notes, "\n")
	for _, c := range report.Clusters {
		result.actions[c.Name] = c.Actions
	}
	for _, c := range report.Causes {
		for _, f := range c.Findings {
			f.Verdict, f.Problem, f.Reason = c.Verdict, c.Problem, c.Reason
			result.findings = append(result.findings, f)
		}
	}
	return result
}

// only gives the one finding that there must be.
func (r scanResult) only(t *testing.T, want string) scanFinding {
	t.Helper()
	if len(r.findings) != 1 || r.findings[0].Verdict+" "+r.findings[0].Problem+" "+r.findings[0].Reason != want {
		t.Fatalf("got %+v, want only %s", r.findings, want)
	}
	return r.findings[0]
}

func TestScanPreviewsAPolicy(t *testing.T) {
	for text, want := range map[string]string{
		"{version: 1}": "reject enforced=false exempt=false map[enforced:0 exempt:0 hold:0 redirect:0 reject:1]",
		"{version: 1, topology: {mode: enforce}}":               "reject enforced=true exempt=false map[enforced:1 exempt:0 hold:0 redirect:0 reject:1]",
		"{version: 1, topology: {mode: enforce, action: hold}}": "hold enforced=true exempt=false map[enforced:1 exempt:0 hold:1 redirect:0 reject:0]",
		"{version: 1, topology: {mode: disabled}}":              "allow enforced=false exempt=false map[enforced:0 exempt:0 hold:0 redirect:0 reject:0]",
		"{version: 1, topology: {mode: enforce}, exemptions: [{namespaces: [shop]}]}": "allow enforced=false exempt=true " +
			"map[enforced:0 exempt:1 hold:0 redirect:0 reject:0]",
	} {
		result := newWorld().scan(t, "--policy", writeFile(t, "policy.yaml", text))
		f := result.findings[0]
		if got := fmt.Sprintf("%s enforced=%t exempt=%t %v", f.Action, f.Enforced, f.Exempt, result.actions[member]); got != want {
			t.Errorf("%s:\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestScanKnowsARejectedCertificate(t *testing.T) {
	w := newWorld()
	w.setPolicy("topology: {mode: enforce}")
	w.remove(w.copied, w.challenge)
	if result := w.scan(t); result.only(t, "Warn NotCreated GatewayNotFound").Kind != "Gateway" || result.status != 0 {
		t.Errorf("a rejected duplicate of what the control plane delivers gave %+v", result)
	}

	w.remove(w.issued, w.secretWork, w.delivered)
	f := w.scan(t).only(t, "Fail NotCreated GatewayNotFound")
	mentions(t, f.Message, "certfence rejects this Certificate: ", "edge/public")
	text, _ := w.run(t, "scan")
	mentions(t, text, "1 Certificate rejected by certfence on east")
}

func TestScanListsFailedRenewalsSoonestFirst(t *testing.T) {
	w := newWorld()
	w.applyFix()
	w.failRenewal("later.example.com", 20, "no such problem in any table")
	w.failRenewal("sooner.example.com", 2, "no such problem in any table")
	w.failRenewal("soonest.example.com", 1, "429 urn:ietf:params:acme:error:rateLimited")
	var got []string
	for _, f := range w.scan(t).findings {
		got = append(got, fmt.Sprint(f.Problem, " ", f.Reason, " ", f.Hostname, " ", f.NotAfter != ""))
	}
	want := []string{
		"RenewalAtRisk RateLimited soonest.example.com true",
		"RenewalAtRisk IssuanceFailed sooner.example.com true", "RenewalAtRisk IssuanceFailed later.example.com true",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestScanMentionsWhatIsNotReadyAndFailsOnRequest(t *testing.T) {
	w := newWorld()
	w.applyFix()
	w.issued.Status, w.issued.CreationTimestamp = cmapi.CertificateStatus{}, metav1.Now()
	if result := w.scan(t, "--fail-on", "unknown"); result.status != 0 || len(result.findings) > 0 {
		t.Errorf("a new Certificate gave %+v", result)
	} else {
		mentions(t, result.notes, "only just requested: shop/shop-example-com on hub")
	}

	w.issued.CreationTimestamp = metav1.Time{}
	w.scan(t).only(t, "Unknown NotReady Unexplained")
	for level, want := range map[string]int{"fail": 0, "warn": 0, "unknown": 1} {
		if got := w.scan(t, "--fail-on", level).status; got != want {
			t.Errorf("--fail-on %s gave status %d", level, got)
		}
	}
}

func TestScanListsATenantsFaultOnceWithEveryRecord(t *testing.T) {
	w := newWorld()
	w.east, w.zone = append(w.east, w.public), elsewhere
	if f := w.scan(t).findings[0]; !slices.Equal(f.AlsoOn, []string{"hub"}) {
		t.Errorf("got %+v", f)
	}

	w.applyFix()
	w.issued.Spec.DNSNames = []string{hostname, "gone.example.com"}
	f := w.scan(t).only(t, "Fail RenewalAtRisk PointsElsewhere")
	if f.Remedy != (finding.Remedy{Type: "A", Name: hostname, Value: lab.EdgeAddress}) || len(f.OtherNames) != 1 {
		t.Errorf("got %+v", f)
	}
	mentions(t, f.ForTenant, "name "+hostname+", value", "gone.example.com does not exist in DNS. Set this DNS record")
}

func TestAMovedNameStaysOutOfTheInferredEdge(t *testing.T) {
	for _, others := range []int{2, 6, 30} {
		w := newWorld()
		w.applyFix()
		w.remove(w.edgePolicy)
		w.zone = elsewhere
		w.addIssued(others)
		result := w.scan(t)
		f := result.only(t, "Warn RenewalAtRisk PointsElsewhere")
		if strings.Contains(result.notes, lab.ElsewhereAddress) || f.Remedy.Value != "" || strings.Contains(f.Message+f.ForTenant, lab.EdgeAddress) {
			t.Errorf("beside %d others, got %+v", others, result)
		}
	}
}

func TestScanFindsAnAnnotationThatIsNotHeard(t *testing.T) {
	for key, want := range map[string]string{
		"certmanager.k8s.io/cluster-issuer": "is obsolete, and cert-manager ignores it; rename it to cert-manager.io/cluster-issuer",
		"certmanager.io/clusterIssuer":      "rename it to cert-manager.io/cluster-issuer",
		"cert-manger.io/isuer":              "rename it to cert-manager.io/issuer",
		"cert-manager.io/cluster-issuer":    "asks for Certificate blog, but cert-manager has not created it",
		"kubernetes.io/tls-acme":            "default issuer",
		"cert-manager.io/usages":            "",
	} {
		t.Run(key, func(t *testing.T) {
			w := newWorld()
			w.applyFix()
			ingress := &networkingv1.Ingress{ObjectMeta: lab.Meta(namespace, "blog")}
			ingress.Annotations = map[string]string{key: "acme"}
			if strings.HasSuffix(key, "tls-acme") {
				ingress.Annotations[key] = "true"
			}
			ingress.Spec.TLS = []networkingv1.IngressTLS{{Hosts: []string{hostname}, SecretName: "blog"}}
			w.controlPlane = append(w.controlPlane, ingress)
			findings := w.scan(t).findings
			if want == "" && len(findings) == 0 {
				return
			}
			if len(findings) != 1 || findings[0].Kind != "Ingress" || want == "" {
				t.Fatalf("got %+v", findings)
			}
			mentions(t, findings[0].Message, want)
		})
	}
}

func TestIssuedTwiceSaysWhenCopiesOutrunTheLimit(t *testing.T) {
	for copies, want := range map[int]string{5: "rate limits", 6: "; the 6 copies outrun the CA's limit of 5 in 7d for one set of names, so some will be refused"} {
		w := newWorld()
		for i := range copies - 2 {
			w.east = append(w.east, ready(lab.Certificate(fmt.Sprint("copy", i), w.issuer, hostname)))
		}
		findings := w.scan(t).findings
		if last := findings[len(findings)-1]; last.Reason != "IssuedTwice" || !strings.HasSuffix(last.Message, want) {
			t.Errorf("%d copies gave %+v", copies, last)
		}
	}
}

func TestTheOrderOfDumpsDoesNotMatter(t *testing.T) {
	w := newWorld()
	w.applyFix()
	w.remove(w.secretWork, w.delivered)
	piped, err := os.ReadFile(writeDump(t, "east.json", w.east))
	must(t, err)
	var stdout, stderr bytes.Buffer
	status := app.Run(t.Context(), []string{
		"certfence", "scan", "-f", "east=-", "-f", writeDump(t, "west.json", w.east), "-f", writeDump(t, "hub.json", w.controlPlane),
		"--resolver", serveZone(t, w.zone).Addr(),
	}, bytes.NewReader(piped), &stdout, &stderr)
	if status != 1 {
		t.Errorf("status %d: %s", status, &stderr)
	}
	mentions(t, stdout.String(), "SecretNotPropagated: 2 listeners on east, west")
}

func TestAFailedAttemptComesWithWhatDNSSuggests(t *testing.T) {
	w := newWorld()
	w.applyFix()
	w.failRenewal("blog.example.com", 9, "400 urn:ietf:params:acme:error:connection")
	w.zone += "\nblog.example.com. A " + lab.ElsewhereAddress
	mentions(t, w.scan(t).only(t, "Fail RenewalAtRisk IssuanceFailed").Message, "error:connection", "; besides, ", lab.ElsewhereAddress)
}

func TestScanFindsTheOrphanThatHoldsAName(t *testing.T) {
	w := newWorld()
	w.applyFix()
	w.unissue()
	waiting := w.controlPlane[len(w.controlPlane)-1].(*cmacme.Challenge)
	orphan := waiting.DeepCopy()
	orphan.Namespace, waiting.Status = "former", cmacme.ChallengeStatus{}
	w.controlPlane = append(w.controlPlane, orphan)
	findings := w.scan(t).findings
	if len(findings) != 2 || findings[0].Reason != "StaleChallenge" || findings[1].Reason != "StaleChallenge" {
		t.Fatalf("got %+v", findings)
	}
	mentions(t, findings[0].Message, "waits for Challenge former/"+orphan.Name, "delete that Challenge")
}

func TestOneNameAtTwoCAsSharesNoLimit(t *testing.T) {
	w := newWorld()
	w.applyFix()
	other := w.issuer.DeepCopy()
	other.Name, other.Spec.ACME.Server = "other", "https://acme.zerossl.com/v2/DV90"
	w.east = append(w.east, w.public, other, ready(lab.Certificate("blog", other, hostname)))
	if findings := w.scan(t).findings; len(findings) > 0 {
		t.Errorf("got %+v", findings)
	}
}

func TestYAMLHoldsWhatJSONDoes(t *testing.T) {
	empty, large := &world{controlPlane: []client.Object{lab.Namespace("a")}, east: []client.Object{lab.Namespace("b")}}, newWorld()
	large.addIssued(450)
	large.zone = ""
	large.challenge.Status.Reason = "line one\n\nline three\x1b"
	for _, w := range []*world{empty, large} {
		var reports [2]any
		for i, format := range []string{"json", "yaml"} {
			text, _ := w.run(t, "scan", "-o", format, "--at", "2030-01-01T00:00:00Z")
			must(t, yaml.UnmarshalStrict([]byte(text), &reports[i]))
		}
		if diff := cmp.Diff(reports[0], reports[1]); diff != "" {
			t.Errorf("(-json +yaml):\n%s", diff)
		}
	}
}
