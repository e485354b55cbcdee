//go:build e2e

package e2e

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/common/model"

	"github.com/certfence/certfence/test/lab"
)

const shippedAlerts = "config/chart/monitoring/alerts.yaml"

var (
	metricName     = regexp.MustCompile(`\bcertfence_[a-z_]+`)
	groupingLabels = regexp.MustCompile(`\bby \(([^)]*)\)`)
)

func repositoryFile(t *testing.T, name string) string {
	t.Helper()
	root, err := lab.Root()
	must(t, err)
	return filepath.Join(root, name)
}

// checkMetricNames checks that each metric that we ship a mention of is served,
// with the labels that its line groups by, and that each served one is documented.
func checkMetricNames(t *testing.T, metrics lab.Metrics) error {
	t.Helper()
	read := func(name string) string {
		text, err := os.ReadFile(repositoryFile(t, name))
		must(t, err)
		return string(text)
	}

	var errs []error
	for _, file := range []string{shippedAlerts, "config/chart/monitoring/dashboard.json", "docs/monitoring.md", "docs/runbook.md", "docs/rollout.md"} {
		for line := range strings.Lines(read(file)) {
			for _, name := range metricName.FindAllString(line, -1) {
				series := metrics.Select(name, nil)
				if strings.HasSuffix(file, ".md") {
					series = append(series, metrics.Select(name+"_count", nil)...) // Prose names a histogram without a suffix.
				}
				if name == "certfence_cluster_problem" {
					continue // This cluster has none. The leader's own tests pin the name and its labels.
				}
				if len(series) == 0 {
					errs = append(errs, fmt.Errorf("%s: %s is not served", file, name))
					continue
				}
				for _, grouping := range groupingLabels.FindAllStringSubmatch(line, -1) {
					for label := range strings.SplitSeq(grouping[1], ", ") {
						if _, ok := series[0].Metric[model.LabelName(label)]; !ok && label != "cluster" {
							errs = append(errs, fmt.Errorf("%s: %s has no label %s", file, name, label))
						}
					}
				}
			}
		}
	}

	documented := metricName.FindAllString(read("docs/monitoring.md"), -1)
	for _, sample := range metrics {
		name := string(sample.Metric[model.MetricNameLabel])
		isSample := func(family string) bool {
			return slices.Contains([]string{family, family + "_bucket", family + "_sum", family + "_count"}, name)
		}
		if metricName.MatchString(name) && !slices.ContainsFunc(documented, isSample) {
			errs = append(errs, fmt.Errorf("docs/monitoring.md lacks %s", name))
		}
	}
	return errors.Join(errs...)
}

// A replicaScrape holds certfence's series as Prometheus would store them, by name and labels.
type replicaScrape map[string]model.SampleValue

// scrapeReplicas leaves out a replica that does not answer, as when its Pod is gone.
func scrapeReplicas(t *testing.T, certfence *lab.Certfence) replicaScrape {
	t.Helper()
	scrape := replicaScrape{}
	for i, replica := range certfence.Replicas {
		metrics, err := replica.Metrics(t.Context())
		if err != nil {
			continue
		}
		for _, sample := range metrics {
			sample.Metric["pod"] = model.LabelValue(strconv.Itoa(i))
			if series := sample.Metric.String(); strings.HasPrefix(series, "certfence_") {
				scrape[series] = sample.Value
			}
		}
	}
	return scrape
}

// expectWebhookDeadAlert runs the shipped rules on one scrape followed by ten minutes of another.
func expectWebhookDeadAlert(t *testing.T, l *lab.Lab, before, after replicaScrape, firing bool) {
	t.Helper()
	var test strings.Builder
	fmt.Fprintf(&test, "rule_files: [%q]\ntests:\n- interval: 1m\n  input_series:\n", repositoryFile(t, shippedAlerts))
	for series, value := range before {
		then := "stale"
		if later, ok := after[series]; ok {
			then = later.String() + "x10"
		}
		fmt.Fprintf(&test, "  - {series: %q, values: %s %s}\n", series, value, then)
	}
	alerts := 0
	if firing {
		alerts = 1
	}
	const query = `count(ALERTS{alertname="CertfenceWebhookDead", alertstate="firing"}) or vector(0)`
	fmt.Fprintf(&test, "  promql_expr_test:\n  - {expr: %q, eval_time: 10m, exp_samples: [{labels: '{}', value: %d}]}\n", query, alerts)

	file := filepath.Join(t.TempDir(), "test.yaml")
	must(t, os.WriteFile(file, []byte(test.String()), 0o600))
	if output, err := l.Run(t.Context(), "promtool", "test", "rules", file); err != nil {
		t.Errorf("%v\n%s", err, output)
	}
}
