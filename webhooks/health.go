package webhooks

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/certfence/certfence/certs"
	"github.com/certfence/certfence/policy/cluster"
)

var (
	cacheSynced = prometheus.NewDesc("certfence_cache_synced",
		"Whether this kind can be listed and watched.", []string{"kind"}, nil)
	servingExpiry = prometheus.NewDesc("certfence_serving_certificate_expiry_timestamp_seconds",
		"The expiry of the certificate that the webhooks serve.", nil, nil)
)

// health collects the gauges that are read from the cache and the serving certificate at each scrape.
type health struct {
	live   *cluster.Live
	source *certs.Source
}

func (h *health) Describe(out chan<- *prometheus.Desc) {
	out <- cacheSynced
	out <- servingExpiry
}

func (h *health) Collect(out chan<- prometheus.Metric) {
	for kind, synced := range h.live.SyncedKinds() {
		value := 0.0
		if synced {
			value = 1
		}
		out <- prometheus.MustNewConstMetric(cacheSynced, prometheus.GaugeValue, value, string(kind))
	}
	if expiry := h.source.NotAfter(); !expiry.IsZero() {
		out <- prometheus.MustNewConstMetric(servingExpiry, prometheus.GaugeValue, float64(expiry.Unix()))
	}
}
