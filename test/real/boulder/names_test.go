package boulder

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/letsencrypt/boulder/iana"
	"github.com/letsencrypt/boulder/policy"
)

// Every suffix on Boulder's list gets a plain name below it, since that list and certfence's are of different ages.
func TestNames(t *testing.T) {
	t.Parallel()
	var names []string
	for _, suffix := range suffixes() {
		names = append(names, "shop."+suffix)
	}
	random := newRandom()
	for range 1500 {
		name := pick(random, "com", "com", pick(random, suffixes()...), pick(random, suffixes()...), pick(random, "local", "corp", "github.io", "com."))
		for range pick(random, 0, 1, 1, 2, 2, 3, 8, 9, 10) {
			odd := pick(random, "1", "a-b", "a--b", "ab--c", "-a", "a-", "a_b", "", "*", "xn--bcher-kva", "xn--0", "xn--e-xbb", "bücher",
				strings.Repeat("a", 63), strings.Repeat("a", 64))
			name = pick(random, "www", "shop", "a", odd) + "." + name
		}
		names = append(names, pick(random, "", "", "*.")+name)
	}
	samples := make([]sample, len(names))
	for i, name := range names {
		samples[i] = sample{name: name, method: dns01, accepted: policy.ValidDomain(name) == nil}
	}
	compare(t, zone{}.serve(t), samples)
}

// Each address is a special-purpose one with a bit flipped, so that many fall just outside their range.
func TestAddresses(t *testing.T) {
	t.Parallel()
	special := strings.Fields(`0.0.0.1 10.0.0.1 100.64.0.1 127.0.0.1 169.254.0.1 172.16.0.1 192.0.0.9 192.31.196.1 192.52.193.1
		192.88.99.1 192.168.0.1 192.175.48.1 198.18.0.1 224.0.0.1 240.0.0.1 64:ff9b::1 64:ff9b:1::1 100::1 2001::1 2001:20::1
		2002::1 2620:4f:8000::1 5f00::1 fc00::1 fe80::1 ff02::1`)
	random, records := newRandom(), zone{}
	samples := make([]sample, 1000)
	for i := range samples {
		octets := netip.MustParseAddr(pick(random, special...)).AsSlice()
		bit := random.IntN(8 * min(len(octets), 8))
		octets[bit/8] ^= 0x80 >> (bit % 8)
		addr, _ := netip.AddrFromSlice(octets)
		name, recordType := fmt.Sprintf("a%d.example.com", i), "A"
		if addr.Is6() {
			recordType = "AAAA"
		}
		record := fmt.Sprintf("%s. %s %s", name, recordType, addr)
		records.add(t, record)
		// Boulder would try a multicast address, but TCP cannot connect to one.
		accepted := iana.IsReservedAddr(addr) == nil && !addr.IsMulticast()
		samples[i] = sample{name: name, method: http01, records: []string{record}, accepted: accepted}
	}
	compare(t, records.serve(t), samples)
}
