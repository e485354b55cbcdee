package resolver

import (
	"container/list"
	"slices"
	"time"

	"golang.org/x/net/publicsuffix"

	"github.com/certfence/certfence/policy/preflight"
)

// Limits for each upstream.
const (
	maxRunning = 512

	// A group's window is how many of its lookups may run. Only timely answers
	// widen it, so a dead zone holds few slots while a large healthy one is quick.
	minWindow = 16
	maxWindow = 64

	// A lookup leaves the express lane when it ends, or after 1/expressHoldDivisor
	// of the timeout. It then runs on, so maxOverflow bounds all that started there.
	maxExpress         = 64
	expressHoldDivisor = 16
	maxOverflow        = 1280
	// A prompt answer lets this many more of its group's lookups use the express lane.
	creditPerAnswer = 4

	maxWaiting = 60_000
	// Once the queue is half full, only groups with a short backlog may add to it.
	shortBacklog = 512
)

// A queue decides when the lookups of one upstream run. Groups take the ordinary
// slots in order of arrival. Slow zones can fill those for a long time, so there
// is also an express lane: the newest group tries one lookup there, and may send
// more if the answer is prompt. It is not safe for concurrent use.
type queue struct {
	groups  map[groupKey]*group // those with work
	turns   list.List           // groups that may use an ordinary slot, oldest first
	newest  list.List           // groups that may use the express lane, newest first
	waiting int

	running  int // in ordinary slots
	express  int // in the express lane
	overflow int // started in the express lane, whether or not still in it

	// An answer within prompt earns credit. A lookup or a silence longer than slow counts against its source.
	prompt, slow time.Duration
	lastReply    time.Time
	// silent is set when a lookup times out and nothing else was heard lately.
	silent bool
}

// A group is one caller's lookups in one registered domain.
type group struct {
	key     groupKey
	backlog []*lookup
	running int
	window  int
	// credit is how many lookups it may start in the express lane.
	credit int
	// turn and expressTurn are its places in the queue's lists, or nil.
	turn, expressTurn   *list.Element
	created, lastAnswer time.Time
}

type groupKey struct{ owner, domain string }

// A slot permits one lookup to run.
type slot struct {
	lookup            *lookup
	group             *group
	express, overflow bool
}

func newQueue(timeout time.Duration) *queue {
	return &queue{groups: map[groupKey]*group{}, prompt: timeout / 4, slow: timeout / 2}
}

// add puts a lookup in its owner's backlog, and reports false if there is no room.
// A lookup may wait in several backlogs, and runs at the first turn of any.
func (q *queue) add(l *lookup, owner string, now time.Time) bool {
	k := groupKey{owner, registeredDomain(l.key.Name)}
	g := q.groups[k]
	if g == nil {
		g = &group{key: k, window: minWindow, created: now}
		if !l.wasSlow {
			g.credit = 1
		}
	}
	if slices.Contains(l.groups, g) {
		return true
	}
	if q.waiting >= maxWaiting || (q.waiting >= maxWaiting/2 && len(g.backlog) >= shortBacklog) {
		return false
	}
	q.groups[k] = g
	g.backlog, l.groups = append(g.backlog, l), append(l.groups, g)
	q.waiting++
	q.review(g)
	return true
}

// next returns a slot for a lookup that may start now, or nil.
func (q *queue) next() *slot {
	var s *slot
	switch {
	case q.running < maxRunning && q.turns.Len() > 0:
		s = &slot{group: q.turns.Front().Value.(*group)}
		q.running++
	case q.express < maxExpress && q.overflow < maxOverflow && q.newest.Len() > 0:
		s = &slot{group: q.newest.Front().Value.(*group), express: true, overflow: true}
		q.express++
		q.overflow++
	default:
		return nil
	}
	s.group.running++
	s.group.credit = max(0, s.group.credit-1)
	s.lookup = s.group.backlog[0]
	groups := s.lookup.groups
	s.lookup.groups = nil
	for _, g := range groups {
		q.review(g)
	}
	return s
}

func (q *queue) leaveExpress(s *slot) {
	if s.express {
		s.express = false
		q.express--
	}
}

// release frees the slot of a lookup that ran from started to now. If it failed
// slowly and nothing else was answered lately, the lookups waiting behind it
// would only do the same: release removes and returns them.
func (q *queue) release(s *slot, found resolution, started, now time.Time) (hopeless []*lookup) {
	saturated := q.running >= maxRunning
	q.leaveExpress(s)
	if s.overflow {
		q.overflow--
	} else {
		q.running--
	}

	g, took := s.group, now.Sub(started)
	g.running--
	answered := found.Status != preflight.Failed
	if answered {
		g.lastAnswer = now
	}
	if took > q.slow {
		g.window = minWindow
	} else if answered {
		g.window = min(g.window+1, maxWindow)
	}
	if took <= q.prompt {
		g.credit = min(g.credit+creditPerAnswer, maxWindow)
	}
	if took > q.slow && now.Sub(g.lastAnswer) > q.slow {
		for _, l := range g.backlog {
			l.wasSlow = true
		}
		hopeless = q.drop(g)
	}
	q.review(g)

	if !found.timedOut() {
		q.lastReply, q.silent = now, false
	} else if now.Sub(q.lastReply) > q.slow {
		q.silent = true
		// With free slots, each group has already had its own try. Recent groups are kept, to have theirs.
		if saturated {
			hopeless = append(hopeless, q.dropCreatedBy(now.Add(-q.slow))...)
		}
	}
	return hopeless
}

// dropCreatedBy drops the backlogs of the groups that existed at that time.
func (q *queue) dropCreatedBy(moment time.Time) (dropped []*lookup) {
	for _, g := range q.groups {
		if !g.created.After(moment) {
			dropped = append(dropped, q.drop(g)...)
			q.review(g)
		}
	}
	return dropped
}

// drop empties a group's backlog, and returns the lookups that wait in no other.
func (q *queue) drop(g *group) (dropped []*lookup) {
	for _, l := range g.backlog {
		if !l.waiting() {
			continue
		}
		l.groups = slices.DeleteFunc(l.groups, func(other *group) bool { return other == g })
		if !l.waiting() {
			dropped = append(dropped, l)
		}
	}
	q.waiting -= len(g.backlog)
	g.backlog = nil
	return dropped
}

// review keeps a group in the lists that it can use, and forgets it if it is idle.
func (q *queue) review(g *group) {
	for len(g.backlog) > 0 && !g.backlog[0].waiting() {
		g.backlog[0] = nil
		g.backlog = g.backlog[1:]
		q.waiting--
	}
	canStart := len(g.backlog) > 0 && g.running < g.window
	switch {
	case canStart && g.turn == nil:
		g.turn = q.turns.PushBack(g)
	case !canStart && g.turn != nil:
		q.turns.Remove(g.turn)
		g.turn = nil
	}
	switch express := canStart && g.credit > 0; {
	case express && g.expressTurn == nil:
		g.expressTurn = q.newest.PushFront(g)
	case !express && g.expressTurn != nil:
		q.newest.Remove(g.expressTurn)
		g.expressTurn = nil
	}
	if g.running+len(g.backlog) == 0 {
		delete(q.groups, g.key)
	}
}

func registeredDomain(name string) string {
	if registered, err := publicsuffix.EffectiveTLDPlusOne(name); err == nil {
		return registered
	}
	return name // itself a public suffix
}
