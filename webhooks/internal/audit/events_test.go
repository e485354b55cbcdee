package audit_test

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/certfence/certfence/test/apitest"
	"github.com/certfence/certfence/webhooks/internal/audit"
)

func event(gateway, note string) audit.Event {
	return audit.Event{
		Regarding: corev1.ObjectReference{Kind: "Gateway", Namespace: "shop", Name: gateway, UID: types.UID(gateway)},
		Type:      corev1.EventTypeWarning, Action: "Reject", Reason: "GatewayNotFound", Note: note,
	}
}

// replica starts a recorder, for which objects appear half a second later.
func replica(t *testing.T, server *apitest.Server) (*audit.Events, prometheus.Counter) {
	t.Helper()
	dropped, started := prometheus.NewCounter(prometheus.CounterOpts{Name: "dropped"}), time.Now()
	events := audit.NewEvents(server, "replica", func(corev1.ObjectReference) types.UID {
		if time.Since(started) < 500*time.Millisecond {
			return ""
		}
		return "late"
	}, dropped)
	apitest.Start(t, events)
	return events, dropped
}

func stored(t *testing.T, server *apitest.Server) (events []eventsv1.Event, occurrences int) {
	t.Helper()
	var list eventsv1.EventList
	if err := server.List(t.Context(), &list); err != nil {
		t.Fatal(err)
	}
	for _, e := range list.Items {
		if occurrences++; e.Series != nil {
			occurrences += int(e.Series.Count) - 1
		}
	}
	return list.Items, occurrences
}

func TestRetriesOnAllReplicasFoldIntoOneSeries(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := apitest.New(t)
		first, _ := replica(t, server)
		second, _ := replica(t, server)
		for i := range 10 {
			varying := event("gw", fmt.Sprint("address ", i))
			varying.NoteVaries = true
			first.Record(varying)
			second.Record(varying)
			apitest.Pass(time.Second << i)
		}
		if events, occurrences := stored(t, server); len(events) != 1 || occurrences != 20 {
			t.Errorf("%d Events for %d occurrences, want 1 for 20", len(events), occurrences)
		}
	})
}

func TestAnotherFailingNameGetsItsOwnEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := apitest.New(t)
		events, _ := replica(t, server)
		for _, name := range []string{"a.example.com", "a.example.com", "b.example.com"} {
			held := event("gw", name+" does not exist")
			held.NoteVaries, held.About = true, name
			events.Record(held)
			apitest.Pass(5 * time.Second)
		}
		got, occurrences := stored(t, server)
		if len(got) != 2 || occurrences != 3 || got[0].Note == got[1].Note {
			t.Errorf("got %+v", got)
		}
	})
}

func TestAStormIsBoundedAndAccountedFor(t *testing.T) {
	for what, test := range map[string]struct {
		nth       func(int) audit.Event
		maxWrites int
	}{
		"one Certificate":   {func(int) audit.Event { return event("gw", "same") }, 8},
		"many Certificates": {func(i int) audit.Event { return event("gw", fmt.Sprint(i)) }, 64},
		"many Gateways":     {func(i int) audit.Event { return event(fmt.Sprint("gw-", i), "same") }, 100 + 5*180},
	} {
		synctest.Test(t, func(t *testing.T) {
			server := apitest.New(t)
			events, dropped := replica(t, server)
			for i := range 10000 {
				events.Record(test.nth(i))
				time.Sleep(time.Minute / 10000)
			}
			apitest.Pass(5 * time.Minute)
			_, occurrences := stored(t, server)
			writes, lost := server.Requests("create Event")+server.Requests("patch Event"), int(testutil.ToFloat64(dropped))
			if writes > test.maxWrites || occurrences+lost != 10000 {
				t.Errorf("%s: %d writes, %d occurrences recorded and %d dropped", what, writes, occurrences, lost)
			}
		})
	}
}

func TestAnEventWaitsForItsObjectAndStaysText(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := apitest.New(t)
		events, _ := replica(t, server)
		early := event(strings.Repeat("n.", 126)+"n", "a\nb"+strings.Repeat("c", 2000))
		early.Regarding.UID = ""
		events.Record(early)
		apitest.Pass(time.Second)
		got, _ := stored(t, server)
		if len(got) != 1 || got[0].Regarding.UID != "late" || len(got[0].Note) != 1024 || !strings.HasPrefix(got[0].Note, `a\nb`) ||
			len(got[0].Name) > 253 || strings.Contains(got[0].Name, "..") {
			t.Errorf("got %+v", got)
		}
	})
}

func TestAFailedWriteIsCountedAndNotRepeated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := apitest.New(t)
		server.Fail("create Event", errors.New("forbidden"))
		events, dropped := replica(t, server)
		events.Record(event("gw", "note"))
		apitest.Pass(5 * time.Minute)
		if tries, lost := server.Requests("create Event"), testutil.ToFloat64(dropped); tries != 1 || lost != 1 {
			t.Errorf("%d tries, %v dropped", tries, lost)
		}
	})
}
