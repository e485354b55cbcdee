package preflight

import (
	"github.com/certfence/certfence/policy/finding"
)

// unregisteredDomain finds a TXT record that would go into a domain that does not exist.
// A private CA may read a private zone, and other solvers may write somewhere else.
func unregisteredDomain(c challenge) finding.Finding {
	if !c.ca.Public || providerOf(c.solver) == nil {
		return finding.Finding{}
	}
	domain, zone := c.WriteUnregistered, c.WriteZone
	if c.Explicit {
		domain, zone = c.Unregistered, c.Zone
	}
	if domain == "" {
		return finding.Finding{}
	}
	f := finding.NoSuchName.Because(
		"the domain %s does not exist in DNS, so the CA cannot read a TXT record at %s; "+
			"correct the name, or register the domain and give it name servers", domain, c.End())
	// Only the suffix list, which ages, says that a zone below the top level is a registry's and not the owner's.
	if parent(zone) != "" {
		return f.Likely()
	}
	return f
}
