package audit

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	"golang.org/x/time/rate"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const (
	writesPerSecond = 5
	writeBurst      = 100

	maxSeries = 2048
	// maxSeriesPerObject is the most listeners that a Gateway can have.
	maxSeriesPerObject = 64

	flushEvery = 100 * time.Millisecond
	// A series is written at once, and then at intervals that double.
	firstInterval = time.Second
	maxInterval   = time.Minute
	// seriesTTL is how long an occurrence may wait for its turn, and how long an idle series is kept.
	seriesTTL = 2 * time.Minute
	// uidTimeout is how long an object that is being created may take to appear.
	uidTimeout = 2 * time.Second
)

// An Event is one occurrence to report.
type Event struct {
	// Regarding may lack the UID of an object that is still being created.
	Regarding corev1.ObjectReference
	// Related is optional.
	Related              corev1.ObjectReference
	Type, Action, Reason string
	Note                 string
	// NoteVaries folds occurrences into one series even if their notes differ.
	NoteVaries bool
	// About is the DNS name that a varying note concerns. An Event's note cannot
	// be changed, so another name needs another series.
	About string
	// Once writes nothing if the Event exists.
	Once bool
}

// Events writes Events in the background, folding repeats into series. Unlike
// client-go's recorder it bounds its memory and its writes, keeps series up to
// date, and shares them between replicas.
type Events struct {
	writer  eventWriter
	uidOf   func(corev1.ObjectReference) types.UID
	dropped prometheus.Counter
	limiter *rate.Limiter

	mu        sync.Mutex
	series    map[Event]*series
	perObject map[corev1.ObjectReference]int
}

type series struct {
	event Event
	// unwritten counts the occurrences since the last write.
	unwritten int32
	// due is when they may be written.
	due      time.Time
	interval time.Duration
}

// NewEvents makes a recorder. uidOf gives an object's UID, or "" if it does not exist yet.
func NewEvents(
	c client.Client, instance string, uidOf func(corev1.ObjectReference) types.UID, dropped prometheus.Counter,
) *Events {
	return &Events{
		writer: eventWriter{client: c, instance: instance}, uidOf: uidOf, dropped: dropped,
		limiter: rate.NewLimiter(writesPerSecond, writeBurst),
		series:  map[Event]*series{}, perObject: map[corev1.ObjectReference]int{},
	}
}

func (e Event) identity() Event {
	if e.NoteVaries {
		e.Note = ""
	}
	return e
}

// Record notes an occurrence. It never waits for the API server.
func (e *Events) Record(event Event) {
	e.mu.Lock()
	defer e.mu.Unlock()
	s := e.series[event.identity()]
	if s == nil {
		if len(e.series) >= maxSeries || e.perObject[event.Regarding] >= maxSeriesPerObject {
			e.dropped.Inc()
			return
		}
		s = &series{event: event, interval: firstInterval}
		e.series[event.identity()] = s
		e.perObject[event.Regarding]++
	}
	s.unwritten++
	if s.unwritten == 1 && time.Now().After(s.due) {
		s.due = time.Now()
	}
}

// Start writes Events until the context ends.
func (e *Events) Start(ctx context.Context) error {
	wait.UntilWithContext(ctx, e.flush, flushEvery)
	return nil
}

func (e *Events) flush(ctx context.Context) {
	log := logr.FromContextOrDiscard(ctx)
	defer Auditor{Log: log}.SurvivePanic()
	for _, s := range e.due(time.Now()) {
		event := s.event
		if event.Regarding.UID == "" {
			// Without the UID, kubectl describe would not show the Event.
			event.Regarding.UID = e.uidOf(event.Regarding)
			if event.Regarding.UID == "" && time.Since(s.due) < uidTimeout {
				continue
			}
		}
		if ctx.Err() != nil || !e.limiter.Allow() {
			return
		}
		count := e.take(s)
		if err := e.writer.write(ctx, event, count); err != nil {
			e.dropped.Add(float64(count))
			log.Error(err, "cannot write an Event",
				"reason", event.Reason, "namespace", event.Regarding.Namespace, "name", event.Regarding.Name)
		}
	}
}

// due gives the series to write, oldest first, and forgets those past seriesTTL.
// Until one is taken, Record changes only its count, so the rest needs no lock.
func (e *Events) due(now time.Time) (due []*series) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for identity, s := range e.series {
		switch {
		case now.Sub(s.due) > seriesTTL:
			e.dropped.Add(float64(s.unwritten))
			delete(e.series, identity)
			e.perObject[identity.Regarding]--
			if e.perObject[identity.Regarding] == 0 {
				delete(e.perObject, identity.Regarding)
			}
		case s.unwritten > 0 && !now.Before(s.due):
			due = append(due, s)
		}
	}
	slices.SortFunc(due, func(a, b *series) int { return a.due.Compare(b.due) })
	return due
}

func (e *Events) take(s *series) (count int32) {
	e.mu.Lock()
	defer e.mu.Unlock()
	count, s.unwritten = s.unwritten, 0
	s.due, s.interval = time.Now().Add(s.interval), min(2*s.interval, maxInterval)
	return count
}
