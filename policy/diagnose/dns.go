package diagnose

import (
	"net/netip"
	"slices"

	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/preflight"
)

// publicDNS is what public resolvers say of a name, or of its challenge's record.
type publicDNS struct {
	// answered is false if the lookup failed, which proves nothing.
	answered bool
	// aliases are the CNAME targets, in order.
	aliases   []string
	addresses []netip.Addr

	txt         []string
	zone        string
	nameServers []string
}

// Trace returns the evidence behind the preflight of an order: for each name in turn, one trace for each resolver.
func (p *Pass) Trace(order preflight.Order) []preflight.Trace {
	if p.Resolver == nil {
		return nil
	}
	return p.Resolver.Trace(p.ctx, order, p.Policy.Preflight)
}

// lookUp asks for what the self-check looks for, as the CA sees it.
func (c *Challenge) lookUp() (dns publicDNS) {
	directory := c.checks.Order.Directory
	if !c.byDNS() {
		return c.pass.lookUpAddresses(c.name(), directory)
	}
	order := preflight.Order{Directory: directory, Names: []preflight.Name{{Value: c.name(), Method: preflight.DNS01}}}
	for _, trace := range c.pass.Trace(order) {
		if record := trace.Challenge; record != nil && record.TXTKnown {
			dns.answered, dns.aliases, dns.zone, dns.nameServers = true, record.Aliases, record.Zone, record.Servers
			dns.txt = append(dns.txt, record.TXT...)
		}
	}
	return dns
}

// lookUpAddresses returns the addresses that any resolver has for a name.
func (p *Pass) lookUpAddresses(name, directory string) (dns publicDNS) {
	if addr, err := netip.ParseAddr(name); err == nil {
		return publicDNS{answered: true, addresses: []netip.Addr{addr}}
	}
	if p.Resolver == nil {
		return dns
	}
	resolvers := preflight.NewCheck(preflight.Order{Directory: directory}, p.Policy.Preflight).Resolvers()
	p.Resolver.Ask(p.ctx, resolvers, 1, func(_ int, views []preflight.View) (final bool) {
		dns, final = publicDNS{}, true
		for _, view := range views {
			for _, kind := range []preflight.RecordType{preflight.TypeA, preflight.TypeAAAA} {
				answer := view.Answer(preflight.Question{Name: name, Type: kind})
				final = final && answer.Status != preflight.Unanswered
				if answer.Status == preflight.Answered {
					dns.answered, dns.aliases = true, answer.Aliases
					dns.addresses = append(dns.addresses, answer.Addresses...)
				}
			}
		}
		return final
	})
	slices.SortFunc(dns.addresses, netip.Addr.Compare)
	dns.addresses = slices.Compact(dns.addresses)
	return dns
}

var carrierGradeNAT = netip.MustParsePrefix("100.64.0.0/10")

// isPublic reports whether an address can be reached from the internet.
func isPublic(addr netip.Addr) bool {
	return addr.IsGlobalUnicast() && !addr.IsPrivate() && !carrierGradeNAT.Contains(addr)
}

const addressesShown = 3

func showAddresses(addresses []netip.Addr) string {
	texts := make([]string, len(addresses))
	for i, addr := range addresses {
		texts[i] = addr.String()
	}
	return finding.Abridge(texts, addressesShown)
}
