package resolver

import (
	"context"
	"log/slog"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/certfence/certfence/policy/preflight"
)

// maxTimeouts bounds a whole lookup, which may take several slow exchanges.
const maxTimeouts = 3

// A key is a question to one upstream, named as in the policy.
type key struct {
	upstream string
	preflight.Question
}

// A lookup is the work of answering one key, shared by all who ask meanwhile.
type lookup struct {
	key     key
	result  atomic.Pointer[entry]
	waiters []chan<- struct{}
	// wasSlow is set if the last lookup of the key was slow.
	wasSlow bool
	// groups are those in whose backlog it waits. It has none once it has left the queue.
	groups []*group
}

// join returns the lookup for a question: a finished one from the cache, the one
// under way, or a new one. wake is signalled when it ends.
func (r *Resolver) join(
	u *upstream, q preflight.Question, owner string, wake chan<- struct{},
) (l *lookup, dropped bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	k := key{u.address, q}
	l = r.lookups[k]
	if l != nil {
		l.waiters = append(l.waiters, wake)
		if l.waiting() {
			// Queue it for this caller too, if there is room, so that it need not wait for another's turn.
			u.queue.add(l, owner, time.Now())
			r.dispatch(u)
		}
		return l, false
	}
	cached := r.cache.get(k)
	l = &lookup{key: k, wasSlow: cached != nil && cached.slow}
	switch {
	case cached != nil && r.options.Clock.Now().Before(cached.expires):
		l.result.Store(cached)
	case r.lifetime.Err() != nil:
		r.complete(l, failure(problemClosed), false)
	default:
		queued := u.queue.add(l, owner, time.Now())
		if !queued {
			r.complete(l, failure(problemOverloaded), false)
			return l, true
		}
		l.waiters = append(l.waiters, wake)
		r.lookups[k] = l
		r.dispatch(u)
	}
	return l, false
}

func (l *lookup) waiting() bool { return len(l.groups) > 0 }

// dispatch starts as many waiting lookups as the limits allow. The caller holds r.mu.
func (r *Resolver) dispatch(u *upstream) {
	for s := u.queue.next(); s != nil; s = u.queue.next() {
		r.running.Go(func() { r.run(u, s) })
	}
}

func (r *Resolver) run(u *upstream, s *slot) {
	defer logPanic()
	if s.express {
		timer := time.AfterFunc(r.expressHold, func() { r.leaveExpress(u, s) })
		defer timer.Stop()
	}
	started := time.Now()
	found := r.resolve(u, s.lookup.key.Question)
	r.reportDropped(r.finish(u, s, found, started))
}

// resolve returns a failure if the lookup panics, so that its callers do not wait for ever.
func (r *Resolver) resolve(u *upstream, question preflight.Question) (found resolution) {
	defer logPanic()
	found = failure(problemPanic) //nolint:wastedassign // It is the result after a panic.
	ctx, cancel := context.WithTimeout(r.lifetime, maxTimeouts*r.options.Timeout)
	defer cancel()
	resolved := u.resolve(ctx, question)
	r.options.OnQuery(resolved.label())
	return resolved
}

// finish publishes a result and gives its slot to another lookup. It counts those that it drops.
func (r *Resolver) finish(u *upstream, s *slot, found resolution, started time.Time) (dropped int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	now := time.Now()
	r.cache.put(s.lookup.key, r.complete(s.lookup, found, now.Sub(started) > u.queue.prompt))
	hopeless := u.queue.release(s, found, started, now)
	for _, l := range hopeless {
		r.cache.put(l.key, r.complete(l, failure(problemTimeout), l.wasSlow))
	}
	r.dispatch(u)
	return len(hopeless)
}

func (r *Resolver) leaveExpress(u *upstream, s *slot) {
	defer logPanic()
	r.mu.Lock()
	defer r.mu.Unlock()
	u.queue.leaveExpress(s)
	r.dispatch(u)
}

// complete publishes a lookup's result. The caller holds r.mu.
func (r *Resolver) complete(l *lookup, found resolution, slow bool) *entry {
	result := &entry{answer: found.Answer, expires: r.options.Clock.Now().Add(found.lifetime()), slow: slow}
	l.result.Store(result)
	delete(r.lookups, l.key)
	for _, wake := range l.waiters {
		select {
		case wake <- struct{}{}:
		default: // already signalled
		}
	}
	l.waiters = nil
	return result
}

func (r *Resolver) reportDropped(count int) {
	for range count {
		r.options.OnQuery("dropped")
	}
}

// logPanic is deferred in the resolver's goroutines, where no caller could recover.
func logPanic() {
	if cause := recover(); cause != nil {
		slog.Error("a DNS lookup panicked", "panic", cause, "stack", string(debug.Stack()))
	}
}
