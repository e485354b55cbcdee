package preflight

import (
	"testing"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
)

func TestRemedies(t *testing.T) {
	const edge, apex = "edge.example.net", "example.co.uk"
	both := &policy.Edge{Addresses: policy.Ranges{"192.0.2.8/29"}, Hostnames: []string{edge}}
	rangeOnly := &policy.Edge{Addresses: policy.Ranges{"192.0.2.8/29"}}
	behind := func(addresses ...string) Name { return Name{Value: app, Method: HTTP01, GatewayAddresses: addresses} }
	run(t, map[string]scenario{
		"an alias of the hostname": {
			edge: both, dns: answers{app + " A": at(foreign), edge + " A": at(ours)},
			want: finding.PointsElsewhere, remedy: "app.example.com CNAME edge.example.net",
			message: "app.example.com resolves to 198.51.100.7, which is not on this platform; " +
				"replace its A record with this record: app.example.com CNAME edge.example.net",
		},
		"the hostname's address at a registered domain": {
			name: Name{Value: apex, Method: HTTP01}, edge: both, dns: answers{edge + " A": at(ours), edge + " AAAA": at(ours6)},
			want: finding.NoAddress, remedy: "example.co.uk A 192.0.2.10",
			message: "example.co.uk has no A or AAAA record, so the CA cannot reach it; add this record: example.co.uk A 192.0.2.10",
		},
		"the same at a delegated zone": {
			edge: both, dns: answers{app + " SOA": {Status: Answered, SOA: true}, edge + " A": at(ours)},
			want: finding.NoAddress, remedy: "app.example.com A 192.0.2.10",
		},
		"an alias of an apex is none": {
			edge: both, dns: answers{app: via(Answer{Status: Answered, SOA: true}, "example.org"), edge + " A": at(ours)},
			want: finding.NoAddress, remedy: "app.example.com CNAME edge.example.net",
		},
		"only IPv6": {
			edge: &policy.Edge{Addresses: policy.Ranges{"10.0.0.5", ours6}}, dns: answers{app: nxdomain},
			want: finding.NoSuchName, remedy: "app.example.com AAAA 2001:db8:e::10",
		},
		"the hostname that works": {
			edge: &policy.Edge{Hostnames: []string{"old.example.net", edge}},
			dns:  answers{app: nxdomain, "old.example.net": nxdomain, edge + " A": at(ours)},
			want: finding.NoSuchName, remedy: "app.example.com CNAME edge.example.net",
		},
		"no hostname that is private": {
			edge: both, dns: answers{app: nxdomain, edge + " A": at("10.0.0.5")}, want: finding.NoSuchName, remedy: "none",
		},
		"no alias that would loop": {
			edge: both, dns: answers{app: nxdomain, edge: via(nxdomain, app)}, want: finding.NoSuchName, remedy: "none",
		},
		"never a range": {
			edge: rangeOnly, dns: answers{app: nxdomain}, want: finding.NoSuchName, remedy: "none",
			message: "app.example.com does not exist in DNS, so the CA cannot reach it; " +
				"ask the platform's operator where app.example.com should point",
		},
		"the Gateway's address, if it is in the range": {
			name: behind(foreign, ours), edge: rangeOnly, dns: answers{app: nxdomain},
			want: finding.NoSuchName, remedy: "app.example.com A 192.0.2.10",
		},
		"not the Gateway's address alone": {
			name: behind(ours, edge), edge: &policy.Edge{}, dns: answers{app: nxdomain}, want: finding.NoSuchName, remedy: "none",
		},
		"no record fixes signatures": {dns: answers{app: bogus}, want: finding.DNSSECBogus, remedy: "none"},
		"the Fail stands while the remedy is looked up": {
			edge: both, dns: answers{app: nxdomain, edge: pending}, want: finding.NoSuchName, unfinished: true,
		},
		"a wildcard's CAA record": {
			name: Name{Value: "*." + app, Method: DNS01}, dns: answers{"example.com CAA": caa(CAA{Tag: "issuewild", Value: ";"})},
			want: finding.CAAForbids, remedy: `example.com CAA 0 issuewild "letsencrypt.org"`,
		},
		"no record at a name that cannot be typed": {
			name: Name{Value: app, Method: DNS01}, dns: answers{app + " CAA": via(caa(issue(";")), "<b>.example.org")},
			want: finding.CAAForbids, remedy: "none",
		},
	})
}
