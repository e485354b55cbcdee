package resolver

import (
	"errors"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/certfence/certfence/policy"
)

const wildcardAtEdge = "*.example.com. A 192.0.2.10"

func BenchmarkCached(b *testing.B) {
	r, order, config := start(b, Options{}), orderOf(app), through(serve(b, atEdge, ""))
	expect(b, r.Preflight(b.Context(), order, config), policy.AtEdge)
	b.ReportAllocs()
	for b.Loop() {
		r.Preflight(b.Context(), order, config)
	}
}

// BenchmarkHundredNames judges one order, uncached, with the resolver 50 ms away.
func BenchmarkHundredNames(b *testing.B) {
	server := serve(b, wildcardAtEdge, "")
	server.SetLatency(50 * time.Millisecond)
	order := orderOf(numbered("n%d.example.com", 100)...)
	for b.Loop() {
		expect(b, start(b, Options{}).Preflight(b.Context(), order, through(server)), policy.AtEdge)
	}
}

// BenchmarkRefresh judges 10,000 orders, uncached and 64 at a time, with the resolver 20 ms away.
func BenchmarkRefresh(b *testing.B) {
	server := serve(b, wildcardAtEdge, "")
	server.SetLatency(20 * time.Millisecond)
	for b.Loop() {
		r := start(b, Options{})
		var callers errgroup.Group
		callers.SetLimit(64)
		for _, name := range numbered("n%d.example.com", 10_000) {
			callers.Go(func() error {
				if got := r.Preflight(b.Context(), orderOf(name), through(server)); got.Reason != policy.AtEdge {
					return errors.New(got.String())
				}
				return nil
			})
		}
		must(b, callers.Wait())
		r.Close()
		b.ReportMetric(float64(r.cache.bytes)/(1<<20), "cache-MiB")
	}
}
