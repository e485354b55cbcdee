package preflight

import (
	"strings"
	"testing"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
)

func TestNameRules(t *testing.T) {
	const character = "has a character other than a-z, 0-9 and the hyphen (write international names in punycode)"
	label := strings.Repeat("a", maxLabelLength)
	for name, want := range map[string]string{
		"example.com":                        "",
		"*.example.co.uk":                    "",
		"github.io":                          "",
		"*.github.io":                        "",
		"x.compute.amazonaws.com":            "",
		"dualstack.us-east-1.amazonaws.com":  "",
		"example.co.za":                      "",
		"www.ck":                             "",
		"example.co.ck":                      "",
		"xn--bcher-kva.xn--p1ai":             "",
		"a--b.1.example.com":                 "",
		"*.a.b.c.d.e.f.g.h.example.com":      "",
		label + ".com":                       "",
		label + "a.com":                      "has a label longer than 63 bytes",
		strings.Repeat(label+".", 4) + "com": "is longer than 253 bytes",
		"example.com.":                       "ends in a dot",
		"a..example.com":                     "has an empty label",
		"a_b.example.com":                    character,
		"bücher.example.com":                 character,
		"-a.example.com":                     "has a label that starts or ends with a hyphen",
		"ab--c.example.com":                  "has a reserved label, with hyphens as its third and fourth characters",
		"xn--0.example.com":                  "has a label that is not the punycode of normalized Unicode",
		"xn--e-xbb.example.com":              "has a label that is not the punycode of normalized Unicode",
		"a*.example.com":                     "has a * that is not the whole of its first label",
		"*.*.example.com":                    "has a * that is not the whole of its first label",
		"shop.kh":                            "",
		"shop.web":                           "",
		"*.com":                              "is a wildcard for a whole top-level domain",
		"com":                                "has only one label",
		"localhost":                          "does not end in a public suffix such as .com",
		"web.shop.svc.cluster.local":         "does not end in a public suffix such as .com",
	} {
		check := NewCheck(Order{Directory: publicCA, Names: []Name{{Value: name, Method: DNS01}}}, policy.Preflight{})
		if got := flawIn(check.subjects[0]); got != want {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestFindingsThatNeedNoDNS(t *testing.T) {
	noSolver := finding.NoSolver.Because("no solver serves it")
	run(t, map[string]scenario{
		"no solver": {name: Name{Value: app, Unsolvable: noSolver}, want: finding.NoSolver, message: noSolver.Message},
		"invalid comes before unsolvable": {
			name: Name{Value: "web.local", Unsolvable: noSolver}, want: finding.InvalidName,
			message: "web.local does not end in a public suffix such as .com, so a public CA refuses it; " +
				"correct or remove the name, or use a private issuer for it",
		},
		"ten labels": {name: Name{Value: "*.a.b.c.d.e.f.g.h.example.com", Method: DNS01}, want: finding.NotForbidden},
		"eleven labels": {
			name: Name{Value: "a.b.c.d.e.f.g.h.i.example.com", Method: DNS01}, want: finding.InvalidName,
			message: "a.b.c.d.e.f.g.h.i.example.com has more than 10 labels, so the CA refuses it; correct or remove the name",
		},
		"a wildcard by HTTP-01":     {name: Name{Value: "*." + app, Method: HTTP01}, want: finding.WildcardNeedsDNS01},
		"a private CA has no rules": {name: Name{Value: "a_b", Method: HTTP01}, directory: privateCA, dns: answers{"a_b A": at(ours)}, want: finding.AtEdge},
		"what cannot be asked is unknown": {
			name: Name{Value: "<b>\n.example.com", Method: HTTP01}, directory: privateCA, want: finding.LookupFailed,
			message: `"\x3cb\x3e\n.example.com" cannot be looked up in DNS as it is written; check its spelling`,
		},
	})
}

func TestRedundantNames(t *testing.T) {
	for _, row := range []struct {
		directory, name string
		want            finding.Reason
	}{
		{publicCA, "www.example.com", finding.RedundantName},
		{publicCA, "example.com", finding.NotForbidden},
		{publicCA, "a.www.example.com", finding.NotForbidden},
		{publicCA, "*.www.example.com", finding.NotForbidden},
		{lenientCA, "www.example.com", finding.NotForbidden},
		{privateCA, "www.example.com", finding.NotForbidden},
	} {
		order := Order{Directory: row.directory, Names: []Name{{Value: row.name, Method: DNS01}, {Value: "*.example.com", Method: DNS01}}}
		if got, _ := NewCheck(order, policy.Preflight{}).Evaluate(0, []View{answers{}.view("")}); got.Reason != row.want {
			t.Errorf("%s at %s: got %s, want %s", row.name, row.directory, got, row.want)
		}
	}
}

func TestTheSuffixListAloneFailsNothing(t *testing.T) {
	const unlisted = "shop.newdomain"
	http := func(name string) Name { return Name{Value: name, Method: HTTP01} }
	with := func(soa Answer) answers { return answers{unlisted + " A": at(ours), "newdomain SOA": soa} }
	delegated := Answer{Status: Answered, SOA: true}
	run(t, map[string]scenario{
		"a new top-level domain": {name: http(unlisted), dns: with(delegated), want: finding.AtEdge},
		"one that DNS denies": {
			name: http(unlisted), dns: with(nxdomain), want: finding.InvalidName, verdict: finding.Fail,
			message: "shop.newdomain does not end in a public suffix such as .com, so a public CA refuses it; " +
				"correct or remove the name, or use a private issuer for it",
		},
		"one that is no zone":      {name: http(unlisted), dns: with(at()), want: finding.InvalidName},
		"its lookup fails":         {name: http(unlisted), dns: with(servfail), want: finding.LookupFailed},
		"its lookup is unanswered": {name: http(unlisted), dns: with(pending), want: finding.Pending},
		"one resolver has it":      {name: http(unlisted), dns: with(nxdomain), dns2: with(delegated), want: finding.ResolversDisagree},
		"a special-use zone":       {name: http("shop.internal"), dns: answers{"internal": delegated}, want: finding.InvalidName, verdict: finding.Fail},
		"a listed suffix":          {name: http("co.uk"), dns: answers{"co.uk A": at(ours)}, want: finding.InvalidName, verdict: finding.Warn},
		"a wildcard below one":     {name: Name{Value: "*.co.uk", Method: DNS01}, want: finding.InvalidName, verdict: finding.Warn},
	})
}
