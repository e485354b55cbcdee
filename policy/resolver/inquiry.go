package resolver

import (
	"context"
	"slices"
	"time"

	"github.com/certfence/certfence/policy/preflight"
)

const (
	// maxQuestionsPerName bounds the lookups that evaluating one name may start at each resolver.
	maxQuestionsPerName = 256
	// A resolver that is known to be silent gets 1/silentWaitDivisor of the
	// timeout, if there is another. By default that is within the default budget.
	silentWaitDivisor = 8
)

// Ask calls evaluate for each i below count, and again whenever an answer that it
// lacked arrives, until it has returned true for all of them or ctx ends.
//
// The views, one for each resolver, answer any question. Its first use starts
// the lookup, and it is Unanswered until that ends; so evaluate should put all the
// questions that it can before it returns. Answers do not change during a call,
// calls are never concurrent, and the views must not be kept. With no
// resolvers, the system's are asked. Lookups outlive ctx, and are cached.
//
// The ttl is the time until the first answer that was used leaves the cache. It
// is zero if none was used, or if the result is not final.
func (r *Resolver) Ask(
	ctx context.Context, resolvers []string, count int, evaluate func(i int, views []preflight.View) (final bool),
) (ttl time.Duration, final bool) {
	in := r.newInquiry(resolvers, count)
	for {
		waiting := in.evaluateReady(evaluate)
		if !waiting || ctx.Err() != nil {
			break
		}
		in.wait(ctx)
	}
	if slices.ContainsFunc(in.names, func(name nameState) bool { return !name.final }) {
		return 0, false
	}
	if in.expires.IsZero() {
		return 0, true
	}
	return max(0, in.expires.Sub(r.options.Clock.Now())), true
}

// An inquiry is one call of Ask. It keeps the answers that it has seen, so that
// they cannot expire while it waits for others. It is not safe for concurrent use.
type inquiry struct {
	resolver  *Resolver
	upstreams []*upstream
	views     []preflight.View
	// owner is the name in the first question. It tells the queue which lookups belong together.
	owner string
	// replies has one element for each upstream.
	replies map[preflight.Question][]reply
	names   []nameState
	current *nameState // the one being evaluated

	wake chan struct{}
	// silentDeadline fires when silent upstreams have been waited for long enough.
	silentDeadline <-chan time.Time
	givenUp        []*upstream
	// expires is the earliest expiry among the answers that the views gave out.
	expires time.Time
}

// A reply is a lookup as the caller sees it: its result is copied only between calls.
type reply struct {
	upstream *upstream
	lookup   *lookup
	result   *entry
}

type nameState struct {
	evaluated, final bool
	questions        int
	// awaited are the replies that were unanswered at the last call.
	awaited []*reply
}

func (r *Resolver) newInquiry(addresses []string, count int) *inquiry {
	if len(addresses) == 0 {
		addresses = []string{systemAddress}
	}
	in := &inquiry{
		resolver: r,
		replies:  map[preflight.Question][]reply{},
		names:    make([]nameState, count),
		wake:     make(chan struct{}, 1),
	}
	if len(addresses) > 1 {
		in.silentDeadline = time.After(r.options.Timeout / silentWaitDivisor)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	for i, address := range addresses {
		u := r.upstream(address)
		in.upstreams = append(in.upstreams, u)
		in.views = append(in.views, preflight.View{
			Resolver: u.String(),
			Answer: func(question preflight.Question) preflight.Answer {
				if intercept := r.options.Intercept; intercept != nil {
					return intercept(address, question, func() preflight.Answer { return in.answer(i, question) })
				}
				return in.answer(i, question)
			},
		})
	}
	return in
}

// evaluateReady evaluates the names that are new or have a new answer. It reports whether any still waits for one.
func (in *inquiry) evaluateReady(evaluate func(int, []preflight.View) bool) (waiting bool) {
	for i := range in.names {
		name := &in.names[i]
		if name.final {
			continue
		}
		arrived := in.collect(name.awaited)
		if arrived || !name.evaluated {
			in.current, name.evaluated, name.awaited = name, true, name.awaited[:0]
			name.final = evaluate(i, in.views)
		}
		waiting = waiting || (!name.final && len(name.awaited) > 0)
	}
	return waiting
}

// collect copies the results that have arrived, and reports whether there are any.
func (in *inquiry) collect(replies []*reply) (arrived bool) {
	for _, reply := range replies {
		reply.result = reply.lookup.result.Load()
		arrived = arrived || reply.result != nil || slices.Contains(in.givenUp, reply.upstream)
	}
	return arrived
}

func (in *inquiry) answer(upstream int, question preflight.Question) preflight.Answer {
	replies, asked := in.replies[question]
	if !asked {
		if in.current.questions == maxQuestionsPerName {
			return failure(problemTooManyQuestions).Answer
		}
		in.current.questions++
		replies = in.start(question)
	}
	reply := &replies[upstream]
	switch {
	case reply.result != nil:
		if in.expires.IsZero() || reply.result.expires.Before(in.expires) {
			in.expires = reply.result.expires
		}
		return reply.result.answer
	case slices.Contains(in.givenUp, reply.upstream):
		return failure(problemTimeout).Answer
	default:
		in.current.awaited = append(in.current.awaited, reply)
		return preflight.Answer{}
	}
}

// start puts a question to every upstream, so that their lookups overlap.
func (in *inquiry) start(question preflight.Question) []reply {
	if in.owner == "" {
		in.owner = question.Name
	}
	replies := make([]reply, len(in.upstreams))
	for i, u := range in.upstreams {
		l, dropped := in.resolver.join(u, question, in.owner, in.wake)
		if dropped {
			in.resolver.reportDropped(1)
		}
		replies[i] = reply{upstream: u, lookup: l, result: l.result.Load()}
	}
	in.replies[question] = replies
	return replies
}

func (in *inquiry) wait(ctx context.Context) {
	select {
	case <-in.wake:
	case <-in.silentDeadline:
		in.giveUpOnSilent()
	case <-ctx.Done():
	}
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
