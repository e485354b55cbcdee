package preflight_test

import (
	"testing"
)

func TestChallengeLoop(t *testing.T) {
	const loop = explicitAlias + "shop.acme.example.net. CNAME _acme-challenge.shop.example.com."
	runOrders(t, map[string]order{
		"with any solver": {
			dns01: byWebhook, zone: loop, want: "Fail/CNAMELoop",
			message: "the aliases of _acme-challenge.shop.example.com form a loop (_acme-challenge.shop.example.com, " +
				"then shop.acme.example.net, then _acme-challenge.shop.example.com), so the CA cannot read its TXT record; " +
				"correct one of these CNAME records",
		},
		"before an ignored alias": {zone: loop, want: "Fail/CNAMELoop"},
		"behind a SERVFAIL":       {dns01: following, zone: loop, faults: "* SOA SERVFAIL\n* TXT SERVFAIL", want: "Fail/CNAMELoop"},
		"a wildcard's may give way": {
			zone: "shop.example.com. TXT x\n*.shop.example.com. CNAME a.shop.example.com.", want: "Unknown/LookupFailed",
		},
		"at the name itself": {zone: "shop.example.com. CNAME shop.example.com.", want: "Fail/CNAMELoop"},
		"the same, with no CAA check": {
			acme: atOwnCA, zone: "shop.example.com. CNAME shop.example.com.", want: "Unknown/LookupFailed",
		},
	})
}
