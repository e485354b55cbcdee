package lab

import (
	"bytes"
	"context"
	"net/http"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
)

// Metrics are the samples of one scrape. Histograms appear as their _bucket, _sum and _count series.
type Metrics model.Vector

// Labels select series by the value of some of their labels.
type Labels = model.LabelSet

// Metrics scrapes the replica.
func (r *Replica) Metrics(ctx context.Context) (Metrics, error) {
	body, err := get(ctx, http.DefaultClient, "http://"+r.metrics.String()+"/metrics")
	if err != nil {
		return nil, err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	var metrics Metrics
	for _, family := range families {
		samples, err := expfmt.ExtractSamples(&expfmt.DecodeOptions{}, family)
		if err != nil {
			return nil, err
		}
		metrics = append(metrics, samples...)
	}
	return metrics, nil
}

// Select returns the series with this name and at least these labels, which may be nil.
func (m Metrics) Select(name string, labels Labels) Metrics {
	want := labels.Merge(Labels{model.MetricNameLabel: model.LabelValue(name)})
	var selected Metrics
	for _, sample := range m {
		if has := Labels(sample.Metric); has.Merge(want).Equal(has) {
			selected = append(selected, sample)
		}
	}
	return selected
}

// Sum adds up the series that [Metrics.Select] would return.
func (m Metrics) Sum(name string, labels Labels) (sum float64) {
	for _, sample := range m.Select(name, labels) {
		sum += float64(sample.Value)
	}
	return sum
}
