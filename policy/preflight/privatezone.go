package preflight

import (
	"strings"

	"golang.org/x/net/publicsuffix"

	"github.com/certfence/certfence/policy/finding"
)

// privateZone finds a name outside the public suffixes whose zone our resolvers do not have, though the CA's may.
func privateZone(c challenge) finding.Finding {
	_, public := publicsuffix.PublicSuffix(topLevelDomain(c.Name))
	unseen := c.WriteZone == "" && len(c.Aliases) == 0 && c.Inconclusive.Reason == ""
	if public || !unseen || c.ca.BuiltIn || c.ca.Declared {
		return finding.Finding{}
	}
	// The search for the zone has asked this already.
	_, host, _ := strings.Cut(c.Name, ".")
	if c.view.Answer(Question{Name: host, Type: TypeSOA}).Status != NXDomain {
		return finding.Finding{}
	}
	return finding.PrivateView.Because(
		"%s is not a public name and our resolvers know no zone for it, but the CA's may; "+
			"to have it checked, declare the CA and its resolvers in preflight.authorities", host)
}
