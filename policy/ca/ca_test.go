package ca

import (
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/certfence/certfence/policy"
)

const (
	production = "https://acme-v02.api.letsencrypt.org/directory"
	private    = "https://ca.example.net/directory"
)

func TestFind(t *testing.T) {
	type summary struct {
		BuiltIn, Declared, Public, Boulder bool
		Identities                         []string
	}
	own := []string{"letsencrypt.org"}
	for title, row := range map[string]struct {
		directory string
		entry     policy.Authority
		want      summary
	}{
		"built in":          {directory: "https://ACME-v02.api.letsencrypt.org:443/x", want: summary{true, false, true, true, own}},
		"HARICA's new host": {directory: "https://acme-v02.harica.gr/acme/x", want: summary{BuiltIn: true, Public: true}},
		"a look-alike":      {directory: "https://acme.zerossl.com.example.net/"},
		"no URL":            {directory: "::"},
		"declared": {
			private, policy.Authority{Directory: private + "/", Public: true, CAAIdentities: []string{"CA.example.net."}},
			summary{Declared: true, Public: true, Identities: []string{"ca.example.net"}},
		},
		"declared as Boulder": {private, policy.Authority{Directory: private, Boulder: true}, summary{Declared: true, Boulder: true}},
		"replaced":            {production, policy.Authority{Directory: production}, summary{BuiltIn: true, Declared: true}},
		"given other limits": {
			production, policy.Authority{Directory: production, Limits: policy.Limits{NamesPerOrder: 200}},
			summary{true, true, true, true, own},
		},
	} {
		found := Find(row.directory, []policy.Authority{row.entry})
		got := summary{found.BuiltIn, found.Declared, found.Public, found.Boulder, found.Identities}
		if diff := cmp.Diff(row.want, got); diff != "" {
			t.Errorf("%s: %s", title, diff)
		}
	}
}

func TestLifetimesFollowTheCalendar(t *testing.T) {
	for now, want := range map[time.Time][]time.Duration{
		date(2027, time.February, 9):  {90 * day, 64 * day, 45 * day},
		date(2027, time.February, 10): {64 * day, 45 * day},
		date(2030, time.January, 1):   {45 * day},
	} {
		var got []time.Duration
		for _, lifetime := range Find(production, nil).Profile("").LifetimesFrom(now) {
			got = append(got, lifetime.Duration)
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s: got %v, want %v", now, got, want)
		}
	}
}

func TestThePolicyOverridesEachNumber(t *testing.T) {
	limits := policy.Limits{NamesPerOrder: 30, CertificatesPerSet: 7, Lifetime: "240h"}
	found := Find(production, []policy.Authority{{Directory: production, Limits: limits}})
	want := Profile{Known: true, Names: 30, IPAddresses: true, Lifetimes: []Lifetime{{Duration: 10 * day}}}
	if diff := cmp.Diff(want, found.Profile("shortlived")); diff != "" || found.SetLimit.Interval() != day {
		t.Errorf("one renewal every %s; %s", found.SetLimit.Interval(), diff)
	}
}

func TestItsOwnEdgeKeepsTheSharedProxies(t *testing.T) {
	config := policy.Preflight{
		Edge:        policy.Edge{Hostnames: []string{"edge.example.net"}, Proxies: policy.Ranges{"203.0.113.0/24"}},
		Authorities: []policy.Authority{{Directory: private, Edge: policy.Edge{Addresses: policy.Ranges{"10.0.0.5"}}}},
	}
	want := policy.Edge{Addresses: policy.Ranges{"10.0.0.5"}, Proxies: config.Edge.Proxies}
	if diff := cmp.Diff(want, Find(private, config.Authorities).Edge(config)); diff != "" {
		t.Error(diff)
	}
}
