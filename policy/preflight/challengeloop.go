package preflight

import (
	"strings"

	"github.com/certfence/certfence/policy/finding"
)

// challengeLoop finds a CNAME loop at _acme-challenge. A wildcard's loop is harmless: the TXT record overrides it.
func challengeLoop(c challenge) finding.Finding {
	if !c.Looped || !c.Explicit {
		return finding.Finding{}
	}
	return finding.CNAMELoop.Because(
		"the aliases of %s form a loop (%s, then %s), so the CA cannot read its TXT record; "+
			"correct one of these CNAME records",
		c.Name, c.Name, strings.Join(c.Aliases, ", then "))
}
