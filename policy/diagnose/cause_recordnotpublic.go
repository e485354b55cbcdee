package diagnose

import (
	"strings"

	"github.com/certfence/certfence/policy/finding"
)

const nameServersShown = 4

// recordNotPublic finds that the solver wrote its TXT record where the world does not look.
func recordNotPublic(c *Challenge) finding.Finding {
	if !c.byDNS() || !c.selfCheckFails() || !c.dns().answered || c.recordIsPublic() {
		return finding.Finding{}
	}
	record := recordName(c.Spec.DNSName)
	if aliases := c.dns().aliases; len(aliases) > 0 {
		record += ", an alias of " + aliases[len(aliases)-1]
	}
	cure := "check that the solver writes to the public zone, not to a private or parent one"
	if c.dns().zone != "" {
		served := ""
		if len(c.dns().nameServers) > 0 {
			served = ", served by " + finding.Abridge(c.dns().nameServers, nameServersShown)
		}
		cure = "it belongs in the zone " + c.dns().zone + served +
			"; have the solver write there, not to a private, parent or duplicate zone"
	}
	if also, known := lookUp(unseen, c.Status.Reason); known {
		cure += "; besides, " + also
	}
	return finding.RecordNotPublic.Because(
		"cert-manager wrote the TXT record for %s, but public DNS does not have it at %s; %s",
		c.name(), record, cure)
}

// recordName is where a CA looks for a name's TXT record.
func recordName(name string) string {
	return "_acme-challenge." + strings.ToLower(strings.TrimPrefix(name, "*."))
}
