// Package census counts the cluster's Certificates and Challenges at each
// scrape, and judges none. Only the leader has it registered, so
// that sums over replicas hold.
package census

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
	"github.com/certfence/certfence/policy/stored"
	"github.com/certfence/certfence/webhooks/internal/audit"
	"github.com/certfence/certfence/webhooks/internal/refresh"
)

var (
	certificates = describe("certfence_certificates",
		"Certificates by verdict.", "check", "verdict", "reason")
	failing = describe("certfence_issuance_failing", "Certificates whose last issuance failed.")
	stalled = describe("certfence_issuance_stalled",
		"Certificates that have been issuing for over 15 minutes, and are not held.")
	held     = describe("certfence_issuance_held", "Certificates whose Order certfence denies.")
	rejected = describe("certfence_issuance_rejected",
		"Certificates that a shim would make, and that certfence denies.")
	contradicted = describe("certfence_certificates_contradicted",
		"Certificates that were issued despite the Fail that they still have.")
	soonestExpiry = describe("certfence_failing_certificate_expiry_timestamp_seconds",
		"The soonest expiry among issued certificates that cannot renew.")
	stuck = describe("certfence_challenges_stuck",
		"Challenges over 2 minutes old that fail their self-check.", "cause")
	slotsUsed = describe("certfence_challenge_slots_used", "Challenges that hold one of cert-manager's slots.")
	slots     = describe("certfence_challenge_slots",
		"The number of Challenges that cert-manager works on at once.")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

// Reports are the leader's latest. See refresh.Refresher.
type Reports interface {
	Findings(certificate cluster.Key) (topology, preflight refresh.Finding)
	Rejected() map[refresh.Finding]int
	Totals() refresh.Totals
}

// A Census is a Prometheus collector.
type Census struct {
	Store   *cluster.Store
	Reports Reports
	Auditor audit.Auditor
	Slots   int
}

// Describe implements prometheus.Collector.
func (c *Census) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{
		certificates, contradicted, failing, stalled, held, rejected, soonestExpiry, stuck, slotsUsed, slots,
	} {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (c *Census) Collect(out chan<- prometheus.Metric) {
	defer c.Auditor.SurvivePanic()
	now := time.Now()
	c.countCertificates(out, now)
	c.countChallenges(out, now)
	totals := c.Reports.Totals()
	out <- gauge(rejected, totals.Rejected)
	out <- gauge(contradicted, totals.Contradicted)
}

func gauge[N int | int64](desc *prometheus.Desc, value N, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
}

func (c *Census) countCertificates(out chan<- prometheus.Metric, now time.Time) {
	isHeld := c.heldCertificates()
	topologies, preflights, states := c.Reports.Rejected(), map[refresh.Finding]int{}, map[*prometheus.Desc]int{}
	var soonest *metav1.Time
	for _, cert := range cluster.All[*cmapi.Certificate](c.Store) {
		topology, preflight := c.Reports.Findings(cluster.KeyOf(cert))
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
	for check, counts := range map[policy.Check]map[refresh.Finding]int{
		policy.TopologyCheck: topologies, policy.PreflightCheck: preflights,
	} {
		delete(counts, refresh.Finding{})
		for f, count := range counts {
			out <- gauge(certificates, count, string(check), string(f.Verdict), string(f.Reason))
		}
	}
	for _, state := range []*prometheus.Desc{failing, stalled, held} {
		out <- gauge(state, states[state])
	}
	if soonest != nil {
		out <- gauge(soonestExpiry, soonest.Unix())
	}
}

func (c *Census) heldCertificates() map[types.UID]bool {
	uids := map[types.UID]bool{}
	for _, request := range cluster.All[*cmapi.CertificateRequest](c.Store) {
		if owner := metav1.GetControllerOfNoCopy(request); owner != nil && stored.Held(request) {
			uids[owner.UID] = true
		}
	}
	return uids
}

// issuanceState gives the gauge that counts the Certificate, or nil if all is well.
func issuanceState(cert *cmapi.Certificate, isHeld bool, now time.Time) *prometheus.Desc {
	issuing := certmanager.Condition(cert, cmapi.CertificateConditionIssuing)
	isStalled := issuing != nil && issuing.LastTransitionTime != nil &&
		now.Sub(issuing.LastTransitionTime.Time) > certmanager.StalledAfter
	switch {
	case isHeld:
		return held
	case cert.Status.LastFailureTime != nil:
		return failing
	case isStalled:
		return stalled
	default:
		return nil
	}
}

func (c *Census) countChallenges(out chan<- prometheus.Metric, now time.Time) {
	used, symptoms := 0, map[certmanager.Symptom]int{}
	for _, challenge := range cluster.All[*cmacme.Challenge](c.Store) {
		if challenge.Status.Processing {
			used++
		}
		symptoms[certmanager.StuckAt(challenge, now)]++
	}
	for _, symptom := range []certmanager.Symptom{
		certmanager.SymptomDNS, certmanager.Symptom404, certmanager.Symptom5xx, certmanager.SymptomTimeout, certmanager.SymptomOther,
	} {
		out <- gauge(stuck, symptoms[symptom], string(symptom))
	}
	out <- gauge(slotsUsed, used)
	out <- gauge(slots, c.Slots)
}
