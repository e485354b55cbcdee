package preflight

import (
	"net/netip"
	"slices"
	"strings"
)

// A cdn is a well-known one, which may pass challenges on to the edge. A match only
// lowers a Fail to a Warn, so an incomplete or outdated row blocks nothing new.
type cdn struct {
	name string
	// ranges are the larger ones that it publishes, and domains those that its customers alias.
	ranges  []netip.Prefix
	domains []string
}

var cdns = []cdn{
	{"Cloudflare", prefixes(
		"104.16.0.0/13", "104.24.0.0/14", "162.158.0.0/15", "172.64.0.0/13", "188.114.96.0/20", "198.41.128.0/17",
		"103.21.244.0/22", "103.22.200.0/22", "103.31.4.0/22", "108.162.192.0/18", "131.0.72.0/22", "141.101.64.0/18",
		"173.245.48.0/20", "190.93.240.0/20", "197.234.240.0/22",
		"2400:cb00::/32", "2405:8100::/32", "2405:b500::/32", "2606:4700::/32", "2803:f800::/32", "2a06:98c0::/29",
		"2c0f:f248::/32",
	), []string{"cdn.cloudflare.net"}},
	{"Fastly", prefixes(
		"146.75.0.0/17", "151.101.0.0/16", "199.232.0.0/16", "2a04:4e40::/32", "2a04:4e42::/32",
	), []string{"fastly.net"}},
	{"CloudFront", prefixes(
		"13.32.0.0/15", "13.224.0.0/14", "52.84.0.0/15", "54.182.0.0/16", "2600:9000::/28",
	), []string{"cloudfront.net"}},
	{"Akamai", nil, []string{"akamaiedge.net", "akamai.net"}},
	{"Azure Front Door", nil, []string{"azurefd.net", "azureedge.net"}},
}

// cdnAt names the CDN that one of a destination's addresses belongs to, or returns "".
func cdnAt(d destination, addr netip.Addr) string {
	for _, c := range cdns {
		aliased := slices.ContainsFunc(d.aliases, func(alias string) bool { return isBelow(alias, c.domains) })
		if aliased || inRanges(addr, c.ranges) {
			return c.name
		}
	}
	return ""
}

func isBelow(name string, domains []string) bool {
	return slices.ContainsFunc(domains, func(domain string) bool { return strings.HasSuffix(name, "."+domain) })
}
