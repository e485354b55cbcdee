package preflight_test

import (
	"fmt"
	"testing"
)

const (
	explicitAlias = "_acme-challenge.shop.example.com. CNAME shop.acme.example.net.\n"
	wildcardAlias = "*.example.com. CNAME lb.example.net.\nlb.example.net. A 192.0.2.10\n"

	following = "cnameStrategy: Follow, route53: {}"
	byWebhook = "webhook: {}"
)

func TestDNS01SetUpsThatOnlyLookBroken(t *testing.T) {
	runOrders(t, map[string]order{
		"the name does not exist": {
			want:    passes,
			message: "shop.example.com is validated by DNS-01, which needs no address, and no CAA record forbids the CA",
		},
		"an old TXT record": {zone: "_acme-challenge.shop.example.com. TXT old", want: passes},
		"many aliases of one target": {
			spec: "dnsNames: [shop.example.com, www.example.com]", dns01: following,
			zone: explicitAlias + "_acme-challenge.www.example.com. CNAME shop.acme.example.net.", want: passes,
		},
		"a badly signed absence": {
			faults: "_acme-challenge.shop.example.com * BOGUS", want: "Unknown/LookupFailed",
		},
	})
}

func TestDNS01AsksLittleOfAnEndlessChain(t *testing.T) {
	zone := "_acme-challenge.shop.example.com. CNAME 0.example.net.\n"
	for i := range 100 {
		zone += fmt.Sprintf("%d.example.net. CNAME %d.example.net.\n", i, i+1)
	}
	got, queries := order{dns01: following, zone: zone}.evaluate(t)
	const want = "LookupFailed: the aliases of _acme-challenge.shop.example.com are too many or too odd to follow " +
		"(0.example.net, then 1.example.net, then 2.example.net, then 5 more, then 8.example.net), which proves nothing"
	if got.String() != want || queries > 20 {
		t.Errorf("after %d queries, got %s", queries, got.Finding)
	}
}
