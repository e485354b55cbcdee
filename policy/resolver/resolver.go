// Package resolver answers the preflight's questions from recursive resolvers.
// It caches answers, shares lookups among callers, and finishes in the
// background what a caller could not wait for.
package resolver

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"k8s.io/utils/clock"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/preflight"
)

const (
	defaultTimeout    = 4 * time.Second
	defaultResolvConf = "/etc/resolv.conf"
)

// Options configure a Resolver. The zero value is fine.
type Options struct {
	// OnQuery is called, concurrently, for each lookup that missed the
	// cache. The result is one of:
	//
	//	answer    records were found
	//	negative  the name or the record type does not exist
	//	broken    the name fails DNSSEC validation, or its aliases loop
	//	error     the resolver was unreachable, or replied with an error
	//	timeout   the resolver sent no valid reply
	//	dropped   the question was never sent, because too many were waiting
	//	          or those before it timed out
	OnQuery func(result string)
	// Intercept stands between the checks and DNS, to record answers or to repeat recorded ones.
	// Nothing is sent unless it calls ask. The address is empty for the system's resolvers.
	Intercept func(address string, question preflight.Question, ask func() preflight.Answer) preflight.Answer
	// ResolvConf lists the system's resolvers; /etc/resolv.conf by default.
	// A nameserver line may give a port.
	ResolvConf string
	// Timeout limits the wait for one reply, resending included; 4 s by default.
	Timeout time.Duration
	// Clock ages the cache; the real one by default.
	Clock clock.PassiveClock
}

// A Resolver looks up, caches and shares answers. It is safe for concurrent use.
type Resolver struct {
	options Options
	// expressHold is the longest that a lookup counts against the express lane.
	expressHold time.Duration
	// lifetime outlasts any caller's context, and ends at Close.
	lifetime context.Context
	cancel   context.CancelFunc
	running  sync.WaitGroup

	mu        sync.Mutex
	cache     *cache
	lookups   map[key]*lookup // waiting or running
	upstreams map[string]*upstream
}

// New makes a Resolver. Close it when done.
func New(options Options) *Resolver {
	options.ResolvConf = cmp.Or(options.ResolvConf, defaultResolvConf)
	options.Timeout = cmp.Or(options.Timeout, defaultTimeout)
	if options.Clock == nil {
		options.Clock = clock.RealClock{}
	}
	if options.OnQuery == nil {
		options.OnQuery = func(string) {}
	}
	r := &Resolver{
		options:     options,
		expressHold: options.Timeout / expressHoldDivisor,
		cache:       newCache(maxCacheEntries, maxCacheBytes),
		lookups:     map[key]*lookup{},
		upstreams:   map[string]*upstream{},
	}
	r.lifetime, r.cancel = context.WithCancel(context.Background())
	return r
}

// Close fails all lookups, present and future, and waits for their goroutines.
func (r *Resolver) Close() {
	r.mu.Lock()
	r.cancel()
	for _, u := range r.upstreams {
		for _, l := range u.queue.dropCreatedBy(time.Now()) {
			r.complete(l, failure(problemClosed), false)
		}
	}
	r.mu.Unlock()
	r.running.Wait()
}

// Trace returns the evidence behind a preflight: for each name in turn, one trace
// for each resolver. It also waits for answers that cannot change the verdict.
func (r *Resolver) Trace(ctx context.Context, order preflight.Order, config policy.Preflight) []preflight.Trace {
	check := preflight.NewCheck(order, config)
	traces := make([][]preflight.Trace, len(order.Names))
	r.Ask(ctx, check.Resolvers(), len(traces), func(i int, views []preflight.View) (final bool) {
		traces[i], final = check.Traces(i, views)
		return final
	})
	return slices.Concat(traces...)
}
