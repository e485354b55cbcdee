package resolver

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/preflight"
)

func TestAskAnswersEachRecordType(t *testing.T) {
	t.Parallel()
	server := serve(t, `
example.com. SOA ns1.example.net. admin.example.com. 1 1 1 1 60
example.com. NS NS1.example.net.
example.com. TXT "one" "two"
app.example.com. CNAME www.example.com.
www.example.com. CNAME example.com.
self.example.com. CNAME self.example.com.`, "")
	r := start(t, Options{})
	answered, chain := preflight.Answered, []string{"www.example.com", "example.com"}
	for text, want := range map[string]preflight.Answer{
		"example.com SOA":        {Status: answered, SOA: true},
		"example.com NS":         {Status: answered, NS: []string{"ns1.example.net"}},
		"example.com CNAME":      {Status: answered},
		"app.example.com TXT":    {Status: answered, Aliases: chain, TXT: []string{"onetwo"}},
		"app.example.com CNAME":  {Status: answered, Aliases: chain[:1]},
		"self.example.com CNAME": {Status: answered, Aliases: []string{"self.example.com"}},
		"gone.example.com CNAME": {Status: preflight.NXDomain},
	} {
		name, recordType, _ := strings.Cut(text, " ")
		var got preflight.Answer
		ttl, final := r.Ask(t.Context(), through(server).Resolvers, 1, func(_ int, views []preflight.View) bool {
			got = views[0].Answer(preflight.Question{Name: name, Type: preflight.RecordType(recordType)})
			return got.Status != preflight.Unanswered
		})
		if diff := cmp.Diff(want, got, cmpopts.EquateComparable(netip.Addr{})); diff != "" || !final || ttl <= 0 {
			t.Errorf("%s: final %v, TTL %s: %s", text, final, ttl, diff)
		}
	}
}

// The first name never gets an answer, which must not hold up the second round of the other.
func TestAskOverlapsLaterRounds(t *testing.T) {
	t.Parallel()
	server := serve(t, atEdge+"www.example.org. CNAME app.example.com.", "dead.example.net * TIMEOUT")
	names := []string{"dead.example.net", "www.example.org"}
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	var addresses []netip.Addr
	r := start(t, Options{Timeout: time.Hour})
	ttl, final := r.Ask(ctx, through(server).Resolvers, len(names), func(i int, views []preflight.View) bool {
		alias := views[0].Answer(preflight.Question{Name: names[i], Type: preflight.TypeCNAME})
		if len(alias.Aliases) == 0 {
			return false
		}
		addresses = views[0].Answer(preflight.Question{Name: alias.Aliases[0], Type: preflight.TypeA}).Addresses
		if len(addresses) > 0 {
			cancel()
		}
		return len(addresses) > 0
	})
	if len(addresses) != 1 || final || ttl != 0 {
		t.Errorf("got addresses %v, final %v and TTL %s", addresses, final, ttl)
	}
}

func TestAskBoundsTheLookupsOfOneName(t *testing.T) {
	t.Parallel()
	server := serve(t, "", "")
	var last preflight.Answer
	start(t, Options{Timeout: time.Hour}).Ask(t.Context(), through(server).Resolvers, 1, func(_ int, views []preflight.View) bool {
		for n := 0; ; n++ {
			last = views[0].Answer(preflight.Question{Name: fmt.Sprintf("n%d.example.com", n), Type: preflight.TypeA})
			if last.Status != preflight.NXDomain {
				return last.Status != preflight.Unanswered
			}
		}
	})
	if last.Problem != problemTooManyQuestions || server.Queries() != maxQuestionsPerName {
		t.Errorf("got %+v after %d queries", last, server.Queries())
	}
}

// A check that saw both a missing answer and its arrival could take a healthy name for a broken one.
func TestAnswersDoNotChangeDuringACall(t *testing.T) {
	t.Parallel()
	server, r := serve(t, atEdge, "* * DELAY=20ms"), start(t, Options{})
	question := preflight.Question{Name: app, Type: preflight.TypeA}
	_, final := r.Ask(t.Context(), through(server).Resolvers, 1, func(_ int, views []preflight.View) bool {
		before := views[0].Answer(question).Status
		expect(t, runPreflight(t.Context(), r, orderOf(app), through(server)), finding.AtEdge)
		if after := views[0].Answer(question).Status; after != before {
			t.Errorf("the status went from %d to %d", before, after)
		}
		return before == preflight.Answered
	})
	if !final {
		t.Error("the check was not called again")
	}
}

func TestAPanicFailsOnlyItsLookup(t *testing.T) {
	t.Parallel()
	r := start(t, Options{OnQuery: func(result string) {
		if result == "broken" {
			panic("a fault of the test")
		}
	}})
	config := through(serve(t, atEdge+"loop.example.com. CNAME loop.example.com.", ""))
	got := runPreflight(t.Context(), r, orderOf("loop.example.com"), config)
	expect(t, got, finding.LookupFailed)
	if !strings.Contains(got.Message, problemPanic) {
		t.Errorf("%q does not mention %q", got.Message, problemPanic)
	}
	expect(t, runPreflight(t.Context(), r, orderOf(app), config), finding.AtEdge)
}
