package preflight_test

import (
	"testing"
)

// delegated makes shop.example.com a zone with these name servers.
func delegated(servers ...string) string {
	zone := "shop.example.com. SOA ns.invalid. admin.invalid. 1 60 60 60 60\n"
	for _, server := range servers {
		zone += "shop.example.com. NS " + server + ".\n"
	}
	return zone
}

func TestOtherDNSProvider(t *testing.T) {
	const warns, atCloudflare = "Warn/OtherDNSProvider", "ada.ns.cloudflare.com"
	orders := map[string]order{
		"all another's": {
			zone: delegated("bob.ns.cloudflare.com", atCloudflare), want: warns,
			message: "the zone shop.example.com is served by Cloudflare (ada.ns.cloudflare.com), " +
				`but the solver of ClusterIssuer "acme" writes to Route 53; unless those servers are its secondaries, ` +
				"use a solver for the zone's provider, or delegate _acme-challenge.shop.example.com to a zone that the solver can write",
		},
		"one is the solver's":     {zone: delegated(atCloudflare, "ns-9.awsdns-09.net"), want: passes},
		"one has a vanity name":   {zone: delegated(atCloudflare, "ns1.example.com"), want: passes},
		"a look-alike":            {zone: delegated("ada.ns.cloudflare.com.example.org"), want: passes},
		"a hidden primary":        {dns01: "rfc2136: {}", zone: delegated(atCloudflare), want: passes},
		"an alias to our zone":    {dns01: following, zone: delegated(atCloudflare) + explicitAlias, want: passes},
		"an alias to another's":   {dns01: "cnameStrategy: Follow, cloudflare: {}", zone: delegated(atCloudflare) + explicitAlias, want: warns},
		"a wildcard's alias only": {zone: delegated(atCloudflare) + "*.shop.example.com. CNAME example.net.", want: warns},
		"a delegation to our zone": {
			zone: delegated(atCloudflare) + "_acme-challenge.shop.example.com. SOA ns.invalid. admin.invalid. 1 60 60 60 60\n" +
				"_acme-challenge.shop.example.com. NS ns-9.awsdns-09.net.", want: passes,
		},
	}
	for server, solver := range map[string]string{
		"blue.foundationdns.net": "cloudflare", "ns-cloud-a1.googledomains.com": "cloudDNS", "ns4-01.azure-dns.info": "azureDNS",
		"ns2.digitalocean.com": "digitalocean", "a1-64.akam.net": "akamai",
	} {
		orders[server+" is not Route 53's"] = order{zone: delegated(server), want: warns}
		orders[server+" is "+solver] = order{dns01: solver + ": {}", zone: delegated(server), want: passes}
	}
	runOrders(t, orders)
}
