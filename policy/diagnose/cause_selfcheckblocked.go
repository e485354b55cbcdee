package diagnose

import (
	"net/netip"
	"regexp"
	"slices"

	"github.com/certfence/certfence/policy/finding"
)

var dialled = regexp.MustCompile(`(?:dial tcp |->)(\S+:80)\b`)

// selfCheckBlocked finds that cert-manager cannot see what public DNS shows.
func selfCheckBlocked(c *Challenge) finding.Finding {
	switch {
	case !c.selfCheckFails() || !c.dns().answered:
		return finding.Finding{}
	case c.byDNS():
		return recordHidden(c)
	default:
		return nameUnreachable(c)
	}
}

func recordHidden(c *Challenge) finding.Finding {
	if !c.recordIsPublic() {
		return finding.Finding{}
	}
	cure, known := lookUp(unseen, c.Status.Reason)
	if !known {
		cure = "its DNS shows a private zone (split horizon) or is intercepted; " +
			"set --dns01-recursive-nameservers-only, with public resolvers that it can really reach"
	}
	return finding.SelfCheckBlocked.Because(
		"public DNS has the TXT record for %s, yet cert-manager does not see it; %s", c.name(), cure)
}

func nameUnreachable(c *Challenge) finding.Finding {
	cure, known := lookUp(unreachable, c.Status.Reason)
	answered := containsAny(c.Status.Reason, "wrong status code", "did not get expected response")
	if !known || answered || len(c.dns().addresses) == 0 {
		return finding.Finding{}
	}
	match := dialled.FindStringSubmatch(c.Status.Reason)
	if match != nil && !containsAny(c.Status.Reason, "proxyconnect") {
		target, err := netip.ParseAddrPort(match[1])
		if err == nil && !slices.Contains(c.dns().addresses, target.Addr()) {
			cure = "cluster DNS gives it " + target.Addr().String() +
				" instead (split horizon); correct that, or set --acme-http01-solver-nameservers"
		}
	}
	return finding.SelfCheckBlocked.Because("%s resolves to %s in public DNS, yet cert-manager cannot connect to it; %s",
		c.name(), showAddresses(c.dns().addresses), cure)
}
