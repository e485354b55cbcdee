// Package census counts the cluster's Certificates and Challenges at each
// scrape. Only the leader has it registered, so that sums over replicas hold.
package census

import (
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/prometheus/client_golang/prometheus"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/issuance"
	"github.com/certfence/certfence/webhooks/internal/audit"
	"github.com/certfence/certfence/webhooks/internal/hold"
)

const (
	// A healthy Challenge fails its first self-checks too.
	stuckAfter   = 2 * time.Minute
	stalledAfter = 15 * time.Minute
)

var (
	certificates  = describe("certfence_certificates", "Certificates by verdict.", "check", "verdict", "reason")
	failing       = describe("certfence_issuance_failing", "Certificates whose last issuance failed.")
	stalled       = describe("certfence_issuance_stalled", "Certificates that have been issuing for over 15 minutes, and are not held.")
	held          = describe("certfence_issuance_held", "Certificates whose Order certfence denies.")
	soonestExpiry = describe("certfence_failing_certificate_expiry_timestamp_seconds", "The soonest expiry among issued certificates that cannot renew.")
	stuck         = describe("certfence_challenges_stuck", "Challenges over 2 minutes old that fail their self-check.", "cause")
	slotsUsed     = describe("certfence_challenge_slots_used", "Challenges that hold one of cert-manager's slots.")
	slots         = describe("certfence_challenge_slots", "The number of Challenges that cert-manager works on at once.")
)

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}

// A Census is a Prometheus collector.
type Census struct {
	Store *cluster.Store
	View  func() *cluster.View
	// Engine fails while the policy is not known.
	Engine func() (engine.Engine, error)
	// Preflight gives a Certificate's latest reason, or "".
	Preflight func(*cmapi.Certificate) policy.Reason
	Slots     int
}

// Describe implements prometheus.Collector.
func (c *Census) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{certificates, failing, stalled, held, soonestExpiry, stuck, slotsUsed, slots} {
		out <- desc
	}
}

// Collect implements prometheus.Collector.
func (c *Census) Collect(out chan<- prometheus.Metric) {
	if eng, err := c.Engine(); err == nil {
		c.countCertificates(out, eng)
		c.countChallenges(out, eng.Now)
	}
}

func gauge[N int | int64](desc *prometheus.Desc, value N, labels ...string) prometheus.Metric {
	return prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, float64(value), labels...)
}

type finding struct {
	check  string
	reason policy.Reason
}

func (c *Census) countCertificates(out chan<- prometheus.Metric, eng engine.Engine) {
	isHeld := c.heldCertificates()
	findings, states := map[finding]int{}, map[*prometheus.Desc]int{}
	var soonest *metav1.Time
	for _, cert := range cluster.All[*cmapi.Certificate](c.Store) {
		state := issuanceState(cert, isHeld[cert.UID], eng.Now)
		states[state]++
		troubled := state != nil
		for _, f := range c.findings(eng, cert) {
			findings[f]++
			troubled = troubled || f.reason.Verdict() == policy.Fail
		}
		if expiry := cert.Status.NotAfter; troubled && expiry != nil && cert.Status.Revision != nil && (soonest == nil || expiry.Before(soonest)) {
			soonest = expiry
		}
	}
	for f, count := range findings {
		out <- gauge(certificates, count, f.check, string(f.reason.Verdict()), string(f.reason))
	}
	for _, state := range []*prometheus.Desc{failing, stalled, held} {
		out <- gauge(state, states[state])
	}
	if soonest != nil {
		out <- gauge(soonestExpiry, soonest.Unix())
	}
}

func (c *Census) findings(eng engine.Engine, cert *cmapi.Certificate) (findings []finding) {
	if eng.ChecksTopology() {
		findings = append(findings, finding{audit.Topology, eng.Topology(cert, c.View()).Reason})
	}
	if eng.ChecksPreflight() {
		if reason := c.Preflight(cert); reason != "" {
			findings = append(findings, finding{audit.Preflight, reason})
		}
	}
	return findings
}

func (c *Census) heldCertificates() map[types.UID]bool {
	uids := map[types.UID]bool{}
	for _, request := range cluster.All[*cmapi.CertificateRequest](c.Store) {
		if owner := metav1.GetControllerOfNoCopy(request); owner != nil && hold.Shows(request) {
			uids[owner.UID] = true
		}
	}
	return uids
}

// issuanceState gives the gauge that counts the Certificate, or nil if all is well.
func issuanceState(cert *cmapi.Certificate, isHeld bool, now time.Time) *prometheus.Desc {
	issuing := issuance.Condition(cert, cmapi.CertificateConditionIssuing)
	switch {
	case isHeld:
		return held
	case cert.Status.LastFailureTime != nil:
		return failing
	case issuing != nil && issuing.LastTransitionTime != nil && now.Sub(issuing.LastTransitionTime.Time) > stalledAfter:
		return stalled
	default:
		return nil
	}
}

func (c *Census) countChallenges(out chan<- prometheus.Metric, now time.Time) {
	used, symptoms := 0, map[issuance.Symptom]int{}
	for _, challenge := range cluster.All[*cmacme.Challenge](c.Store) {
		if challenge.Status.Processing {
			used++
		}
		if now.Sub(challenge.CreationTimestamp.Time) > stuckAfter {
			symptoms[issuance.SymptomOf(challenge)]++
		}
	}
	for _, symptom := range []issuance.Symptom{issuance.SymptomDNS, issuance.Symptom404, issuance.Symptom5xx, issuance.SymptomTimeout, issuance.SymptomOther} {
		out <- gauge(stuck, symptoms[symptom], string(symptom))
	}
	out <- gauge(slotsUsed, used)
	out <- gauge(slots, c.Slots)
}
