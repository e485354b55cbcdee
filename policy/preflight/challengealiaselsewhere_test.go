package preflight_test

import (
	"testing"
)

func TestChallengeAliasElsewhere(t *testing.T) {
	runOrders(t, map[string]order{
		"to a load balancer": {
			dns01: following, zone: wildcardAlias, want: "Warn/ChallengeAliasElsewhere",
			message: "a wildcard record makes _acme-challenge.shop.example.com an alias of lb.example.net, " +
				`and the solver of ClusterIssuer "acme" has cnameStrategy: Follow, so it tries to write there; ` +
				"use a solver without Follow for this name, or give _acme-challenge.shop.example.com an alias of its own",
		},
		"to the apex":            {dns01: following, zone: "*.example.com. CNAME example.com.", want: passes},
		"acme-dns never follows": {dns01: "cnameStrategy: Follow, acmeDNS: {}", zone: wildcardAlias, want: passes},
		"an alias of its own beside the wildcard": {
			dns01: following, zone: explicitAlias + "*.shop.example.com. CNAME lb.example.org.", want: passes,
		},
	})
}
