package resolver

import (
	"context"
	"slices"
	"time"

	"github.com/certfence/certfence/policy/preflight"
)

const (
	// expressQuestions of each inquiry may pass their domain's queue, so that a
	// small certificate does not wait behind a dead zone in the same domain.
	expressQuestions = 8
	// patienceShare of the timeout is spent on a resolver that is known to be
	// silent, if there is another. By default that is within the default budget.
	patienceShare = 8
)

// An inquiry is one caller's questions. It holds on to their lookups, so that
// answers cannot expire from under it. It is not safe for concurrent use.
type inquiry struct {
	resolver  *Resolver
	upstreams []*upstream
	views     []preflight.View
	wake      chan struct{}
	// impatience fires when silent upstreams have had their chance.
	impatience <-chan time.Time
	givenUp    []*upstream
	// expires is the earliest expiry among the answers that the views gave out.
	expires time.Time
}

// inquire puts every question to every resolver, and does not wait.
func (r *Resolver) inquire(questions []preflight.Question, addresses []string) *inquiry {
	if len(addresses) == 0 {
		addresses = []string{systemAddress}
	}
	in := &inquiry{resolver: r, wake: make(chan struct{}, 1)}
	dropped := 0
	r.mu.Lock()
	for _, address := range addresses {
		u := r.upstream(address)
		lookups := make(map[preflight.Question]*lookup, len(questions))
		for i, question := range questions {
			l, wasDropped := r.join(u, question, i < expressQuestions, in.wake)
			lookups[question] = l
			if wasDropped {
				dropped++
			}
		}
		in.upstreams = append(in.upstreams, u)
		in.views = append(in.views, in.view(u, lookups))
	}
	r.mu.Unlock()
	r.reportDropped(dropped)
	if len(addresses) > 1 {
		in.impatience = time.After(r.options.Timeout / patienceShare)
	}
	return in
}

func (in *inquiry) view(u *upstream, lookups map[preflight.Question]*lookup) preflight.View {
	return preflight.View{Resolver: u.String(), Answer: func(question preflight.Question) preflight.Answer {
		result := lookups[question].result.Load()
		if result == nil {
			if slices.Contains(in.givenUp, u) {
				return failure(problemTimeout).Answer
			}
			return preflight.Answer{}
		}
		if in.expires.IsZero() || result.expires.Before(in.expires) {
			in.expires = result.expires
		}
		return result.answer
	}}
}

// waitUntil tries done after each answer, and reports whether it held before ctx ended.
func (in *inquiry) waitUntil(ctx context.Context, done func() bool) bool {
	for !done() {
		if ctx.Err() != nil {
			return false
		}
		select {
		case <-in.wake:
		case <-in.impatience:
			in.giveUpOnSilent()
		case <-ctx.Done():
		}
	}
	return true
}

// giveUpOnSilent keeps one dead resolver from making every verdict Pending.
func (in *inquiry) giveUpOnSilent() {
	in.resolver.mu.Lock()
	defer in.resolver.mu.Unlock()
	silent := slices.DeleteFunc(slices.Clone(in.upstreams), func(u *upstream) bool { return !u.queue.silent })
	if len(silent) < len(in.upstreams) {
		in.givenUp = silent
	}
}
