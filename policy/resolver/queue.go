package resolver

import (
	"time"

	"golang.org/x/net/publicsuffix"

	"github.com/certfence/certfence/policy/preflight"
)

// Limits for each upstream.
const (
	maxRunning = 512
	// Express lookups pass their domain's queue only while there is this much room to spare.
	expressBelow = maxRunning / 2

	// A domain's window is how many of its lookups may run. Only prompt answers
	// widen it, so a dead zone holds few slots while a large healthy one is quick.
	minWindow = 16
	maxWindow = 64

	maxWaiting = 60_000
	// Once the queue is half full, only domains with a short backlog may add to it.
	shortBacklog = 512
)

// A queue decides when the lookups of one upstream run, taking registered
// domains in turn. It is not safe for concurrent use.
type queue struct {
	domains map[string]*domain // those with work
	turns   []*domain          // those that may have a lookup to start
	express []slot
	running int
	waiting int

	// slow is how long a lookup or a silence must last to count against its source.
	slow      time.Duration
	lastReply time.Time
	// silent is set when a lookup times out and nothing else was heard lately.
	silent bool
}

type domain struct {
	name       string
	backlog    []*lookup
	running    int
	window     int
	hasTurn    bool
	lastAnswer time.Time
}

// A slot is leave to run a lookup. An express one counts against no domain.
type slot struct {
	lookup *lookup
	domain *domain
}

func newQueue(slow time.Duration) *queue {
	return &queue{domains: map[string]*domain{}, slow: slow}
}

// add reports false if there is no room for the lookup to wait.
func (q *queue) add(l *lookup, express bool) bool {
	if express && q.running+len(q.express) < expressBelow {
		q.express = append(q.express, slot{lookup: l})
		return true
	}
	name := registeredDomain(l.key.Name)
	d := q.domains[name]
	if d == nil {
		d = &domain{name: name, window: minWindow}
	}
	if q.waiting >= maxWaiting || q.waiting >= maxWaiting/2 && len(d.backlog) >= shortBacklog {
		return false
	}
	q.domains[name] = d
	d.backlog = append(d.backlog, l)
	q.waiting++
	q.review(d)
	return true
}

// next gives a lookup that may start now, if there is one.
func (q *queue) next() (slot, bool) {
	if len(q.express) > 0 {
		q.running++
		return pop(&q.express), true
	}
	for q.running < maxRunning && len(q.turns) > 0 {
		d := pop(&q.turns)
		if d.hasTurn = false; !d.canStart() {
			continue
		}
		q.running++
		q.waiting--
		d.running++
		s := slot{pop(&d.backlog), d}
		q.review(d)
		return s, true
	}
	return slot{}, false
}

// release frees the slot of a lookup that ran from started to now. If it failed
// slowly and nothing else was answered lately, the lookups waiting behind it
// would only do the same: release removes and gives them.
func (q *queue) release(s slot, found resolution, started, now time.Time) (hopeless []*lookup) {
	saturated := q.running >= maxRunning
	q.running--
	if !found.timedOut() {
		q.lastReply, q.silent = now, false
	} else if now.Sub(q.lastReply) > q.slow {
		q.silent = true
		// With slots to spare, each domain has had its own chance.
		if saturated {
			hopeless = q.dropAll()
		}
	}
	d := s.domain
	if d == nil {
		return hopeless
	}
	d.running--
	answered, slow := found.Status != preflight.Failed, now.Sub(started) > q.slow
	if answered {
		d.lastAnswer = now
	}
	if slow {
		d.window = minWindow
	} else if answered {
		d.window = min(d.window+1, maxWindow)
	}
	if slow && now.Sub(d.lastAnswer) > q.slow {
		hopeless = append(hopeless, q.drop(d)...)
	}
	q.review(d)
	return hopeless
}

// dropAll removes and gives all waiting lookups.
func (q *queue) dropAll() (dropped []*lookup) {
	for _, d := range q.domains {
		dropped = append(dropped, q.drop(d)...)
		q.review(d)
	}
	return dropped
}

func (q *queue) drop(d *domain) []*lookup {
	dropped := d.backlog
	d.backlog = nil
	q.waiting -= len(dropped)
	return dropped
}

// review gives a domain a turn if it can use one, and forgets it if it is idle.
func (q *queue) review(d *domain) {
	switch {
	case d.running+len(d.backlog) == 0:
		delete(q.domains, d.name)
	case d.canStart() && !d.hasTurn:
		d.hasTurn = true
		q.turns = append(q.turns, d)
	}
}

func (d *domain) canStart() bool { return len(d.backlog) > 0 && d.running < d.window }

func registeredDomain(name string) string {
	if registered, err := publicsuffix.EffectiveTLDPlusOne(name); err == nil {
		return registered
	}
	return name // itself a public suffix
}

func pop[T any](items *[]T) T {
	first := (*items)[0]
	clear((*items)[:1])
	*items = (*items)[1:]
	return first
}
