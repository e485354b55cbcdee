package resolver

import (
	"errors"
	"fmt"
	"sync"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
)

const wildcardAtEdge = "*.example.com. A 192.0.2.10"

func BenchmarkCached(b *testing.B) {
	r, order, config := start(b, Options{}), orderOf(app), through(serve(b, atEdge, ""))
	expect(b, runPreflight(b.Context(), r, order, config), finding.AtEdge)
	b.ReportAllocs()
	for b.Loop() {
		runPreflight(b.Context(), r, order, config)
	}
}

// BenchmarkHundredNames evaluates one order, uncached, with the resolver 50 ms away.
func BenchmarkHundredNames(b *testing.B) {
	server := serve(b, wildcardAtEdge, "")
	server.SetLatency(50 * time.Millisecond)
	order := orderOf(numbered("n%d.example.com", 100)...)
	for b.Loop() {
		expect(b, runPreflight(b.Context(), start(b, Options{}), order, through(server)), finding.AtEdge)
	}
}

// BenchmarkRefresh evaluates 10,000 orders, uncached and 64 at a time, with the resolver 20 ms away.
func BenchmarkRefresh(b *testing.B) {
	server := serve(b, wildcardAtEdge, "")
	server.SetLatency(20 * time.Millisecond)
	for b.Loop() {
		r := start(b, Options{})
		var callers errgroup.Group
		callers.SetLimit(64)
		for _, name := range numbered("n%d.example.com", 10_000) {
			callers.Go(func() error {
				if got := runPreflight(b.Context(), r, orderOf(name), through(server)); got.Reason != finding.AtEdge {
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

// BenchmarkBesideSlowZones asks about 3,000 slow or dead names at once, and about a new
// healthy one every 250 ms until all have a verdict. It reports the longest healthy wait.
func BenchmarkBesideSlowZones(b *testing.B) {
	for _, row := range []struct {
		title, format, faults string
		want                  finding.Reason
	}{
		{"slow/apart", "www.slow%d.net", "*.net * DELAY=1500ms", finding.NoSuchName},
		{"slow/together", "n%d.slow.example.com", "*.slow.example.com * DELAY=1500ms", finding.NoSuchName},
		{"dead/apart", "www.dead%d.net", "*.net * TIMEOUT", finding.LookupFailed},
		{"dead/together", "n%d.dead.example.com", "*.dead.example.com * TIMEOUT", finding.LookupFailed},
	} {
		b.Run(row.title, func(b *testing.B) {
			server := serve(b, wildcardAtEdge+"\nslow.example.com. TXT x", row.faults)
			var longest time.Duration
			for b.Loop() {
				r := start(b, Options{})
				var callers sync.WaitGroup
				for _, name := range numbered(row.format, 3000) {
					callers.Go(func() {
						if got := runPreflight(b.Context(), r, orderOf(name), through(server)); got.Reason != row.want {
							b.Errorf("got %s", got.Finding)
						}
					})
				}
				done := make(chan struct{})
				go func() {
					callers.Wait()
					close(done)
				}()
				longest = max(longest, longestHealthyWait(b, r, through(server), done))
				r.Close()
			}
			b.ReportMetric(longest.Seconds(), "healthy-s")
		})
	}
}

func longestHealthyWait(b *testing.B, r *Resolver, config policy.Preflight, done <-chan struct{}) (longest time.Duration) {
	for n := 0; ; n++ {
		select {
		case <-done:
			return longest
		case <-time.After(250 * time.Millisecond):
		}
		started := time.Now()
		expect(b, runPreflight(b.Context(), r, orderOf(fmt.Sprintf("healthy%d.example.com", n)), config), finding.AtEdge)
		longest = max(longest, time.Since(started))
	}
}
