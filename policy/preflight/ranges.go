package preflight

import (
	"net/netip"
	"slices"
)

// reservedRanges are IANA's special-purpose and multicast ranges. Those for
// documentation are left out, so that examples and tests can stand for real hosts.
var reservedRanges = prefixes(
	"0.0.0.0/8",       // this network
	"10.0.0.0/8",      // private
	"100.64.0.0/10",   // carrier-grade NAT
	"127.0.0.0/8",     // loopback
	"169.254.0.0/16",  // link-local
	"172.16.0.0/12",   // private
	"192.0.0.0/24",    // protocol assignments
	"192.31.196.0/24", // AS112
	"192.52.193.0/24", // multicast tunnelling
	"192.88.99.0/24",  // 6to4 relays
	"192.168.0.0/16",  // private
	"192.175.48.0/24", // AS112
	"198.18.0.0/15",   // benchmarking
	"224.0.0.0/3",     // multicast, future use and broadcast

	"::/127",            // unspecified and loopback
	"::ffff:0:0/96",     // IPv4-mapped
	"64:ff9b::/96",      // NAT64
	"64:ff9b:1::/48",    // local NAT64
	"100::/63",          // discard and dummy
	"2001::/23",         // protocol assignments
	"2002::/16",         // 6to4
	"2620:4f:8000::/48", // AS112
	"5f00::/16",         // segment routing
	"fc00::/7",          // unique local
	"fe80::/10",         // link-local
	"ff00::/8",          // multicast
)

func prefixes(texts ...string) []netip.Prefix {
	parsed := make([]netip.Prefix, len(texts))
	for i, text := range texts {
		parsed[i] = netip.MustParsePrefix(text)
	}
	return parsed
}

func inRanges(addr netip.Addr, ranges []netip.Prefix) bool {
	return slices.ContainsFunc(ranges, func(prefix netip.Prefix) bool { return prefix.Contains(addr) })
}

// dials reports whether the CA would try an address. A public one discards reserved addresses.
func (c *Check) dials(addr netip.Addr) bool {
	return !c.authority.Public || !inRanges(addr, reservedRanges)
}
