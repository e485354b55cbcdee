package history

import (
	"strings"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/policy/finding"
)

const nameServersShown = 4

// recordNotPublic finds that the solver wrote its TXT record where the world does not look.
func recordNotPublic(c *Challenge) finding.Finding {
	if !c.byDNS() || !c.selfCheckFails() || !c.DNS.Answered || c.RecordIsPublic() {
		return finding.Finding{}
	}
	record := RecordName(c.Spec.DNSName)
	if aliases := c.DNS.Aliases; len(aliases) > 0 {
		record += ", an alias of " + aliases[len(aliases)-1]
	}
	cure := "check that the solver writes to the public zone, not to a private or parent one"
	if c.DNS.Zone != "" {
		served := ""
		if len(c.DNS.NameServers) > 0 {
			served = ", served by " + cli.Abridge(c.DNS.NameServers, nameServersShown)
		}
		cure = "it belongs in the zone " + c.DNS.Zone + served +
			"; have the solver write there, not to a private, parent or duplicate zone"
	}
	if also, known := lookUp(unseen, c.Status.Reason); known {
		cure += "; besides, " + also
	}
	return finding.RecordNotPublic.Because(
		"cert-manager wrote the TXT record for %s, but public DNS does not have it at %s; %s",
		c.name(), record, cure)
}

// RecordName is where a CA looks for a name's TXT record.
func RecordName(name string) string {
	return "_acme-challenge." + strings.ToLower(strings.TrimPrefix(name, "*."))
}
