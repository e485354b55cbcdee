package preflight

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
)

func TestCAAProperties(t *testing.T) {
	allow, forbid := finding.NotForbidden, finding.CAAForbids
	wild := func(value string) CAA { return CAA{Tag: "issuewild", Value: value} }
	scenarios := map[string]scenario{}
	for title, row := range map[string]struct {
		name, directory string
		records         []CAA
		want            finding.Reason
	}{
		"granted":                         {records: []CAA{issue("letsencrypt.org")}, want: allow},
		"one grant is enough":             {records: []CAA{issue(";"), {Tag: "ISSUE", Value: " letsencrypt.org\t; "}}, want: allow},
		"nobody":                          {records: []CAA{issue(";")}, want: forbid},
		"no applicable property":          {records: []CAA{{Tag: "iodef", Value: "mailto:a@example.com"}, wild(";")}, want: allow},
		"capitals":                        {records: []CAA{issue("LetsEncrypt.org")}, want: forbid},
		"final dot":                       {records: []CAA{issue("letsencrypt.org.")}, want: forbid},
		"unknown parameter":               {records: []CAA{issue("letsencrypt.org; AccountURI=x")}, want: allow},
		"semicolon after parameters":      {records: []CAA{issue("letsencrypt.org; a=b;")}, want: forbid},
		"hyphenated parameter":            {records: []CAA{issue("letsencrypt.org; a-b=c")}, want: allow},
		"our method":                      {records: []CAA{issue("letsencrypt.org; validationmethods=http-01,dns-01")}, want: allow},
		"another method":                  {records: []CAA{issue("letsencrypt.org; validationmethods=http-01")}, want: forbid},
		"a space among methods":           {records: []CAA{issue("letsencrypt.org; validationmethods=dns-01, http-01")}, want: forbid},
		"our account":                     {records: []CAA{issue("letsencrypt.org; accounturi = " + account)}, want: allow},
		"another account":                 {records: []CAA{issue("letsencrypt.org; accounturi=" + account + "0")}, want: forbid},
		"our account under ACMEv1":        {records: []CAA{issue("letsencrypt.org; accounturi=https://acme-v01.api.letsencrypt.org/acme/reg/1")}, want: allow},
		"another under ACMEv1":            {records: []CAA{issue("letsencrypt.org; accounturi=https://acme-v01.api.letsencrypt.org/acme/reg/11")}, want: forbid},
		"staging's under ACMEv1":          {records: []CAA{issue("letsencrypt.org; accounturi=https://acme-staging.api.letsencrypt.org/acme/reg/1")}, want: forbid},
		"a hyphen, by the standard":       {directory: lenientCA, records: []CAA{issue("pki.goog; cost-center=42")}, want: allow},
		"a final hyphen, by the standard": {directory: lenientCA, records: []CAA{issue("pki.goog; cost-=42")}, want: forbid},
		"a repeated account":              {records: []CAA{issue("letsencrypt.org; accounturi=" + account + "; accounturi=" + account)}, want: forbid},
		"critical and known":              {records: []CAA{{128, "issue", "letsencrypt.org"}, {128, "issuevmc", ";"}}, want: allow},
		"critical and unknown":            {records: []CAA{issue("letsencrypt.org"), {130, "future", ""}}, want: forbid},
		"the misplaced critical flag":     {records: []CAA{{1, "future", ""}}, want: forbid},
		"unknown and not critical":        {records: []CAA{{2, "future", ""}}, want: allow},
		"a wildcard falls to issue":       {name: "*." + app, records: []CAA{issue(";")}, want: forbid},
		"issuewild grants":                {name: "*." + app, records: []CAA{issue(";"), wild("letsencrypt.org")}, want: allow},
		"issuewild forbids":               {name: "*." + app, records: []CAA{issue("letsencrypt.org"), wild(";")}, want: forbid},
		"no Boulder rules for others":     {directory: lenientCA, records: []CAA{issue("PKI.goog."), {1, "future", ""}}, want: allow},
		"no CAA without its identities":   {directory: privateCA, records: []CAA{issue(";")}, want: allow},
	} {
		if row.name == "" {
			row.name = app
		}
		scenarios[title] = scenario{
			name: Name{Value: row.name, Method: DNS01}, directory: row.directory, dns: answers{app + " CAA": caa(row.records...)}, want: row.want,
		}
	}
	run(t, scenarios)
}

func TestBouldersRulesAreOptional(t *testing.T) {
	const deep = "a.b.c.d.e.f.g.h.i.example.com"
	for _, boulder := range []bool{false, true} {
		declared := []policy.Authority{{Directory: privateCA, Public: true, CAAIdentities: []string{"ca.example.net"}, Boulder: boulder}}
		expect := func(name string, record CAA, withBoulder, without finding.Reason) scenario {
			s := scenario{name: Name{Value: name, Method: DNS01}, directory: privateCA, authorities: declared, want: without}
			s.dns = answers{name + " CAA": caa(record)}
			if boulder {
				s.want = withBoulder
			}
			return s
		}
		allow, forbid := finding.NotForbidden, finding.CAAForbids
		run(t, map[string]scenario{
			"eleven labels":        expect(deep, issue("ca.example.net"), finding.InvalidName, allow),
			"capitals":             expect(app, issue("CA.example.net"), forbid, allow),
			"a hyphen":             expect(app, issue("ca.example.net; a-b=c"), allow, allow),
			"a baseline label":     expect(app, issue("ca.example.net; validationmethods=ca-tbr-7"), forbid, allow),
			"that of HTTP-01":      expect(app, issue("ca.example.net; validationmethods=ca-tbr-19"), forbid, forbid),
			"a method in capitals": expect(app, issue("ca.example.net; validationmethods=DNS-01"), forbid, allow),
			"flag 1":               expect(app, CAA{1, "future", ""}, forbid, allow),
			"ACMEv1":               expect(app, issue("ca.example.net; accounturi=https://old.example.net/acme/reg/1"), allow, forbid),
		})
	}
}

func TestAnotherAccountMayBeAParent(t *testing.T) {
	name := Name{Value: app, Method: DNS01}
	dns := answers{app + " CAA": caa(issue("letsencrypt.org; accounturi=x"), issue("pki.goog; accounturi=x"))}
	run(t, map[string]scenario{
		"not at Boulder": {name: name, dns: dns, want: finding.CAAForbids, verdict: finding.Fail},
		"elsewhere":      {name: name, dns: dns, directory: lenientCA, want: finding.CAAForbids, verdict: finding.Warn},
	})
}

func TestCAAClimb(t *testing.T) {
	name := Name{Value: app, Method: DNS01}
	nobody, granted := caa(issue(";")), caa(issue("letsencrypt.org"))
	run(t, map[string]scenario{
		"the parent decides": {
			name: name, dns: answers{app: nxdomain, "example.com": caa(issue("z.example.org"), issue("a.example.org"))}, want: finding.CAAForbids,
			message: `app.example.com is governed by the CAA records of example.com (0 issue "a.example.org" and 0 issue "z.example.org"), ` +
				`which do not allow letsencrypt.org; add this record: example.com CAA 0 issue "letsencrypt.org"`,
			remedy: `example.com CAA 0 issue "letsencrypt.org"`,
		},
		"the alias target decides": {
			name: name, dns: answers{app: via(caa(issue("letsencrypt.org; validationmethods=http-01")), "lb.example.org"), "example.com": granted},
			want: finding.CAAForbids,
			message: `app.example.com is governed by the CAA records of lb.example.org (the alias target of app.example.com) ` +
				`(0 issue "letsencrypt.org; validationmethods=http-01"), which do not allow validation by dns-01; ` +
				`add this record: lb.example.org CAA 0 issue "letsencrypt.org"`,
		},
		"a failure below the deciding set": {
			name: name, dns: answers{"example.com": servfail, "com": nobody}, want: finding.LookupFailed,
			message: "app.example.com depends on the CAA records of example.com: the CAA lookup of example.com failed at resolver one (SERVFAIL), " +
				"which proves nothing; if it lasts, check the resolver and the zone's name servers",
		},
		"an account that is not registered yet": {
			name: name, unregistered: true, dns: answers{app: caa(issue(";"), issue("letsencrypt.org; accounturi=x"))}, want: finding.CAAAccountUnknown,
		},
		"no account would do": {
			name: name, unregistered: true, dns: answers{app: caa(issue("letsencrypt.org; accounturi=x; validationmethods=x"))}, want: finding.CAAForbids,
		},
		"the top-level domain decides":      {name: name, dns: answers{"com": nobody}, want: finding.CAAForbids},
		"any set ends the climb":            {name: name, dns: answers{app: caa(CAA{Tag: "iodef"}), "example.com": nobody}, want: finding.NotForbidden},
		"the target's parents do not count": {name: name, dns: answers{app: via(at(), "lb.example.org"), "example.org": nobody}, want: finding.NotForbidden},
		"faults above the set are ignored":  {name: name, dns: answers{app: granted, "example.com": bogus, "com": pending}, want: finding.NotForbidden},
		"bad signatures on an empty set":    {name: name, dns: answers{"example.com": bogus}, want: finding.DNSSECBogus},
		"a loop":                            {name: name, dns: answers{app: via(Answer{Status: Looped}, app)}, want: finding.CNAMELoop},
		"a resolver that denies .com":       {name: name, dns: answers{"com": nxdomain}, want: finding.LookupFailed},
	})
}

func TestAddressesComeBeforeCAA(t *testing.T) {
	with := func(a, set Answer) answers { return answers{app + " A": a, app + " CAA": set} }
	nobody := caa(issue(";"))
	run(t, map[string]scenario{
		"both fail":                    {dns: with(at(foreign), nobody), want: finding.PointsElsewhere},
		"a Fail does not wait for CAA": {dns: with(at(foreign), pending), want: finding.PointsElsewhere},
		"a Pass waits":                 {dns: with(at(ours), pending), want: finding.Pending},
		"a Warn stands meanwhile":      {dns: with(at(proxy), pending), want: finding.BehindProxy, unfinished: true},
		"a CAA failure hides no Warn":  {dns: with(at(proxy), servfail), want: finding.BehindProxy},
		"a CAA failure spoils a Pass":  {dns: with(at(ours), servfail), want: finding.LookupFailed},
		"a Warn hides no CAA Fail":     {dns: with(at(proxy), nobody), want: finding.CAAForbids},
		"a failure hides no CAA Fail":  {dns: with(servfail, nobody), want: finding.CAAForbids},
		"a CAA Fail stands meanwhile":  {dns: with(pending, nobody), want: finding.CAAForbids, unfinished: true},
	})
}

func FuzzParseIssueValue(f *testing.F) {
	for _, seed := range []string{"", ";", "ca.example.net ;", "ca; a=b; a = c=d", "ca; a=b;", "ca; a-b=c", "\x00;\xff=\n"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		issuer, parameters, wellFormed := parseIssueValue(text)
		if strings.Contains(issuer, ";") || !strings.HasPrefix(strings.TrimLeft(text, blanks), issuer) {
			t.Fatalf("%q gave the issuer %q", text, issuer)
		}
		if !wellFormed && len(parameters) > 0 {
			t.Fatalf("%q is malformed, yet gave %v", text, parameters)
		}
		rebuilt := issuer
		for name, values := range parameters {
			for _, value := range values {
				rebuilt += " ;\t" + name + " = " + value
			}
		}
		issuerAgain, parametersAgain, ok := parseIssueValue(rebuilt)
		if !ok || issuerAgain != issuer || !cmp.Equal(parameters, parametersAgain) {
			t.Fatalf("%q and %q parse differently", text, rebuilt)
		}
	})
}
