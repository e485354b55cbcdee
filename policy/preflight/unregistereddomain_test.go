package preflight_test

import (
	"testing"
)

func TestUnregisteredDomain(t *testing.T) {
	const typo, fails = "dnsNames: [shop.exmaple.com]", "Fail/NoSuchName"
	runOrders(t, map[string]order{
		"at a cloud provider": {
			spec: typo, want: fails,
			message: "the domain exmaple.com does not exist in DNS, so the CA cannot read a TXT record at " +
				"_acme-challenge.shop.exmaple.com; correct the name, or register the domain and give it name servers",
		},
		"the alias's target":                   {dns01: following, zone: "_acme-challenge.shop.example.com. CNAME shop.exmaple.net.", want: fails},
		"below a listed suffix that is a zone": {spec: "dnsNames: [www.shop.ck]", zone: "shop.ck. SOA ns.invalid. admin.invalid. 1 60 60 60 60", want: "Warn/NoSuchName"},
		"a wildcard's target":                  {zone: "*.example.com. CNAME lb.exmaple.net.", want: passes},
		"through a webhook":                    {spec: typo, dns01: byWebhook, want: passes},
		"on our own server":                    {spec: typo, dns01: "rfc2136: {}", want: passes},
		"at a private CA":                      {spec: typo, acme: atOwnCA, authority: "public: false", want: passes},
		"a zone below a server that denies its parent": {
			spec: typo, zone: "shop.exmaple.com. SOA ns.invalid. admin.invalid. 1 60 60 60 60", want: passes,
		},
		"when the lookup fails": {spec: typo, faults: "exmaple.com SOA SERVFAIL", want: "Unknown/LookupFailed"},
	})
}
