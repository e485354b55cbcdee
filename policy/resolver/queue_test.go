package resolver

import (
	"testing"
	"time"

	"github.com/certfence/certfence/policy/preflight"
)

func enqueue(q *queue, names []string) (accepted int) {
	for _, name := range names {
		if q.add(&lookup{key: key{Question: preflight.Question{Name: name}}}, "owner", time.Time{}) {
			accepted++
		}
	}
	return accepted
}

func startAll(q *queue) (slots []*slot) {
	for s := q.next(); s != nil; s = q.next() {
		slots = append(slots, s)
	}
	return slots
}

func TestOnlyPromptAnswersWidenTheWindow(t *testing.T) {
	answered := resolution{Answer: preflight.Answer{Status: preflight.Answered}}
	for title, row := range map[string]struct {
		found  resolution
		took   time.Duration
		rounds int
	}{
		"prompt answers":  {answered, time.Millisecond, 6}, // 16, 32, 64, 64, 64, 60
		"slow answers":    {answered, 3 * time.Second, 19},
		"prompt failures": {failure("SERVFAIL"), time.Millisecond, 19},
		"slow failures":   {failure("SERVFAIL"), 3 * time.Second, 1},
	} {
		q, now, rounds := newQueue(4*time.Second), time.Unix(0, 0), 0
		enqueue(q, numbered("n%d.example.co.uk", 300))
		for slots := startAll(q); len(slots) > 0; slots = startAll(q) {
			rounds++
			for _, s := range slots {
				q.release(s, row.found, now, now.Add(row.took))
			}
			now = now.Add(row.took)
		}
		if rounds != row.rounds || len(q.groups)+q.waiting+q.running > 0 {
			t.Errorf("%s: took %d rounds, want %d; left %+v", title, rounds, row.rounds, q)
		}
	}
}

func TestQueueIsBounded(t *testing.T) {
	q := newQueue(time.Second)
	if got := enqueue(q, numbered("n%d.example.com", maxWaiting)); got != maxWaiting/2 {
		t.Errorf("one domain queued %d lookups, want %d", got, maxWaiting/2)
	}
	if got := enqueue(q, numbered("example%d.org", maxWaiting)); got != maxWaiting/2 {
		t.Errorf("other domains queued %d lookups, want %d", got, maxWaiting/2)
	}
	if got := len(startAll(q)); got != maxRunning+maxExpress {
		t.Errorf("started %d lookups, want %d", got, maxRunning+maxExpress)
	}
}

func TestASharedLookupOutlivesOneOwnersBacklog(t *testing.T) {
	q, now := newQueue(4*time.Second), time.Unix(0, 0)
	enqueue(q, numbered("n%d.dead.example.com", minWindow))
	slots := startAll(q)
	shared := &lookup{key: key{Question: preflight.Question{Name: "example.com"}}}
	q.add(shared, "owner", now)
	q.add(shared, "another", now)
	if hopeless := q.release(slots[0], failure(problemTimeout), now, now.Add(4*time.Second)); len(hopeless) > 0 {
		t.Errorf("dropped %s", hopeless[0].key.Name)
	}
	if next := startAll(q); len(next) != 1 || next[0].lookup != shared {
		t.Errorf("started %d lookups, want the shared one", len(next))
	}
}

func TestANameThatWasSlowGetsNoExpressSlot(t *testing.T) {
	q := newQueue(time.Second)
	enqueue(q, numbered("example%d.org", maxRunning))
	startAll(q)
	fresh := &lookup{key: key{Question: preflight.Question{Name: "fresh.example.com"}}}
	q.add(fresh, "fresh", time.Time{})
	q.add(&lookup{key: key{Question: preflight.Question{Name: "slow.example.com"}}, wasSlow: true}, "slow", time.Time{})
	if next := startAll(q); len(next) != 1 || next[0].lookup != fresh {
		t.Errorf("started %d lookups, want only the fresh one", len(next))
	}
}

func TestASilentResolverFailsAllButNewGroups(t *testing.T) {
	q, began := newQueue(4*time.Second), time.Time{}
	enqueue(q, numbered("example%d.org", 10_000))
	slots := startAll(q)
	now := began.Add(4 * time.Second)
	fresh := &lookup{key: key{Question: preflight.Question{Name: "fresh.example.com"}}}
	q.add(fresh, "fresh", now)
	hopeless := q.release(slots[0], failure(problemTimeout), began, now)
	if want := 10_000 - len(slots); len(hopeless) != want || !fresh.waiting() {
		t.Errorf("dropped %d lookups, want %d and not the fresh one", len(hopeless), want)
	}
}
