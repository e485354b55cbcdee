package resolver

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/preflight"
)

// shortTimeout is for tests that sit it out.
const shortTimeout = 600 * time.Millisecond

func cancelled() context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	cancel()
	return ctx
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(20 * time.Second); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func TestOnTheWire(t *testing.T) {
	t.Parallel()
	var bigSet, longChain strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&bigSet, "app.example.com. CAA 0 issue \"ca%d.example.org\"\n", i)
	}
	for i := range maxAliases + 1 {
		fmt.Fprintf(&longChain, "%d.example.com. CNAME %d.example.com.\n", i, i+1)
	}
	const onlyAliases = "* A SERVFAIL\n* AAAA SERVFAIL\n* CAA SERVFAIL"
	const forbidden = atEdge + "app.example.com. CAA 0 issue \";\"\n"
	for title, row := range map[string]struct {
		zone, faults string
		timeout      time.Duration
		want         finding.Reason
		mentions     string
	}{
		"aliases in mixed case": {zone: "app.example.com. CNAME LB.example.org.\nlb.example.org. A 192.0.2.10", want: finding.AtEdge, mentions: "lb.example.org"},
		"DNAME":                 {zone: "example.com. DNAME example.org.\napp.example.org. A 192.0.2.10", want: finding.AtEdge, mentions: "app.example.org"},
		"wildcard record":       {zone: "*.example.com. A 192.0.2.10", want: finding.AtEdge},
		"no such name":          {want: finding.NoSuchName},
		"empty non-terminal":    {zone: "*.example.com. A 192.0.2.10\nx.app.example.com. TXT x", want: finding.NoAddress},
		"dangling alias":        {zone: "app.example.com. CNAME gone.example.org.", want: finding.DanglingCNAME},
		"loop":                  {zone: "app.example.com. CNAME b.example.com.\nb.example.com. CNAME b.example.com.", want: finding.CNAMELoop},
		"endless chain":         {zone: "app.example.com. CNAME 0.example.com.\n" + longChain.String(), want: finding.LookupFailed, mentions: problemLongChain},
		"mapped address":        {zone: "app.example.com. AAAA ::ffff:192.0.2.10", want: finding.ReservedAddress},
		"tab in a CAA value":    {zone: atEdge + `example.com. CAA 0 issue "\009letsencrypt.org"`, want: finding.AtEdge},
		"grant among thousands": {zone: atEdge + bigSet.String() + `app.example.com. CAA 0 issue "letsencrypt.org"`, want: finding.AtEdge},
		"thousand refusals":     {zone: atEdge + bigSet.String(), want: finding.CAAForbids, mentions: "and 996 more"},
		"markup in an alias":    {zone: `app.example.com. CNAME <b>\027.example.org.`, want: finding.DanglingCNAME, mentions: `"\x3cb\x3e\\027.example.org"`},
		"markup in CAA":         {zone: atEdge + `example.com. CAA 0 issue "<b>\010\027"`, want: finding.CAAForbids, mentions: `"\x3cb\x3e\n\x1b"`},

		"loop behind a SERVFAIL": {
			zone: "app.example.com. CNAME b.example.org.\nb.example.org. CNAME app.example.com.", faults: onlyAliases,
			want: finding.CNAMELoop, mentions: "(app.example.com, then b.example.org, then app.example.com)",
		},
		"chain behind a SERVFAIL": {
			zone: "app.example.com. CNAME 0.example.com.\n" + longChain.String(), faults: onlyAliases, want: finding.LookupFailed,
		},
		"alias behind a SERVFAIL": {zone: "app.example.com. CNAME b.example.org.", faults: onlyAliases, want: finding.LookupFailed},

		"SERVFAIL":          {zone: elsewhere, faults: "* * SERVFAIL", want: finding.LookupFailed, mentions: "(SERVFAIL)"},
		"REFUSED":           {zone: elsewhere, faults: "* * REFUSED", want: finding.LookupFailed, mentions: "(REFUSED)"},
		"silence":           {zone: elsewhere, faults: "* * TIMEOUT", timeout: shortTimeout, want: finding.LookupFailed, mentions: problemTimeout},
		"garbage":           {zone: elsewhere, faults: "* * GARBAGE", timeout: shortTimeout, want: finding.LookupFailed},
		"another question":  {zone: atEdge, faults: "* * MISMATCH", timeout: shortTimeout, want: finding.LookupFailed},
		"another ID":        {zone: atEdge, faults: "* * WRONGID", timeout: shortTimeout, want: finding.LookupFailed},
		"referral":          {faults: "* * REFERRAL", want: finding.LookupFailed, mentions: problemNotRecursive},
		"no recursion":      {faults: "* * NORECURSION", want: finding.LookupFailed, mentions: problemNotRecursive},
		"lost query":        {zone: atEdge, faults: "* * LOSSY", want: finding.AtEdge},
		"late reply":        {zone: atEdge, faults: "* * DELAY=1500ms", want: finding.AtEdge},
		"truncation":        {zone: forbidden, faults: "* * TRUNCATE", want: finding.CAAForbids},
		"off-chain padding": {zone: atEdge, faults: "* * HUGE", want: finding.AtEdge, mentions: "resolves to 192.0.2.10,"},
		"bad signatures":    {zone: atEdge, faults: "app.example.com * BOGUS", want: finding.DNSSECBogus},
		"badly signed CAA":  {zone: atEdge, faults: "example.com CAA BOGUS", want: finding.DNSSECBogus},
		"broken validator":  {zone: atEdge, faults: "* * BOGUS", want: finding.LookupFailed, mentions: problemValidation},
		"silent CAA":        {zone: elsewhere, faults: "* CAA TIMEOUT", timeout: time.Hour, want: finding.PointsElsewhere},
	} {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			got := runPreflight(t.Context(), start(t, Options{Timeout: row.timeout}), orderOf(app), through(serve(t, row.zone, row.faults)))
			expect(t, got, row.want)
			if !strings.Contains(got.Message, row.mentions) {
				t.Errorf("%q does not mention %q", got.Message, row.mentions)
			}
		})
	}
}

func TestLookupsFinishInTheBackground(t *testing.T) {
	t.Parallel()
	server := serve(t, atEdge, "app.example.com * BOGUS")
	server.SetLatency(100 * time.Millisecond)
	r := start(t, Options{})
	first := runPreflight(cancelled(), r, orderOf(app), through(server))
	expect(t, first, finding.Pending)
	if first.Final || first.TTL != 0 {
		t.Errorf("a pending result is final or has a TTL: %+v", first)
	}
	eventually(t, "the diagnosis is cached", func() bool {
		got := runPreflight(cancelled(), r, orderOf(app), through(server))
		return got.Final && got.Reason == finding.DNSSECBogus
	})
}

func TestAnswersExpire(t *testing.T) {
	t.Parallel()
	for title, row := range map[string]struct {
		zone, faults string
		want         time.Duration
	}{
		"with their TTL":      {zone: "app.example.com. 7 A 198.51.100.7", want: 7 * time.Second},
		"with an alias's TTL": {zone: "app.example.com. 3 CNAME b.example.com.\nb.example.com. A 198.51.100.7", want: 3 * time.Second},
		"at the floor":        {zone: "app.example.com. 0 A 198.51.100.7", want: minLifetime},
		"at the ceiling":      {zone: "$TTL 86400\n" + elsewhere + "app.example.com. AAAA 2001:db8::7", want: maxLifetime},
		"with the SOA":        {zone: "example.com. SOA ns. admin. 1 1 1 1 9", want: 9 * time.Second},
		"soon if negative":    {want: maxNegativeLifetime},
		"soon if failed":      {faults: "app.example.com * REFUSED", want: failureLifetime},
	} {
		t.Run(title, func(t *testing.T) {
			clock := clocktesting.NewFakeClock(time.Unix(0, 0))
			server, r := serve(t, row.zone, row.faults), start(t, Options{Clock: clock})
			order := orderOf(app)
			order.Directory = "" // no CAA, so that no lookup outlasts the call
			before := runPreflight(t.Context(), r, order, through(server))
			if before.TTL != row.want {
				t.Errorf("the TTL is %s, want %s", before.TTL, row.want)
			}
			must(t, server.SetZone(atEdge))
			must(t, server.SetFaults(""))
			clock.Step(row.want - time.Millisecond)
			expect(t, runPreflight(cancelled(), r, order, through(server)), before.Reason)
			clock.Step(time.Millisecond)
			expect(t, runPreflight(t.Context(), r, order, through(server)), finding.AtEdge)
		})
	}
}

func TestCallersShareLookups(t *testing.T) {
	t.Parallel()
	server := serve(t, atEdge, "* * DELAY=50ms")
	var mu sync.Mutex
	results := map[string]int{}
	r := start(t, Options{Timeout: time.Minute, OnQuery: func(result string) {
		mu.Lock()
		defer mu.Unlock()
		results[result]++
	}})
	var callers sync.WaitGroup
	for range 50 {
		callers.Go(func() {
			if got := runPreflight(t.Context(), r, orderOf(app), through(server)); got.Reason != finding.AtEdge {
				t.Errorf("got %s", got.Finding)
			}
		})
	}
	callers.Wait()
	if diff := cmp.Diff(map[string]int{"answer": 1, "negative": 4}, results); diff != "" || server.Queries() != 5 {
		t.Errorf("sent %d queries, want 5; results: %s", server.Queries(), diff)
	}
}

func TestDeadZonesStarveNobody(t *testing.T) {
	t.Parallel()
	server := serve(t, "*.example.com. A 192.0.2.10\n*.example.org. A 192.0.2.10", "*.net * TIMEOUT\n*.dead.example.com * TIMEOUT")
	r := start(t, Options{Timeout: time.Minute}) // no slot comes free during the test
	for _, zone := range append(numbered("dead%d.net", 10), "dead.example.com") {
		expect(t, runPreflight(cancelled(), r, orderOf(numbered("n%d."+zone, 300)...), through(server)), finding.Pending)
	}
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	expect(t, runPreflight(ctx, r, orderOf(numbered("n%d.example.org", 100)...), through(server)), finding.AtEdge)
}

func TestDeadSubzoneDoesNotDelayASmallOrder(t *testing.T) {
	t.Parallel()
	server := serve(t, atEdge, "*.dead.example.com * TIMEOUT")
	r := start(t, Options{Timeout: time.Minute})
	expect(t, runPreflight(cancelled(), r, orderOf(numbered("n%d.dead.example.com", 300)...), through(server)), finding.Pending)
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	expect(t, runPreflight(ctx, r, orderOf(app), through(server)), finding.AtEdge)
}

// No lookup of a dead zone ends during the test, so the healthy one cannot have waited for a slot.
func TestAHealthyNamePassesThousandsOfDeadOnes(t *testing.T) {
	t.Parallel()
	for title, row := range map[string]struct{ format, faults string }{
		"in their own domains": {"www.dead%d.net", "*.net * TIMEOUT"},
		"in its domain":        {"n%d.dead.example.com", "*.dead.example.com * TIMEOUT"},
	} {
		t.Run(title, func(t *testing.T) {
			t.Parallel()
			server, r := serve(t, atEdge, row.faults), start(t, Options{Timeout: time.Hour})
			r.expressHold = time.Second
			for _, name := range numbered(row.format, 3000) {
				runPreflight(cancelled(), r, orderOf(name), through(server))
			}
			ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
			defer cancel()
			expect(t, runPreflight(ctx, r, orderOf(app), through(server)), finding.AtEdge)
		})
	}
}

func TestSilenceFailsTheBacklogUnsent(t *testing.T) {
	t.Parallel()
	server, order := serve(t, "", "* * TIMEOUT"), orderOf(numbered("n%d.example.com", 1000)...)
	expect(t, runPreflight(t.Context(), start(t, Options{Timeout: shortTimeout}), order, through(server)), finding.LookupFailed)
	if sent := server.Queries(); sent > maxRunning*maxSends {
		t.Errorf("sent %d queries into the silence", sent)
	}
}

func TestSeveralResolvers(t *testing.T) {
	t.Parallel()
	good, bad, refusing := serve(t, atEdge, ""), serve(t, elsewhere, ""), serve(t, "", "* * REFUSED")
	r := start(t, Options{})
	expect(t, runPreflight(t.Context(), r, orderOf(app), through(good, bad)), finding.ResolversDisagree)
	expect(t, runPreflight(t.Context(), r, orderOf(app), through(refusing, bad)), finding.PointsElsewhere)
}

func TestAnAuthorityHasItsOwnResolvers(t *testing.T) {
	t.Parallel()
	public, own := serve(t, "", ""), serve(t, atEdge, "")
	order, config := orderOf(app), through(public)
	config.Authorities = []policy.Authority{{Directory: order.Directory, Resolvers: []string{own.Addr()}}}
	expect(t, runPreflight(t.Context(), start(t, Options{}), order, config), finding.AtEdge)
	if public.Queries() > 0 {
		t.Error("the preflight's resolver was asked too")
	}
}

func TestASilentResolverIsNotWaitedForAgain(t *testing.T) {
	t.Parallel()
	config := through(serve(t, "", "* * TIMEOUT"), serve(t, "*.example.com. A 198.51.100.7", ""))
	r := start(t, Options{Timeout: 2 * time.Second})
	expect(t, runPreflight(t.Context(), r, orderOf(app), config), finding.PointsElsewhere)
	expect(t, runPreflight(t.Context(), r, orderOf("next.example.com"), config), finding.PointsElsewhere)
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.lookups) == 0 {
		t.Error("the second call sat out the silent resolver's lookups")
	}
}

func TestSystemResolversAreAlternatives(t *testing.T) {
	t.Parallel()
	refusing, good, bad := serve(t, "", "* * REFUSED"), serve(t, "*.example.com. A 192.0.2.10", ""), serve(t, elsewhere, "")
	path := filepath.Join(t.TempDir(), "resolv.conf")
	text := fmt.Sprintf("search svc.cluster.local\noptions ndots:5\nnameserver %s\nnameserver %s\nnameserver %s\n", refusing.Addr(), good.Addr(), bad.Addr())
	must(t, os.WriteFile(path, []byte(text), 0o600))
	r := start(t, Options{ResolvConf: path})
	expect(t, runPreflight(t.Context(), r, orderOf(app), through()), finding.AtEdge)
	expect(t, runPreflight(t.Context(), r, orderOf("next.example.com"), through()), finding.AtEdge)
	if refusing.QueriesFor("next.example.com", "A") > 0 || bad.Queries() > 0 {
		t.Error("a server other than the one that answered was asked")
	}
	expect(t, runPreflight(t.Context(), start(t, Options{}), orderOf(app), through()), finding.LookupFailed)
}

func TestTraceWaitsForCAA(t *testing.T) {
	t.Parallel()
	server := serve(t, elsewhere+`example.com. CAA 0 issue ";"`, "* CAA DELAY=50ms")
	traces := start(t, Options{}).Trace(t.Context(), orderOf(app), through(server))
	if len(traces) != 1 || traces[0].CAAOwner != "example.com" || len(traces[0].Addresses) != 1 {
		t.Errorf("got %+v", traces)
	}
}

func TestCloseEndsEverything(t *testing.T) {
	server := serve(t, "", "* * TIMEOUT")
	before := runtime.NumGoroutine()
	r := start(t, Options{Timeout: time.Hour})
	done := make(chan result)
	go func() {
		done <- runPreflight(t.Context(), r, orderOf(numbered("n%d.example.com", 100)...), through(server))
	}()
	eventually(t, "queries are in flight", func() bool { return server.Queries() > 0 })
	r.Close()
	expect(t, <-done, finding.LookupFailed)
	expect(t, runPreflight(t.Context(), r, orderOf(app), through(server)), finding.LookupFailed)
	eventually(t, "its goroutines are gone", func() bool { return runtime.NumGoroutine() <= before })
}

func TestTraceFollowsTheChallenge(t *testing.T) {
	t.Parallel()
	server := serve(t, `
example.com. SOA ns.invalid. admin.invalid. 1 60 60 60 60
example.com. NS ns.example.com.
_acme-challenge.app.example.com. CNAME app.acme.example.net.
acme.example.net. SOA ns.invalid. admin.invalid. 1 60 60 60 60
acme.example.net. NS ns2.example.net.
acme.example.net. NS ns1.example.net.
app.acme.example.net. TXT "to-ken_1"
app.acme.example.net. TXT "<b>"`, "")
	order := orderOf("*." + app)
	order.Names[0].Method = preflight.DNS01
	want := &preflight.ChallengeTrace{
		Name: "_acme-challenge.app.example.com", Aliases: []string{"app.acme.example.net"}, Explicit: true,
		Zone: "acme.example.net", Servers: []string{"ns1.example.net", "ns2.example.net"},
		WriteZone: "example.com", WriteServers: []string{"ns.example.com"},
		TXT: []string{`"\x3cb\x3e"`, "to-ken_1"}, TXTKnown: true,
	}
	if diff := cmp.Diff(want, start(t, Options{}).Trace(t.Context(), order, through(server))[0].Challenge); diff != "" {
		t.Error(diff)
	}
}
