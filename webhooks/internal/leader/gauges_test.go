package leader

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/go-logr/logr/funcr"
	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/common/expfmt"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/stored"
	"github.com/certfence/certfence/test/apitest"
	"github.com/certfence/certfence/webhooks/internal/audit"
)

func TestAPanicDuringAScrapeIsLogged(t *testing.T) {
	var logged string
	log := funcr.New(func(_, line string) { logged += line }, funcr.Options{})
	scrape(t, gauges{&refresher{Options: &Options{Auditor: audit.Auditor{Log: log}}}})
	if !strings.Contains(logged, "nil pointer") {
		t.Errorf("logged %q", logged)
	}
}

func TestGauges(t *testing.T) { synctest.Test(t, testGauges) }

func testGauges(t *testing.T) {
	time.Sleep(time.Until(time.Date(2030, 1, 1, 1, 0, 0, 0, time.UTC)))
	r := newRefresher(&Options{Live: &cluster.Live{}, Slots: 60})
	defer r.topology.queue.keys.ShutDown()
	defer r.preflight.queue.keys.ShutDown()
	defer r.diagnoser.queue.keys.ShutDown()
	store := &r.Live.Store
	for name, status := range map[string]string{
		"ready":     `{revision: 1, notAfter: "2030-01-02T00:00:00Z"}`,
		"elsewhere": `{revision: 1, notAfter: "2030-01-03T00:00:00Z"}`,
		"failed":    `{revision: 1, notAfter: "2030-01-04T00:00:00Z", lastFailureTime: "2030-01-01T00:00:00Z"}`,
		"stalled":   `{conditions: [{type: Issuing, status: "True", lastTransitionTime: "2030-01-01T00:00:00Z"}]}`,
		"held":      `{conditions: [{type: Issuing, status: "True", lastTransitionTime: "2030-01-01T00:00:00Z"}]}`,
		"issuing":   `{conditions: [{type: Issuing, status: "True", lastTransitionTime: "2030-01-01T00:59:00Z"}]}`,
	} {
		store.Add(apitest.Decode[cmapi.Certificate](`{metadata: {name: %[1]s, uid: %[1]s}, spec: {issuerRef: {name: gone}}, status: %s}`, name, status))
	}
	store.Add(apitest.Decode[cmapi.CertificateRequest](
		`{metadata: {name: held-1, ownerReferences: [{uid: held, controller: true}]}, status: {conditions: [{type: Ready, reason: Pending, message: %q}]}}`,
		stored.HoldDenial(finding.NoSuchName, "held")))
	for i, reason := range []string{
		"wrong status code '404', expected '200'",
		"wrong status code '404', expected '200'",
		"wrong status code '503', expected '200'",
		"failed to perform self check GET request: dial tcp: lookup a.example.com on 192.0.2.53:53: i/o timeout",
		"failed to perform self check GET request: dial tcp 192.0.2.1:80: i/o timeout",
		"did not get expected response when querying endpoint",
	} {
		store.Add(apitest.Decode[cmacme.Challenge](`{metadata: {name: c%d, creationTimestamp: "2030-01-01T00:00:00Z"}, status: {processing: true, reason: %q}}`, i, reason))
	}
	store.Add(
		apitest.Decode[cmacme.Challenge](`{metadata: {name: young, creationTimestamp: "2030-01-01T00:59:00Z"}, status: {processing: true, reason: "wrong status code '404'"}}`),
		apitest.Decode[cmacme.Challenge](`{metadata: {name: queued, creationTimestamp: "2030-01-01T00:00:00Z"}}`))

	key := func(name string) cluster.Key { return cluster.Key{Kind: cluster.Certificate, Name: name} }
	failure := func(reason finding.Reason) summary { return summary{finding.Fail, reason} }
	for _, cert := range cluster.All[*cmapi.Certificate](store) {
		r.topology.reports.put(key(cert.Name), report{summary: summary{finding.Unknown, finding.IssuerNotFound}}, nil, 0)
	}
	r.topology.reports.put(cluster.Key{Kind: cluster.Gateway}, report{rejected: slices.Repeat([]summary{failure(finding.GatewayNotFound)}, 3)}, nil, 0)
	r.preflight.reports.put(key("elsewhere"), report{summary: failure(finding.PointsElsewhere), contradicted: true}, nil, 0)
	r.preflight.reports.put(key("ready"), report{summary: summary{finding.Pass, finding.AtEdge}}, nil, 0)

	got := scrape(t, gauges{r})
	want := fmt.Sprintf(`certfence_certificate_problems_omitted{who="platform"} 0
certfence_certificate_problems_omitted{who="tenant"} 0
certfence_certificates{check="preflight",reason="AtEdge",verdict="Pass"} 1
certfence_certificates{check="preflight",reason="PointsElsewhere",verdict="Fail"} 1
certfence_certificates{check="topology",reason="GatewayNotFound",verdict="Fail"} 3
certfence_certificates{check="topology",reason="IssuerNotFound",verdict="Unknown"} 6
certfence_certificates_contradicted 1
certfence_challenge_slots 60
certfence_challenge_slots_used 7
certfence_challenges_stuck{cause="404"} 2
certfence_challenges_stuck{cause="5xx"} 1
certfence_challenges_stuck{cause="dns"} 1
certfence_challenges_stuck{cause="other"} 1
certfence_challenges_stuck{cause="timeout"} 1
certfence_failing_certificate_expiry_timestamp_seconds %g
certfence_issuance_failing 1
certfence_issuance_held 1
certfence_issuance_rejected 3
certfence_issuance_stalled 1
certfence_resolvers_failing 0
`, float64(time.Date(2030, 1, 3, 0, 0, 0, 0, time.UTC).Unix()))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

// scrape returns the samples, without their comments.
func scrape(t *testing.T, collector prometheus.Collector) string {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(collector)
	families, err := registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	var text strings.Builder
	for _, family := range families {
		if _, err := expfmt.MetricFamilyToText(&text, family); err != nil {
			t.Fatal(err)
		}
	}
	return regexp.MustCompile(`(?m)^#.*\n`).ReplaceAllString(text.String(), "")
}
