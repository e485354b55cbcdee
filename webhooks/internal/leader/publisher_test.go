package leader

import (
	"context"
	"encoding/json"
	"errors"
	"testing"
	"time"

	"github.com/certfence/certfence/policy/stored"
	"github.com/certfence/certfence/webhooks/internal/policies"
)

type memoryStore struct {
	data          map[string]string
	refusal       error
	reads, writes int
}

func (m *memoryStore) Read(context.Context) (map[string]string, error) {
	m.reads++
	return m.data, nil
}

func (m *memoryStore) Write(_ context.Context, data map[string]string) error {
	m.writes++
	if m.refusal == nil {
		m.data = data
	}
	return m.refusal
}

func (m *memoryStore) status(t *testing.T) (status stored.Status) {
	t.Helper()
	if err := json.Unmarshal([]byte(m.data[stored.StatusKey]), &status); err != nil {
		t.Fatal(err)
	}
	return status
}

// A clockedPublisher is a publisher with a clock of its own.
type clockedPublisher struct {
	publisher
	current stored.Status
	now     time.Time
}

func newClockedPublisher(leader string, store policies.Store) *clockedPublisher {
	m := &clockedPublisher{now: time.Now()}
	m.publisher = publisher{
		Store:   store,
		Leader:  func(context.Context) (string, error) { return leader, nil },
		Current: func() (stored.Status, bool) { return m.current, true },
	}
	return m
}

func (m *clockedPublisher) pass(t *testing.T, period time.Duration) {
	for range period / publishInterval {
		m.now = m.now.Add(publishInterval)
		m.step(t.Context(), m.now)
	}
}

func TestAnUnchangedStatusIsNotWritten(t *testing.T) {
	store := &memoryStore{}
	leader := newClockedPublisher("a", store)
	leader.pass(t, time.Minute)
	if store.writes != 1 || store.reads != 3 {
		t.Errorf("a quiet minute took %d writes and %d reads, want 1 and 3", store.writes, store.reads)
	}
	leader.current.Held = 7
	leader.pass(t, publishInterval)
	if got := store.status(t); got.Held != 7 || got.Leader != "a" {
		t.Errorf("got %+v", got)
	}
}

func TestADeletedStatusIsRestored(t *testing.T) {
	store := &memoryStore{}
	leader := newClockedPublisher("a", store)
	leader.pass(t, publishInterval)
	store.data = nil
	leader.pass(t, statusRecheck)
	if got := store.status(t); got.Leader != "a" {
		t.Errorf("got %+v", got)
	}
}

func TestARefusedWriteIsRetriedSlowly(t *testing.T) {
	store := &memoryStore{refusal: errors.New("forbidden")}
	leader := newClockedPublisher("a", store)
	leader.current.Contradicted = 1
	leader.pass(t, time.Minute)
	if store.writes != 6 {
		t.Errorf("got %d attempts in a minute, want 6", store.writes)
	}
	store.refusal = nil
	leader.pass(t, statusRetry)
	if got := store.status(t).Contradicted; got != 1 {
		t.Errorf("got %d contradictions, want 1", got)
	}
}
