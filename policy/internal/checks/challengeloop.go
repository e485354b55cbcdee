package checks

import (
	"strings"

	"github.com/certfence/certfence/policy"
)

// challengeLoop finds aliases at _acme-challenge that never end. A wildcard's would give way to the new record.
func challengeLoop(c challenge) policy.Finding {
	if !c.Looped || !c.Explicit {
		return policy.Finding{}
	}
	return policy.CNAMELoop.Because(
		"the aliases of %s form a loop (%s, then %s), so the CA cannot read its TXT record; "+
			"correct one of these CNAME records",
		c.Name, c.Name, strings.Join(c.Aliases, ", then "))
}
