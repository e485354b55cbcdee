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
		"public DNS has the TXT record for %s, yet cert-manager does not see it; %s%s", c.name(), cure, c.orSkipSelfCheck())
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
	return finding.SelfCheckBlocked.Because("%s resolves to %s in public DNS, yet cert-manager cannot connect to it; %s%s",
		c.name(), showAddresses(c.dns().addresses), cure, c.orSkipSelfCheck())
}

// orSkipSelfCheck offers the way round a self-check that fails only from inside the cluster.
func (c *Challenge) orSkipSelfCheck() string {
	if controller := c.pass.Controller(); controller.Since("1.21") {
		return "; if the CA can validate it, set waitInsteadOfSelfCheck on the solver"
	}
	return "; if the CA can validate it, set waitInsteadOfSelfCheck on the solver, which needs cert-manager 1.21"
}
