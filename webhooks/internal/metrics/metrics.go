// Package metrics declares the counters and gauges that any replica updates.
// No label holds a hostname. docs/monitoring.md lists them all.
package metrics

import (
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
)

// A FailOpenCause is why a request was admitted unchecked.
type FailOpenCause string

// The causes.
const (
	Panic     FailOpenCause = "panic"
	Malformed FailOpenCause = "malformed"
	Oversized FailOpenCause = "oversized"
	NotSynced FailOpenCause = "not_synced"
)

// Metrics are those of one server.
type Metrics struct {
	Decisions         *prometheus.CounterVec
	AdmissionDuration *prometheus.HistogramVec
	FailOpens         *prometheus.CounterVec
	DNSQueries        *prometheus.CounterVec
	EventsDropped     prometheus.Counter
	Evaluations       *prometheus.CounterVec
	Diagnoses         prometheus.Counter
	Wakes             *prometheus.CounterVec
	OrdersCleared     prometheus.Counter
	OrdersRetried     prometheus.Counter
	InvalidPolicies   prometheus.Gauge
	PolicyInfo        *prometheus.GaugeVec
	// CanarySuccess has no labels. It is a vector so that it is absent until first set.
	CanarySuccess *prometheus.GaugeVec
	Leader        prometheus.Gauge
	BuildInfo     *prometheus.GaugeVec
}

// New registers the metrics.
func New(registry prometheus.Registerer) *Metrics {
	with := promauto.With(registry)
	counters := func(name, help string, labels ...string) *prometheus.CounterVec {
		return with.NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	gauges := func(name, help string, labels ...string) *prometheus.GaugeVec {
		return with.NewGaugeVec(prometheus.GaugeOpts{Name: name, Help: help}, labels)
	}
	m := &Metrics{
		Decisions: counters("certfence_decisions_total",
			"Decisions other than a plain allow.", "check", "kind", "action", "reason", "mode"),
		AdmissionDuration: with.NewHistogramVec(prometheus.HistogramOpts{
			Name: "certfence_admission_duration_seconds", Help: "Time to answer an admission review.",
			Buckets: []float64{.0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 1.2, 2, 3.5},
		}, []string{"webhook"}),
		FailOpens: counters("certfence_fail_open_total",
			"Requests admitted because they could not be checked.", "cause"),
		DNSQueries: counters("certfence_dns_queries_total", "DNS lookups that missed the cache.", "result"),
		EventsDropped: counters("certfence_events_dropped_total",
			"Occurrences that no Event records.").WithLabelValues(),
		Evaluations: counters("certfence_judgements_total",
			"Objects that the leader has evaluated, or evaluated again.", "check"),
		Diagnoses: counters("certfence_diagnoses_total",
			"Certificates and owners of listeners that the leader has run the rules on.").WithLabelValues(),
		Wakes: counters("certfence_wakes_total", "Objects touched to make cert-manager try again.", "kind"),
		OrdersCleared: counters("certfence_orders_cleared_total",
			"Stuck Orders that the leader deleted to free their slots.").WithLabelValues(),
		OrdersRetried: counters("certfence_orders_retried_total",
			"Cleared Orders that the leader let cert-manager place again.").WithLabelValues(),
		InvalidPolicies: gauges("certfence_policy_invalid_configmaps",
			"Policy ConfigMaps whose current version is invalid.").WithLabelValues(),
		PolicyInfo: gauges("certfence_policy_info",
			"The policy in force.", "hash", "topology_mode", "preflight_mode", "paused"),
		CanarySuccess: gauges("certfence_canary_success",
			"Whether the last canary reached both webhooks through the API server."),
		Leader: gauges("certfence_leader",
			"Whether this replica refreshes verdicts and wakes cert-manager.").WithLabelValues(),
		BuildInfo: gauges("certfence_build_info", "The running version and role.", "version", "role"),
	}
	// An alert on an increase misses the first one unless the series starts at zero.
	for _, cause := range []FailOpenCause{Panic, Malformed, Oversized, NotSynced} {
		m.FailOpens.WithLabelValues(string(cause))
	}
	return m
}
