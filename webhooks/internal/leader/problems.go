package leader

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/diagnose"
	"github.com/certfence/certfence/policy/finding"
)

// maxProblemSeries bounds what one fault of the whole cluster adds to Prometheus.
const maxProblemSeries = 1000

// noExpiry sorts last.
const noExpiry = math.MaxInt64

var (
	problemGauge = describe("certfence_certificate_problem",
		"1 for each certificate that has a cause, and no exemption.", "namespace", "name", "reason", "who")
	problemExpiryGauge = describe("certfence_certificate_problem_expiry_timestamp_seconds",
		"When that certificate expires, if it has been issued.", "namespace", "name", "reason", "who")
	omittedGauge = describe("certfence_certificate_problems_omitted",
		"Problems that have no series, because 1,000 others expire sooner.", "who")
	clusterProblemGauge = describe("certfence_cluster_problem",
		"1 for each fault of the cluster as a whole, at the object that shows it.", "kind", "namespace", "name", "reason")
)

// A diagnosis is what the leader keeps of one object's problems. The zero value stands for none.
type diagnosis struct {
	uid    types.UID
	alerts []alert
	// since is when the alerts last changed.
	since time.Time
	// announced has the hash of each problem that has been written.
	announced []uint64
	contest   contest
}

// An alert is one problem's series.
type alert struct {
	series
	expiry int64
}

type series struct {
	// Key has a kind only for a fault of the cluster.
	cluster.Key
	reason finding.Reason
	who    finding.Actor
}

func alertsOf(found diagnose.Assessment) (alerts []alert) {
	for _, n := range found.Notices {
		a := alert{series{cluster.Key{Namespace: n.Object.Namespace, Name: n.Name}, n.Unexcused.Reason, n.Unexcused.Who()}, noExpiry}
		// A duplicate's Secret is supplied from elsewhere, so its expiry is no deadline for the duplicate.
		if n.NotAfter != nil && n.Advice == nil {
			a.expiry = n.NotAfter.Unix()
		}
		if n.Unexcused.Found() {
			alerts = append(alerts, a)
		}
	}
	for _, fault := range found.ClusterFaults {
		alerts = append(alerts, alert{series: series{Key: fault.Object, reason: fault.Reason}})
	}
	return alerts
}

// problems holds the diagnoses of the objects that have a problem, or an issuance under way.
type problems struct {
	mu      sync.Mutex
	entries map[cluster.Key]diagnosis
	// metrics are built when a scrape finds them nil.
	metrics []prometheus.Metric
}

func (p *problems) get(key cluster.Key) diagnosis {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.entries[key]
}

func (p *problems) len() int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return len(p.entries)
}

func (p *problems) keys() []cluster.Key {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Collect(maps.Keys(p.entries))
}

func (p *problems) put(key cluster.Key, latest diagnosis) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !slices.Equal(p.entries[key].alerts, latest.alerts) {
		p.metrics = nil
	}
	if p.entries[key] = latest; latest.uid == "" {
		delete(p.entries, key)
	}
}

func (p *problems) gauges() []prometheus.Metric {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.metrics != nil {
		return p.metrics
	}
	// Many listeners may serve one Secret, and many Certificates meet one fault of the cluster.
	distinct := map[series]alert{}
	for _, entry := range p.entries {
		for _, a := range entry.alerts {
			if other, found := distinct[a.series]; !found || a.expiry < other.expiry {
				distinct[a.series] = a
			}
		}
	}
	soonestFirst := slices.SortedFunc(maps.Values(distinct), func(a, b alert) int {
		if a.expiry != b.expiry {
			return cmp.Compare(a.expiry, b.expiry)
		}
		return cmp.Or(cluster.CompareKeys(a.Key, b.Key), cmp.Compare(a.reason, b.reason))
	})
	shown, faults, omitted := 0, 0, map[finding.Actor]int{}
	for _, a := range soonestFirst {
		labels := []string{a.Namespace, a.Name, string(a.reason), string(a.who)}
		switch {
		case a.Kind != "":
			if faults++; faults <= maxProblemSeries {
				p.metrics = append(p.metrics, gauge(clusterProblemGauge, 1, string(a.Kind), a.Namespace, a.Name, string(a.reason)))
			}
		case shown == maxProblemSeries:
			omitted[a.who]++
		default:
			shown, p.metrics = shown+1, append(p.metrics, gauge(problemGauge, 1, labels...))
			if a.expiry != noExpiry {
				p.metrics = append(p.metrics, gauge(problemExpiryGauge, a.expiry, labels...))
			}
		}
	}
	for _, who := range []finding.Actor{finding.Platform, finding.Tenant} {
		p.metrics = append(p.metrics, gauge(omittedGauge, omitted[who], string(who)))
	}
	return p.metrics
}
