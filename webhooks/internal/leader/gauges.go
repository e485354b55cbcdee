package leader

import (
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/slots"
	"github.com/certfence/certfence/policy/stored"
)

var (
	certificatesGauge = describe("certfence_certificates",
		"Certificates by verdict.", "check", "verdict", "reason")
	failingGauge = describe("certfence_issuance_failing", "Certificates whose last issuance failed.")
	stalledGauge = describe("certfence_issuance_stalled",
		"Certificates that have been issuing for over 15 minutes, and are not held.")
	heldGauge     = describe("certfence_issuance_held", "Certificates whose Order certfence denies.")
	rejectedGauge = describe("certfence_issuance_rejected",
		"Certificates that a shim would make, and that certfence denies.")
	contradictedGauge = describe("certfence_certificates_contradicted",
		"Certificates that were issued despite the Fail that they still have.")
	soonestExpiryGauge = describe("certfence_failing_certificate_expiry_timestamp_seconds",
		"The soonest expiry among issued certificates that cannot renew.")
	stuckGauge = describe("certfence_challenges_stuck",
		"Challenges over 2 minutes old that fail their self-check.", "cause")
	slotsUsedGauge = describe("certfence_challenge_slots_used", "Challenges that hold one of cert-manager's slots.")
	slotsGauge     = describe("certfence_challenge_slots",
		"The number of Challenges that cert-manager works on at once.")
	resolversGauge = describe("certfence_resolvers_failing", "Lists of resolvers in which none answers.")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

// gauges count the cluster's Certificates and Challenges at each scrape, and evaluate none.
// Only the leader has them registered, so that sums over replicas hold.
type gauges struct{ *refresher }

// Describe implements prometheus.Collector.
func (g gauges) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		certificatesGauge, contradictedGauge, failingGauge, stalledGauge, heldGauge, rejectedGauge,
		soonestExpiryGauge, stuckGauge, slotsUsedGauge, slotsGauge, resolversGauge,
		problemGauge, problemExpiryGauge, omittedGauge, clusterProblemGauge,
	} {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (g gauges) Collect(out chan<- prometheus.Metric) {
	defer g.Auditor.SurvivePanic()
	now := time.Now()
	g.countCertificates(out, now)
	g.countChallenges(out, now)
	totals := g.totals()
	out <- gauge(rejectedGauge, totals.Rejected)
	out <- gauge(contradictedGauge, totals.Contradicted)
	out <- gauge(resolversGauge, len(g.resolvers.failing()))
	for _, metric := range g.diagnoser.problems.gauges() {
		out <- metric
	}
}

func gauge[N int | int64](desc *prometheus.Desc, value N, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
}

func (g gauges) countCertificates(out chan<- prometheus.Metric, now time.Time) {
	isHeld := g.heldCertificates()
	topologies, preflights, states := g.rejected(), map[summary]int{}, map[*prometheus.Desc]int{}
	var soonest *metav1.Time
	for _, cert := range cluster.All[*cmapi.Certificate](&g.Live.Store) {
		topology, preflight := g.summaries(cluster.KeyOf(cert))
		state := issuanceState(cert, isHeld[cert.UID], now)
		topologies[topology]++
		preflights[preflight]++
		states[state]++
		troubled := state != nil || topology.Verdict == finding.Fail || preflight.Verdict == finding.Fail
		expiry := cert.Status.NotAfter
		if troubled && expiry != nil && cert.Status.Revision != nil && (soonest == nil || expiry.Before(soonest)) {
			soonest = expiry
		}
	}
	for check, counts := range map[policy.Check]map[summary]int{
		policy.TopologyCheck: topologies, policy.PreflightCheck: preflights,
	} {
		delete(counts, summary{})
		for f, count := range counts {
			out <- gauge(certificatesGauge, count, string(check), string(f.Verdict), string(f.Reason))
		}
	}
	for _, state := range []*prometheus.Desc{failingGauge, stalledGauge, heldGauge} {
		out <- gauge(state, states[state])
	}
	if soonest != nil {
		out <- gauge(soonestExpiryGauge, soonest.Unix())
	}
}

func (g gauges) heldCertificates() map[types.UID]bool {
	uids := map[types.UID]bool{}
	for _, request := range cluster.All[*cmapi.CertificateRequest](&g.Live.Store) {
		if owner := metav1.GetControllerOfNoCopy(request); owner != nil && stored.Held(request) {
			uids[owner.UID] = true
		}
	}
	return uids
}

// issuanceState returns the gauge that counts the Certificate, or nil if all is well.
func issuanceState(cert *cmapi.Certificate, isHeld bool, now time.Time) *prometheus.Desc {
	issuing := certmanager.Condition(cert, cmapi.CertificateConditionIssuing)
	isStalled := issuing != nil && issuing.LastTransitionTime != nil &&
		now.Sub(issuing.LastTransitionTime.Time) > certmanager.StalledAfter
	switch {
	case isHeld:
		return heldGauge
	case cert.Status.LastFailureTime != nil:
		return failingGauge
	case isStalled:
		return stalledGauge
	default:
		return nil
	}
}

func (g gauges) countChallenges(out chan<- prometheus.Metric, now time.Time) {
	challenges, symptoms := cluster.All[*cmacme.Challenge](&g.Live.Store), map[certmanager.Symptom]int{}
	for _, challenge := range challenges {
		symptoms[certmanager.StuckAt(challenge, now)]++
	}
	for _, symptom := range []certmanager.Symptom{
		certmanager.SymptomDNS, certmanager.Symptom404, certmanager.Symptom5xx,
		certmanager.SymptomTimeout, certmanager.SymptomOther,
	} {
		out <- gauge(stuckGauge, symptoms[symptom], string(symptom))
	}
	out <- gauge(slotsUsedGauge, slots.Used(challenges))
	out <- gauge(slotsGauge, g.slotCount())
}
