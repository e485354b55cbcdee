package preflight

import (
	"net/netip"
	"slices"

	"github.com/certfence/certfence/policy/finding"
)

// A destination is where a name leads: its A and AAAA lookups taken together.
type destination struct {
	host      string
	aliases   []string
	addresses []netip.Addr // sorted
	families  []lookup     // none for an IP identifier
}

func (v View) destinationOf(host string) destination {
	d := destination{host: host, families: []lookup{v.lookup(host, TypeA), v.lookup(host, TypeAAAA)}}
	for _, family := range d.families {
		// The chain that led to addresses is the one to show.
		if len(d.addresses) == 0 && (len(family.Addresses) > 0 || len(d.aliases) == 0) {
			d.aliases = family.Aliases
		}
		d.addresses = append(d.addresses, family.Addresses...)
	}
	slices.SortFunc(d.addresses, netip.Addr.Compare)
	d.addresses = slices.Compact(d.addresses)
	return d
}

func (s subject) destination(view View) destination {
	if s.ip.IsValid() {
		return destination{host: s.host, addresses: []netip.Addr{s.ip}}
	}
	return view.destinationOf(s.host)
}

// end is the name that holds the addresses.
func (d destination) end() string {
	if len(d.aliases) == 0 {
		return d.host
	}
	return d.aliases[len(d.aliases)-1]
}

// find returns a family whose lookup ended with the status.
func (d destination) find(status Status) (lookup, bool) {
	for _, family := range d.families {
		if family.Status == status {
			return family, true
		}
	}
	return lookup{}, false
}

// inconclusive says why the addresses may be incomplete, if they may.
func (d destination) inconclusive(view View) finding.Finding {
	for _, status := range []Status{Unanswered, Failed} {
		if family, found := d.find(status); found {
			return family.inconclusive(view)
		}
	}
	return finding.Finding{}
}

// names are the host and then its aliases.
func (d destination) names() []string { return append([]string{d.host}, d.aliases...) }

// String begins a sentence about the addresses: "a is an alias of b, which".
func (d destination) String() string {
	if len(d.aliases) == 0 {
		return show(d.host)
	}
	return show(d.host) + " is an alias of " + showChain(d.aliases) + ", which"
}
