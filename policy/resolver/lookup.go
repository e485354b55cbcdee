package resolver

import (
	"context"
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
}

// join gives the lookup for a question: a finished one from the cache, the one
// under way, or a new one. wake is signalled when it ends. The caller holds r.mu.
func (r *Resolver) join(u *upstream, question preflight.Question, express bool, wake chan<- struct{}) (l *lookup, dropped bool) {
	k := key{u.address, question}
	if l = r.lookups[k]; l != nil {
		l.waiters = append(l.waiters, wake)
		return l, false
	}
	l = &lookup{key: k}
	if cached := r.cache.get(k, r.options.Clock.Now()); cached != nil {
		l.result.Store(cached)
		return l, false
	}
	switch {
	case r.lifetime.Err() != nil:
		r.complete(l, failure(problemClosed))
	case !u.queue.add(l, express):
		r.complete(l, failure(problemOverloaded))
		return l, true
	default:
		l.waiters = append(l.waiters, wake)
		r.lookups[k] = l
		r.dispatch(u)
	}
	return l, false
}

// dispatch starts as many waiting lookups as the limits allow. The caller holds r.mu.
func (r *Resolver) dispatch(u *upstream) {
	for s, ok := u.queue.next(); ok; s, ok = u.queue.next() {
		r.running.Go(func() { r.run(u, s) })
	}
}

func (r *Resolver) run(u *upstream, s slot) {
	started := time.Now()
	ctx, cancel := context.WithTimeout(r.lifetime, maxTimeouts*r.options.Timeout)
	defer cancel()
	found := u.resolve(ctx, s.lookup.key.Question)
	r.options.OnQuery(found.label())

	r.mu.Lock()
	r.cache.put(s.lookup.key, r.complete(s.lookup, found))
	hopeless := u.queue.release(s, found, started, time.Now())
	for _, l := range hopeless {
		r.cache.put(l.key, r.complete(l, failure(problemTimeout)))
	}
	r.dispatch(u)
	r.mu.Unlock()
	r.reportDropped(len(hopeless))
}

// complete publishes a lookup's result. The caller holds r.mu.
func (r *Resolver) complete(l *lookup, found resolution) *entry {
	result := &entry{answer: found.Answer, expires: r.options.Clock.Now().Add(found.lifetime())}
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
