//go:build soak

// Package soak keeps a standalone certfence busy with ever new names, and
// watches for anything that it fails to let go of.
package soak

import (
	"context"
	"flag"
	"slices"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/certfence/certfence/test/lab"
)

var duration = flag.Duration("duration", 150*time.Second, "how long to measure, after the warm-up")

const (
	samples = 30
	// The last third of the samples may exceed the first by this much.
	heapSlack      = 1 << 20
	goroutineSlack = 20
)

func TestHeapAndGoroutinesStayFlat(t *testing.T) {
	ctx := t.Context()
	l := lab.ForTest(t)
	cluster, err := l.StartCluster(ctx, "soak", lab.ClusterOptions{})
	must(t, err)
	profiler, err := freeAddress()
	must(t, err)
	certfence, err := cluster.StartCertfence(ctx, lab.CertfenceOptions{
		Role: lab.Standalone, Policy: policies[0], ReadSecrets: true, PatchGateways: true,
		Args: []string{"--pprof-bind-address=" + profiler},
	})
	must(t, err)
	load, err := newLoad(ctx, l, cluster, certfence)
	must(t, err)

	t.Log("filling the bounded caches, whose growth would look like a leak")
	must(t, load.warmUp(ctx))

	var heap, goroutines []float64
	group, ctx := errgroup.WithContext(ctx)
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	load.start(ctx, group)
	group.Go(func() error {
		defer stop()
		t.Logf("%8s %10s %11s %11s", "time", "heap", "goroutines", "admissions")
		for began := time.Now(); len(heap) < samples && pause(ctx, *duration/samples); {
			// What is allocated during a collection survives it, and would blur the heap by megabytes.
			resume := load.suspend()
			s, err := measure(ctx, certfence, profiler)
			resume()
			if err != nil {
				return err
			}
			heap, goroutines = append(heap, s.heap), append(goroutines, s.goroutines)
			t.Logf("%8s %6.1f MiB %11.0f %11.0f", time.Since(began).Round(time.Second), s.heap/(1<<20), s.goroutines, s.admissions)
		}
		return nil
	})
	must(t, group.Wait())
	must(t, certfence.NeverCrashed(t.Context()))

	// Caches empty and refill, so a leak shows in the heap's ceiling. Lookups
	// come and go, so it shows in the goroutines' floor.
	flat(t, "heap bytes, at most", heap, slices.Max, heapSlack)
	flat(t, "goroutines, at least", goroutines, slices.Min, goroutineSlack)
}

func flat(t *testing.T, what string, values []float64, summarize func([]float64) float64, slack float64) {
	t.Helper()
	third := len(values) / 3
	first, last := summarize(values[:third]), summarize(values[len(values)-third:])
	t.Logf("%s: %.0f in the first third, %.0f in the last", what, first, last)
	if first == 0 || last > first+slack {
		t.Errorf("want a first value above 0, and growth of at most %.0f", slack)
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// pause reports false if the context ended first.
func pause(ctx context.Context, period time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(period):
		return true
	}
}
