package preflight

import (
	"net/netip"
	"slices"

	"github.com/certfence/certfence/policy/finding"
)

// withRemedy ends a fault's message with what the name's owner should do, and
// attaches the record if one can be given. Only the policy's edge is ever quoted.
func (c *Check) withRemedy(fault finding.Finding, s subject, d destination, view View) finding.Finding {
	if name := s.edge.platformName(d); name != "" {
		return withAdvice(fault, "the platform's operator must publish a public address for "+show(name)).
			For(finding.Platform)
	}
	switch record := c.recordFor(s, d, view); {
	case s.ip.IsValid() && record.Value == "":
		return withAdvice(fault, "ask the platform's operator which address to put in the certificate")
	case s.ip.IsValid():
		return withAdvice(fault, "replace it in the certificate with "+record.Value)
	case record.Value == "":
		return withAdvice(fault, "ask the platform's operator where "+show(d.host)+" should point")
	case len(d.aliases) > 0:
		return withRecord(fault, "replace the CNAME record of "+show(d.host)+" with", record)
	case len(d.addresses) > 0:
		return withRecord(fault, "replace its "+recordsHolding(d.addresses)+" with", record)
	default:
		return withRecord(fault, "add", record)
	}
}

// withAdvice completes a finding whose message so far says only what was seen.
func withAdvice(fault finding.Finding, advice string) finding.Finding {
	return fault.Reason.Because("%s; %s", fault.Message, advice).As(fault.Verdict)
}

// withRecord completes a finding with the same record in its message and in its Remedy.
func withRecord(fault finding.Finding, verb string, record finding.Remedy) finding.Finding {
	f := withAdvice(fault, verb+" this record: "+record.Name+" "+record.Type+" "+record.Value)
	f.Remedy = record
	return f
}

// recordFor returns the record that would lead a name to the edge, or the zero Remedy.
func (c *Check) recordFor(s subject, d destination, view View) finding.Remedy {
	if !s.edge.configured {
		return finding.Remedy{}
	}
	if hostname := c.aliasTarget(s, view); hostname != "" && !s.ip.IsValid() && !isApex(d, view) {
		return finding.Remedy{Type: string(TypeCNAME), Name: d.host, Value: hostname}
	}
	addr := c.edgeAddress(s, view)
	switch {
	case addr.Is4():
		return finding.Remedy{Type: string(TypeA), Name: d.host, Value: addr.String()}
	case addr.Is6():
		return finding.Remedy{Type: string(TypeAAAA), Name: d.host, Value: addr.String()}
	default:
		return finding.Remedy{}
	}
}

// aliasTarget picks the Gateway's own name, or else a hostname of the edge, and prefers one that is seen to work.
func (c *Check) aliasTarget(s subject, view View) (target string) {
	for _, hostname := range s.edge.hostnames {
		ours := view.destinationOf(hostname)
		switch {
		case slices.Contains(ours.aliases, s.host): // the alias would make a loop
		case slices.Contains(s.edge.own, hostname), slices.ContainsFunc(ours.addresses, c.dials):
			return hostname
		case len(ours.addresses) == 0 && target == "":
			target = hostname
		}
	}
	return target
}

// edgeAddress picks an address that is known to be in use, IPv4 if it can. Any
// other address in a range may be idle. It returns the zero Addr if there is none.
func (c *Check) edgeAddress(s subject, view View) netip.Addr {
	var known []netip.Addr
	for _, text := range s.edge.addresses {
		if addr, err := netip.ParseAddr(text); err == nil {
			known = append(known, addr.Unmap())
		} else if prefix, err := netip.ParsePrefix(text); err == nil && prefix.IsSingleIP() {
			known = append(known, prefix.Addr())
		}
	}
	for _, hostname := range s.edge.hostnames {
		known = append(known, view.destinationOf(hostname).addresses...)
	}
	for _, text := range s.GatewayAddresses {
		if addr, err := netip.ParseAddr(text); err == nil && s.edge.addresses.Contains(addr) {
			known = append(known, addr.Unmap())
		}
	}
	known = filter(known, c.dials)
	if len(known) == 0 {
		return netip.Addr{}
	}
	return known[max(0, slices.IndexFunc(known, netip.Addr.Is4))]
}

// isApex reports whether the name is the top of a zone, where no CNAME may stand.
func isApex(d destination, view View) bool {
	if d.host == registeredDomain(d.host) {
		return true
	}
	_, exists := d.find(Answered)
	return exists && len(d.aliases) == 0 && view.lookup(d.host, TypeSOA).SOA
}

func recordsHolding(addresses []netip.Addr) string {
	switch v4, v6 := slices.ContainsFunc(addresses, netip.Addr.Is4), slices.ContainsFunc(addresses, netip.Addr.Is6); {
	case v4 && v6:
		return "A and AAAA records"
	case v4:
		return plural(addresses, "A record", "A records")
	default:
		return plural(addresses, "AAAA record", "AAAA records")
	}
}
