package leader

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/diagnose"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/stored"
	"github.com/certfence/certfence/test/apitest"
	"github.com/certfence/certfence/test/certtest"
)

var problemSeries = regexp.MustCompile(`(?m)^certfence_(?:certificate|cluster)_problem\{(.*)\} 1$`)

// expectProblems lets time pass, and then expects a series for each of these, written as its labels' values.
func (l *rig) expectProblems(after time.Duration, want ...string) {
	l.t.Helper()
	apitest.Pass(after)
	var got []string
	for _, match := range problemSeries.FindAllStringSubmatch(scrape(l.t, gauges{l.refresher}), -1) {
		got = append(got, regexp.MustCompile(`,?\w+="|"`).ReplaceAllString(strings.ReplaceAll(match[1], `",`, `" `), ""))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		l.t.Fatal(diff)
	}
}

// expectNoWrites runs the steps, and expects them to cause no patch and no Event.
func (l *rig) expectNoWrites(steps func()) {
	l.t.Helper()
	patches, events := l.Requests("patch Certificate"), len(l.eventsFor(""))
	steps()
	if patched, recorded := l.Requests("patch Certificate")-patches, l.eventsFor("")[events:]; patched+len(recorded) > 0 {
		l.t.Fatalf("%d patches, and the Events %+v", patched, recorded)
	}
}

func (l *rig) problem() string { return l.stored().Annotations[stored.ProblemKey] }

func TestATenantsCauseIsWrittenOnce(t *testing.T) {
	const departed = "web shop PointsElsewhere tenant"
	dns := startDNS(t, elsewhere)
	synctest.Test(t, func(t *testing.T) {
		must(t, dns.SetZone(elsewhere))
		enforcing := preflight(dns, policy.Enforce, "192.0.2.1")
		l := lead(t, newServer(t, certificate(acme, issued), owner(), solverGateway()), policy.ControlPlane, enforcing)
		l.expectProblems(2*time.Second, departed)
		const want = `{"reason":"PointsElsewhere","who":"tenant","hostname":"shop.example.com","notAfter":"2030-03-01T00:00:00Z",` +
			`"forTenant":"The certificate for shop.example.com is valid until 1 March 2030. Its renewal needs a change on your side. ` +
			`shop.example.com points to a server that is not ours. Set this DNS record: type A, name shop.example.com, value 192.0.2.1 ` +
			`(remove any other A, AAAA or CNAME record of that name).","records":[{"type":"A","name":"shop.example.com","value":"192.0.2.1"}]}`
		if got := l.problem(); got != want {
			t.Errorf("the annotation is %s", got)
		}
		const expiry = `certfence_certificate_problem_expiry_timestamp_seconds{name="web",namespace="shop",reason="PointsElsewhere",who="tenant"} 1.8985536e+09`
		if got := scrape(t, gauges{l.refresher}); !strings.Contains(got, expiry) {
			t.Errorf("no expiry in %s", got)
		}

		l.expectNoWrites(func() {
			must(t, dns.SetZone("shop.example.com. 5 A 198.51.100.2"))
			l.expectProblems(time.Hour, departed)
			l.setPolicy(enforcing + "\nexemptions: [{hostnames: [other.example.com]}]")
			l.expectProblems(2*time.Second, departed)
			l.setPolicy(enforcing + "\nexemptions: [{hostnames: [shop.example.com]}]")
			l.expectProblems(2 * time.Second)
			l.setPolicy(enforcing + "\npaused: true")
			l.expectProblems(time.Hour, departed)
		})
		for _, text := range []string{enforcing + "\npaused: true", enforcing} {
			next := lead(t, l.Server, policy.ControlPlane, text)
			next.expectNoWrites(func() { next.expectProblems(time.Minute, departed) })
		}
	})
}

func TestACauseEndsOnlyOnEvidence(t *testing.T) {
	const departed = "web shop PointsElsewhere tenant"
	dns := startDNS(t, elsewhere)
	synctest.Test(t, func(t *testing.T) {
		l := controlPlane(t, dns, certificate(acme, unissued), solverGateway())
		l.expectProblems(2*time.Second, departed)
		before := l.problem()
		must(t, dns.SetFaults("* * SERVFAIL"))
		l.expectProblems(20*time.Minute, departed)
		lead(t, l.Server, policy.ControlPlane, preflight(dns, policy.Enforce, "192.0.2.0/24")).expectProblems(time.Minute, departed)
		if got := l.problem(); got != before {
			t.Errorf("the annotation became %s", got)
		}

		must(t, dns.SetFaults(""))
		must(t, dns.SetZone(atEdge))
		l.setStatus(issued)
		l.expectProblems(time.Minute)
		if got := l.problem(); got != "" {
			t.Errorf("the annotation is still %s", got)
		}
	})
}

func TestAFailingZoneIsTheTenantsWhateverTheAnnotationSays(t *testing.T) {
	dns := startDNS(t, elsewhere)
	must(t, dns.SetFaults("shop.example.com * SERVFAIL"))
	synctest.Test(t, func(t *testing.T) {
		cert := certificate(acme, issued)
		cert.Annotations = map[string]string{
			stored.ProblemKey: `{"reason":"NoSuchName","who":"platform","hostname":"shop.example.com","notAfter":"2030-03-01T00:00:00Z"}`,
		}
		l := controlPlane(t, dns, cert, solverGateway())
		l.expectProblems(time.Minute, "web shop LookupFailed tenant")
		if got := l.problem(); !strings.Contains(got, "The name servers for shop.example.com do not answer.") {
			t.Errorf("the annotation is %s", got)
		}
	})
}

func TestALoopIsWrittenOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		status := func(revision int) string {
			return fmt.Sprintf(`{revision: %d, notBefore: %q, notAfter: %q, conditions: [{type: Ready, status: "True"}]}`,
				revision, time.Now().Format(time.RFC3339), time.Now().AddDate(0, 0, 90).Format(time.RFC3339))
		}
		cert := certificate(acme, status(100))
		cert.CreationTimestamp = metav1.Now()
		l := member(t, "topology: {mode: audit}", cert, solverGateway())
		l.expectProblems(2*time.Second, "web shop ReissueLoop platform")
		l.expectNoWrites(func() {
			l.setStatus(status(101))
			l.expectProblems(time.Minute, "web shop ReissueLoop platform")
		})
	})
}

func TestAChallengeThatComesOrGoesChangesNothing(t *testing.T) {
	dns := startDNS(t, elsewhere+"\nwww.example.com. 5 A 198.51.100.1")
	synctest.Test(t, func(t *testing.T) {
		for role, want := range map[policy.Role]string{
			policy.ControlPlane: "web shop PointsElsewhere tenant", policy.Member: "web shop GatewayNotFound platform",
		} {
			cert, placed := certificate(acme, unissued), order()
			cert.Spec.DNSNames = []string{"www.example.com", "shop.example.com"}
			placed.Spec.DNSNames = cert.Spec.DNSNames
			server := newServer(t, cert, request(""), placed)
			if role == policy.ControlPlane {
				must(t, server.Create(t.Context(), solverGateway()))
			}
			l := lead(t, server, role, preflight(dns, policy.Audit, "192.0.2.1"))
			l.expectProblems(5*time.Second, want)
			l.expectNoWrites(func() {
				for _, name := range []string{"shop", "www"} {
					challenge := apitest.Decode[cmacme.Challenge](`{metadata: %s, spec: {dnsName: %s.example.com, issuerRef: %s}, status: {state: pending}}`,
						meta(name, cluster.Order, "web-1-1"), name, acme)
					challenge.Spec.Solver = issuers()[0].(*cmapi.ClusterIssuer).Spec.ACME.Solvers[0]
					l.create(challenge)
					l.expectProblems(5*time.Second, want)
				}
			})
		}
	})
}

func TestAMemberAsksDNSOnlyOnceAnIssuanceIsStuck(t *testing.T) {
	dns := startDNS(t, elsewhere)
	synctest.Test(t, func(t *testing.T) {
		cert := certificate(acme, unissued)
		cert.CreationTimestamp = metav1.Now()
		l := member(t, preflight(dns, policy.Audit, "192.0.2.1"), cert, solverGateway())
		l.expectProblems(4 * time.Minute)
		if asked := dns.QueriesFor("shop.example.com", "A"); asked > 0 {
			t.Errorf("asked %d times", asked)
		}
		l.expectProblems(2*time.Minute, "web shop PointsElsewhere tenant")
		if writes := l.Requests("patch Certificate"); writes != 1 {
			t.Errorf("%d writes", writes)
		}
	})
}

func TestWithNoEdgeInThePolicyItIsInferred(t *testing.T) {
	dns := startDNS(t, elsewhere)
	synctest.Test(t, func(t *testing.T) {
		edge := solverGateway()
		edge.Status.Addresses = []gwapi.GatewayStatusAddress{{Value: "192.0.2.1"}}
		l := lead(t, newServer(t, certificate(acme, unissued), edge), policy.Standalone, preflight(dns, policy.Audit, ""))
		l.expectProblems(5*time.Second, "web shop PointsElsewhere tenant")
		if got := l.problem(); strings.Contains(got, "192.0.2.1") {
			t.Errorf("the tenant is sent to a guess: %s", got)
		}
	})
}

func TestAPlatformsCauseTellsNothingOfOtherNamespaces(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cert := certificate(`{kind: Issuer, name: ours}`, `{conditions: [{type: Issuing, status: "True", `+
			`message: "Get https://user:hunter2@ca.example.net/dir failed"}]}`)
		l := member(t, "", cert, apitest.Decode[cmapi.Issuer](`metadata: {namespace: rival, name: ours}`))
		l.expectProblems(2*time.Second, "web shop IssuerNotFound platform")
		events := l.eventsFor("IssuerNotFound")
		if len(events) != 2 || events[0].Regarding.Kind != "Certificate" || events[1].Regarding.UID != "gw" {
			t.Fatalf("want an Event on the Certificate and one on its Gateway: %+v", events)
		}
		told := events[0].Note + l.problem()
		if strings.Contains(told, "rival") || strings.Contains(told, "hunter2") || !strings.Contains(told, "https://ca.example.net/dir failed") {
			t.Errorf("the namespace is told %s", told)
		}
		l.expectNoWrites(func() { l.expectProblems(time.Hour, "web shop IssuerNotFound platform") })
		l.delete(cert)
		l.delete(owner())
		l.expectProblems(2 * time.Second)
		if kept := len(l.diagnoser.problems.entries); kept > 0 {
			t.Errorf("it still has %d entries", kept)
		}
	})
}

func TestAStuckChallengeIsExplainedByAStoppedController(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		challenge := apitest.Decode[cmacme.Challenge](`{metadata: %s, spec: {dnsName: shop.example.com, issuerRef: %s, solver: {http01: {ingress: {}}}},
status: {state: pending, processing: true}}`, meta("web-1-1-1", cluster.Order, "web-1-1"), acme)
		cert := certificate(acme, unissued)
		cert.CreationTimestamp, challenge.CreationTimestamp = metav1.Now(), metav1.Now()
		l := member(t, "", cert, request(""), order(), challenge, solverGateway())
		l.expectProblems(4 * time.Minute)
		l.expectProblems(2*time.Minute, "web shop Unexplained platform")
		l.create(apitest.Decode[appsv1.Deployment](`
metadata: {namespace: cert-manager, name: cert-manager, creationTimestamp: "2000-01-01T00:00:00Z", labels: {app.kubernetes.io/name: cert-manager}}
spec: {replicas: 0, template: {spec: {containers: [{image: "quay.io/jetstack/cert-manager-controller:v1.19.0"}]}}}`))
		l.expectProblems(2*time.Minute, "web shop ControllerDown platform", "Deployment cert-manager cert-manager ControllerDown")
	})
}

func TestAForgedProblemIsReplacedAtASlowingPace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := member(t, "", certificate(acme, unissued))
		l.expectProblems(2*time.Second, "web shop GatewayNotFound platform")
		genuine := l.problem()
		for range 100 {
			l.edit(l.stored(), `{"metadata": {"annotations": {%q: "{}"}}}`, stored.ProblemKey)
			l.expectProblems(5*time.Second, "web shop GatewayNotFound platform")
		}
		apitest.Pass(longestOverwriteDelay)
		if writes, events := l.Requests("patch Certificate"), l.eventsFor("GatewayNotFound"); l.problem() != genuine || writes > 8 || len(events) != 2 {
			t.Errorf("%d writes and %d Events left %s", writes, len(events), l.problem())
		}
	})
}

// serving is a Gateway that Karmada has sent, which serves one Secret.
func serving(namespace, name, secretRef string) *gwapi.Gateway {
	return apitest.Decode[gwapi.Gateway](`
metadata: {namespace: %s, name: %[2]s, uid: %[2]s, annotations: {work.karmada.io/name: w, cert-manager.io/cluster-issuer: acme}}
spec: {listeners: [{name: https, protocol: HTTPS, port: 443, hostname: shop.example.com, tls: {certificateRefs: [%s]}}]}`, namespace, name, secretRef)
}

// copied is a Secret that Karmada has sent, whose certificate of 90 days ends after so long.
func copied(name string, left time.Duration) *corev1.Secret {
	end := time.Now().Add(left)
	leaf := certtest.Root("ca", end.Add(-100*day), end.Add(100*day)).Leaf(end.Add(-90*day), end, "shop.example.com")
	secret := apitest.Decode[corev1.Secret](`metadata: {namespace: shop, name: %s, annotations: {work.karmada.io/name: w}}`, name)
	secret.Data = map[string][]byte{corev1.TLSCertKey: certtest.PEM(leaf), corev1.TLSPrivateKeyKey: leaf.KeyPEM()}
	return secret
}

func TestWhatIsServedIsWatchedWhereSecretsMayBeRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		spy := serving("spy", "c", "{namespace: shop, name: web}")
		spy.Annotations = nil
		server := newServer(t, copied("web", 15*day+time.Hour), serving("shop", "a", "{name: web}"), serving("shop", "b", "{name: web}"), spy)
		server.Fail("get Secret", apierrors.NewForbidden(corev1.Resource("secrets"), "web", errors.New("no")))
		l := lead(t, server, policy.Member, "")
		l.expectProblems(30 * time.Minute)
		if gets := l.Requests("get Secret"); gets > 31 || l.diagnoser.secrets.allowed.Load() {
			t.Errorf("%d refused reads in 30 minutes", gets)
		}

		server.Fail("get Secret", nil)
		l.expectProblems(29 * time.Minute)
		l.expectProblems(3*time.Minute, "web shop NotRenewed platform")
		events := l.eventsFor("NotRenewed")
		for _, event := range events {
			if event.Regarding.Namespace != "shop" || !event.Once || !strings.HasPrefix(event.Note, "Secret web, whose certificate ends on 2000-01-16T01:00:00Z: NotRenewed: ") {
				t.Errorf("got %+v", event)
			}
		}
		if len(events) != 2 {
			t.Errorf("want an Event on each of the namespace's Gateways: %+v", events)
		}

		l.expectNoWrites(func() {
			server.Fail("get Secret", errors.New("no answer"))
			l.expectProblems(time.Hour, "web shop NotRenewed platform")
			server.Fail("get Secret", nil)
			l.expectProblems(time.Hour, "web shop NotRenewed platform")
			must(t, l.Update(t.Context(), copied("web", 89*day)))
			l.expectProblems(6 * time.Minute)
		})
		if lists := l.Requests("list SecretList") + l.Requests("watch SecretList"); lists > 0 {
			t.Errorf("Secrets were listed or watched %d times", lists)
		}
	})
}

func TestSecretsAreReadAtALimitedRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var gateways []client.Object
		for i := range 400 {
			gateways = append(gateways, serving("shop", fmt.Sprint("gw-", i), fmt.Sprintf("{name: web-%d}", i)))
		}
		l := lead(t, newServer(t, gateways...), policy.ControlPlane, "preflight: {mode: disabled}")
		apitest.Pass(10 * time.Second)
		if gets := l.Requests("get Secret"); gets < 280 || gets > 1+secretBurst+10*secretsPerSecond {
			t.Errorf("%d reads in 10 s", gets)
		}
	})
}

func TestManyProblemsAreRecheckedAtALimitedRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := member(t, "", certificate(acme, unissued))
		apitest.Pass(time.Second)
		for i := range 6000 {
			l.diagnoser.problems.put(cluster.Key{Name: fmt.Sprint(i)}, diagnosis{uid: "uid"})
		}
		l.delete(owner())
		apitest.Pass(time.Minute)
		before := testutil.ToFloat64(l.metrics.Diagnoses)
		apitest.Pass(time.Hour)
		if got := testutil.ToFloat64(l.metrics.Diagnoses) - before; got < 5 || got > 6 {
			t.Errorf("one of 6,000 problems is rechecked %g times an hour", got)
		}
	})
}

func TestTheSoonestProblemsHaveSeriesAndTheRestAreCounted(t *testing.T) {
	p := &problems{entries: map[cluster.Key]diagnosis{}}
	for i := range maxProblemSeries + 3 {
		key := cluster.Key{Kind: cluster.Certificate, Namespace: "shop", Name: fmt.Sprint("web-", i)}
		notice := diagnose.Notice{Name: key.Name, Problem: &diagnose.Problem{Object: key}}
		notice.Unexcused.Reason = finding.NoSuchName
		if i > 0 {
			notice.NotAfter = new(time.Unix(int64(10_000-i), 0))
		}
		p.put(key, diagnosis{uid: "uid", alerts: alertsOf(diagnose.Assessment{Notices: []diagnose.Notice{notice}})})
	}
	got := scrape(t, prometheus.CollectorFunc(func(out chan<- prometheus.Metric) {
		for _, metric := range p.gauges() {
			out <- metric
		}
	}))
	if len(problemSeries.FindAllString(got, -1)) != 1000 || regexp.MustCompile(`"web-[012]"`).MatchString(got) ||
		!strings.Contains(got, `certfence_certificate_problems_omitted{who="tenant"} 3`) {
		t.Errorf("got %s", got)
	}
}
