package preflight_test

import (
	"testing"
)

func TestChallengeAliasIgnored(t *testing.T) {
	const fails, warns = "Fail/ChallengeAliasIgnored", "Warn/ChallengeAliasIgnored"
	const azure = "azureDNS: {hostedZoneName: example.net}"
	orders := map[string]order{
		"by default": {
			zone: explicitAlias, want: fails,
			message: "_acme-challenge.shop.example.com is an alias of shop.acme.example.net, where the CA reads the TXT record, " +
				`but the solver of ClusterIssuer "acme" writes at the alias itself; ` +
				"set cnameStrategy: Follow on a solver that can write the target's zone, or remove the CNAME record",
		},
		"for a wildcard name":                 {spec: `dnsNames: ["*.shop.example.com"]`, zone: explicitAlias, want: fails},
		"beside a wildcard address":           {zone: explicitAlias + "*.shop.example.com. A 192.0.2.10", want: fails},
		"though the target is down":           {zone: explicitAlias, faults: "*.example.net * SERVFAIL", want: fails},
		"a wildcard's alias":                  {zone: wildcardAlias, want: passes},
		"perhaps a wildcard's":                {zone: explicitAlias + "*.shop.example.com. CNAME lb.example.net.", want: passes},
		"below a wildcard for another target": {zone: explicitAlias + wildcardAlias, want: fails},
		// A resolver shows this while the TXT record exists and the wildcard's alias is still cached.
		"a wildcard's, in mid-challenge": {zone: wildcardAlias + "_acme-challenge.shop.example.com. CNAME lb.example.net.", want: passes},
		"a DNAME's":                      {zone: "shop.example.com. DNAME shop.example.net.", want: passes},
		"when the probe fails":           {zone: explicitAlias, faults: "_certfence-probe.shop.example.com * SERVFAIL", want: "Unknown/LookupFailed"},
		"at only one resolver":           {zone: explicitAlias, zone2: "\n", want: "Warn/ResolversDisagree"},
		"to the name Azure's writes": {
			dns01: azure, zone: "_acme-challenge.shop.example.com. CNAME _acme-challenge.shop.example.com.example.net.\n" +
				"example.net. NS ns1-01.azure-dns.com.", want: passes,
		},
	}
	for solver, want := range map[string]string{
		"cnameStrategy: None, route53: {}": fails, "cloudDNS: {}": fails, "digitalocean: {}": fails, "akamai: {}": fails,
		"cloudflare: {}": warns, "rfc2136: {}": warns, azure: warns,
		following: passes, byWebhook: passes, "acmeDNS: {}": passes,
	} {
		orders[solver] = order{dns01: solver, zone: explicitAlias, want: want}
	}
	runOrders(t, orders)
}
