package preflight

import (
	"testing"

	"github.com/certfence/certfence/policy/finding"
)

func TestSeveralResolvers(t *testing.T) {
	good, bad := answers{app + " A": at(ours)}, answers{app + " A": at(foreign)}
	forbidding := answers{app + " A": at(ours), app + " CAA": caa(issue(";"))}
	run(t, map[string]scenario{
		"split horizon": {
			dns: bad, dns2: good, want: finding.ResolversDisagree,
			message: "the resolvers disagree about app.example.com: " +
				"by resolver two, app.example.com resolves to 192.0.2.10, which is at the edge; " +
				"but by resolver one, app.example.com resolves to 198.51.100.7, which is not on this platform; " +
				"replace its A record with this record: app.example.com A 192.0.2.10",
		},
		"different addresses of ours": {dns: good, dns2: answers{app + " A": at("192.0.2.11")}, want: finding.AtEdge},
		"different faults":            {dns: answers{app: nxdomain}, dns2: bad, want: finding.NoSuchName},
		"different CAA":               {dns: good, dns2: forbidding, want: finding.ResolversDisagree},
		"only one validates":          {dns: answers{app: bogus}, dns2: good, want: finding.ResolversDisagree},
		"a failure beside a Pass":     {dns: answers{app: servfail}, dns2: good, want: finding.AtEdge},
		"a failure beside a Fail":     {dns: answers{app: servfail}, dns2: bad, want: finding.PointsElsewhere},
		"both fail":                   {dns: answers{app: servfail}, dns2: answers{app: servfail}, want: finding.LookupFailed},
		"a Fail waits for the other":  {dns: bad, dns2: answers{app: pending}, want: finding.Pending},
		"a CAA failure does not silence its resolver": {
			dns: answers{app + " A": at(ours), app + " CAA": servfail}, dns2: bad, want: finding.ResolversDisagree,
		},
		"a resolver that failed halfway saw another address": {
			edge: &byHostname, dns: answers{app + " A": at(ours), "edge.example.net": servfail}, dns2: answers{app: nxdomain}, want: finding.LookupFailed,
		},
		"a resolver that failed halfway saw the same address": {
			dns: answers{app + " A": at(foreign), app + " AAAA": servfail}, dns2: bad, want: finding.PointsElsewhere,
		},
	})
}
