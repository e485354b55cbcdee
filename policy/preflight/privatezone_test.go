package preflight_test

import (
	"testing"
)

func TestPrivateZone(t *testing.T) {
	const wiki = "dnsNames: [wiki.corp.internal]"
	const zone = "corp.internal. SOA ns.invalid. admin.invalid. 1 60 60 60 60\n"
	runOrders(t, map[string]order{
		"that our resolvers lack": {spec: wiki, acme: atOwnCA, want: "Unknown/PrivateView"},
		"that they have":          {spec: wiki, acme: atOwnCA, zone: zone, want: passes},
		"that one of them has":    {spec: wiki, acme: atOwnCA, zone2: zone, want: passes},
		"a name that they know":   {spec: wiki, acme: atOwnCA, zone: "wiki.corp.internal. A 10.0.0.5", want: passes},
		"at a declared CA":        {spec: wiki, acme: atOwnCA, authority: "public: false", want: passes},
		"under a public suffix":   {spec: "dnsNames: [wiki.example.org]", acme: atOwnCA, want: passes},
	})
}
