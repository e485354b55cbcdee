package preflight

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
)

func TestANamesLookupsStartTogether(t *testing.T) {
	check, _ := scenario{edge: &byHostname}.check()
	asked := map[Question]bool{}
	check.Evaluate(0, []View{{Answer: func(question Question) Answer {
		asked[question] = true
		return pending
	}}})
	want := map[Question]bool{
		{app, TypeA}: true, {app, TypeAAAA}: true, {"edge.example.net", TypeA}: true, {"edge.example.net", TypeAAAA}: true,
		{app, TypeCAA}: true, {"example.com", TypeCAA}: true, {"com", TypeCAA}: true,
	}
	if diff := cmp.Diff(want, asked); diff != "" {
		t.Error(diff)
	}
}

func TestTrace(t *testing.T) {
	check, views := scenario{dns: answers{
		app + " A":        via(at(foreign, "10.0.0.5", ours), "<lb>.example.org"),
		"example.com CAA": caa(issue("b"), issue("a\x1b")),
	}}.check()
	want := Trace{
		Name: app, Resolver: "resolver one", Aliases: []string{`"\x3clb\x3e.example.org"`},
		Addresses: []TracedAddress{
			{netip.MustParseAddr(ours), PlaceEdge}, {netip.MustParseAddr(foreign), PlaceElsewhere}, {netip.MustParseAddr("10.0.0.5"), PlaceReserved},
		},
		CAAChecked: true, CAAOwner: "example.com", CAA: []string{`0 issue "a\x1b"`, `0 issue "b"`},
	}
	traces, _ := check.Traces(0, views)
	if diff := cmp.Diff(want, traces[0], cmpopts.EquateComparable(netip.Addr{}), cmpopts.IgnoreTypes(finding.Finding{})); diff != "" {
		t.Error(diff)
	}
}

func TestTracesTellAddressesFromCAA(t *testing.T) {
	dns := answers{app + " A": at(foreign), "example.com CAA": caa(issue(";"))}
	check, views := scenario{dns: dns, dns2: dns}.check()
	traces, final := check.Traces(0, views)
	if len(traces) != 2 || !final {
		t.Fatalf("got %d traces, final %v", len(traces), final)
	}
	for _, trace := range traces {
		if trace.AddressFinding.Reason != finding.PointsElsewhere || trace.CAAFinding.Reason != finding.CAAForbids {
			t.Errorf("got %s and %s", trace.AddressFinding, trace.CAAFinding)
		}
	}
	dns["example.com CAA"] = pending
	if _, final := check.Traces(0, views); final {
		t.Error("the traces are final without their CAA records")
	}
}

func TestPropertiesOfRandomAnswers(t *testing.T) {
	for seed := range uint64(3000) {
		checkProperties(t, seed, app, "<script>\x00\u202e`")
	}
}

func FuzzEvaluate(f *testing.F) {
	f.Add(uint64(1), app, "letsencrypt.org; accounturi=x")
	f.Add(uint64(2), "*.example.com", strings.Repeat("\xff", 1000))
	f.Add(uint64(3), "fe80::1%<b>", "")
	f.Fuzz(checkProperties)
}

// checkProperties evaluates a name by random answers, in which text stands as an alias and as CAA data.
func checkProperties(t *testing.T, seed uint64, name, text string) {
	random := rand.New(rand.NewPCG(seed, 0))
	s := scenario{
		name:         Name{Value: name, Method: pick(random, HTTP01, HTTP01, DNS01), GatewayAddresses: []string{pick(random, ours, text)}},
		directory:    pick(random, publicCA, publicCA, lenientCA, privateCA),
		unregistered: pick(random, true, false),
		edge:         pick(random, &byAddress, &byHostname, &policy.Edge{}),
	}
	check, _ := s.check()
	worlds := make([]func(Question) Answer, pick(random, 1, 2))
	for i := range worlds {
		worlds[i] = memoize(func(question Question) Answer { return randomAnswer(random, question.Type, text) })
	}
	evaluate := func(worlds []func(Question) Answer, alter func(Answer) Answer) (finding.Finding, bool) {
		var views []View
		for _, world := range worlds {
			altered := memoize(func(question Question) Answer { return alter(world(question)) })
			views = append(views, View{Resolver: "resolver", Answer: altered})
		}
		return check.Evaluate(0, views)
	}
	sometimes := func(replacement Answer) func(Answer) Answer {
		return func(answer Answer) Answer { return pick(random, answer, answer, answer, replacement) }
	}

	whole, final := evaluate(worlds, func(answer Answer) Answer { return answer })
	if !final || whole.Reason == finding.Pending {
		t.Errorf("seed %d: all is answered, yet got %s", seed, whole)
	}
	unsafe := func(r rune) bool { return r < ' ' || r > '~' || strings.ContainsRune("<>&`", r) }
	if whole.Message == "" || len(whole.Message) > 4096 || strings.ContainsFunc(whole.Message, unsafe) {
		t.Errorf("seed %d: the message is not bounded, plain text: %q", seed, whole.Message)
	}
	if whole.Remedy.Type != "" && !strings.HasSuffix(whole.Message, showRemedy(whole.Remedy)) {
		t.Errorf("seed %d: %q does not end in its remedy %v", seed, whole.Message, whole.Remedy)
	}
	if whole.Verdict == finding.Fail && (strings.Contains(whole.Message, "the edge") || strings.Contains(whole.Message, "/29")) {
		t.Errorf("seed %d: a tenant cannot act on %q", seed, whole.Message)
	}
	if shuffled, _ := evaluate(worlds, reversed); shuffled != whole {
		t.Errorf("seed %d: the order of records turned %s into %s", seed, whole, shuffled)
	}
	early, final := evaluate(worlds, sometimes(pending))
	if (final && early != whole) || (early.Verdict == finding.Fail && whole.Verdict != finding.Fail) {
		t.Errorf("seed %d: some answers gave %s, but all gave %s", seed, early, whole)
	}
	healthy, _ := evaluate(worlds[:1], func(answer Answer) Answer { return answer })
	if faulty, _ := evaluate(worlds[:1], sometimes(servfail)); faulty.Verdict == finding.Fail && healthy.Verdict != finding.Fail {
		t.Errorf("seed %d: resolver faults turned %s into %s", seed, healthy, faulty)
	}
}

func memoize(answer func(Question) Answer) func(Question) Answer {
	known := map[Question]Answer{}
	return func(question Question) Answer {
		if _, found := known[question]; !found {
			known[question] = answer(question)
		}
		return known[question]
	}
}

func randomAnswer(random *rand.Rand, recordType RecordType, text string) Answer {
	answer := Answer{Status: Answered}
	for range random.IntN(3) {
		switch recordType {
		case TypeA:
			answer.Addresses = append(answer.Addresses, at(pick(random, ours, foreign, proxy, "10.0.0.5")).Addresses...)
		case TypeAAAA:
			answer.Addresses = append(answer.Addresses, at(pick(random, ours6, foreign6, "::1")).Addresses...)
		case TypeCAA:
			answer.CAA = append(answer.CAA, CAA{
				Flags: pick[uint8](random, 0, 0, 1, 128),
				Tag:   pick(random, "issue", "issue", "issuewild", text),
				Value: pick(random, "letsencrypt.org", "letsencrypt.org; accounturi=x", "letsencrypt.org;"+text, text),
			})
		}
	}
	answer = pick(random, answer, answer, answer, answer, answer, nxdomain, servfail, bogus, Answer{Status: Looped})
	if answer.Status != Failed && answer.Status != Bogus {
		answer.Aliases = pick(random, nil, nil, []string{text}, []string{"edge.example.net"}, slices.Repeat([]string{text}, 30))
	}
	return answer
}

func reversed(answer Answer) Answer {
	answer.Addresses, answer.CAA = slices.Clone(answer.Addresses), slices.Clone(answer.CAA)
	slices.Reverse(answer.Addresses)
	slices.Reverse(answer.CAA)
	return answer
}

func pick[T any](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }
