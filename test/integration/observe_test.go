//go:build integration

package integration

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	eventsv1 "k8s.io/api/events/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/test/lab"
)

// metric adds up a metric over the replicas.
func (s *site) metric(t *testing.T, name string, labels lab.Labels) float64 {
	t.Helper()
	metrics, err := s.certfence.Metrics(t.Context())
	must(t, err)
	return metrics.Sum(name, labels)
}

func (s *site) metricIs(name string, labels lab.Labels, want float64) lab.Check {
	return func(ctx context.Context) error {
		metrics, err := s.certfence.Metrics(ctx)
		if got := metrics.Sum(name, labels); err == nil && got != want {
			return fmt.Errorf("%s%v adds up to %v, want %v; all its series: %v", name, labels, got, want, metrics.Select(name, nil))
		}
		return err
	}
}

func (s *site) metricAtLeast(name string, least float64) lab.Check {
	return func(ctx context.Context) error {
		metrics, err := s.certfence.Metrics(ctx)
		if got := metrics.Sum(name, nil); err == nil && got < least {
			return fmt.Errorf("%s adds up to %v, want at least %v", name, got, least)
		}
		return err
	}
}

// unsynced checks that every replica knows that it cannot follow the kind.
func (s *site) unsynced(kind string) lab.Check {
	return s.metricIs("certfence_cache_synced", lab.Labels{"kind": model.LabelValue(kind)}, 0)
}

// synced checks that every replica follows every kind.
func (s *site) synced(ctx context.Context) error {
	metrics, err := s.certfence.Metrics(ctx)
	for _, sample := range metrics.Select("certfence_cache_synced", nil) {
		if sample.Value != 1 {
			return fmt.Errorf("not synced: %v", sample.Metric)
		}
	}
	return err
}

// noLeak returns a check that the replicas have about as many goroutines as
// they have now. A leak of one for each request shows after a hundred or so.
func (s *site) noLeak(t *testing.T) lab.Check {
	t.Helper()
	const name, slack = "go_goroutines", 50
	before := s.metric(t, name, nil)
	if before == 0 {
		t.Fatalf("there is no metric %s", name)
	}
	return func(ctx context.Context) error {
		metrics, err := s.certfence.Metrics(ctx)
		if after := metrics.Sum(name, nil); after > before+slack {
			return fmt.Errorf("goroutines grew from %v to %v", before, after)
		}
		return err
	}
}

// event waits for an Event about the object.
func (s *site) event(t *testing.T, object client.Object, reason finding.Reason) (event *eventsv1.Event) {
	t.Helper()
	eventually(t, func(ctx context.Context) (err error) {
		event, err = s.Event(ctx, object, string(reason))
		return err
	})
	return event
}

// byLeader reports whether an Event is of a problem or a verdict, and not of an admission.
func byLeader(event eventsv1.Event) bool { return event.Action == "Refresh" }

// eventsAre checks how many Events of admissions the namespace has, and how many occurrences they count.
func (s *site) eventsAre(namespace string, wantEvents, wantOccurrences int) lab.Check {
	return func(ctx context.Context) error {
		var events eventsv1.EventList
		if err := s.List(ctx, &events, client.InNamespace(namespace)); err != nil {
			return err
		}
		events.Items = slices.DeleteFunc(events.Items, byLeader)
		occurrences := len(events.Items)
		for _, event := range events.Items {
			if event.Series != nil {
				occurrences += int(event.Series.Count) - 1
			}
		}
		if len(events.Items) != wantEvents || occurrences != wantOccurrences {
			return fmt.Errorf("%d Events count %d occurrences, want %d that count %d", len(events.Items), occurrences, wantEvents, wantOccurrences)
		}
		return nil
	}
}

// logFromNow returns a function that gives what the replicas have logged since.
func (s *site) logFromNow(t *testing.T) func() string {
	t.Helper()
	seen := make([]int, len(s.certfence.Replicas))
	unseen := func() (text string) {
		for i, replica := range s.certfence.Replicas {
			log, err := replica.Log()
			must(t, err)
			text, seen[i] = text+log[seen[i]:], len(log)
		}
		return text
	}
	unseen()
	return unseen
}

// A decisionLine is what the log says about one decision.
type decisionLine struct {
	Msg, Check, Kind, Namespace, Certificate string
	Verdict, Reason, Action, Mode, Message   string
	DryRun                                   bool
}

// decisionsLogged reads the replicas' logs. Each line that names the namespace must be JSON.
func (s *site) decisionsLogged(t *testing.T, namespace string) (decisions []decisionLine) {
	t.Helper()
	for _, replica := range s.certfence.Replicas {
		log, err := replica.Log()
		must(t, err)
		for line := range strings.Lines(log) {
			if !strings.Contains(line, namespace) {
				continue
			}
			var decision decisionLine
			if err := json.Unmarshal([]byte(line), &decision); err != nil {
				t.Fatalf("log line %q: %v", line, err)
			}
			if decision.Msg == "decision" {
				decisions = append(decisions, decision)
			}
		}
	}
	return decisions
}

func (s *site) writes(t *testing.T, filter lab.WriteFilter) []lab.Write {
	t.Helper()
	writes, err := s.Writes(filter)
	must(t, err)
	return writes
}

func atMost(t *testing.T, what string, got, limit int) {
	t.Helper()
	t.Logf("%s: %d, of at most %d", what, got, limit)
	if got > limit {
		t.Errorf("too many %s", what)
	}
}

// secondsSince rounds up. Bounds are rates, so that they hold on a machine of any speed.
func secondsSince(start time.Time) int { return int(time.Since(start)/time.Second) + 1 }
