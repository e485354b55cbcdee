package preflight

import (
	"golang.org/x/net/publicsuffix"

	"github.com/certfence/certfence/policy/finding"
)

// challengeAliasElsewhere finds a solver that follows a wildcard's alias out of the domain, as to a load balancer.
func challengeAliasElsewhere(c challenge) finding.Finding {
	if !c.Wildcard || c.Looped || !c.follows() || c.solver.AcmeDNS != nil {
		return finding.Finding{}
	}
	// A name that is itself a public suffix gives an error, and no domain.
	own, _ := publicsuffix.EffectiveTLDPlusOne(c.Name)
	if target, _ := publicsuffix.EffectiveTLDPlusOne(c.End()); target == own {
		return finding.Finding{}
	}
	return finding.ChallengeAliasElsewhere.Because(
		"a wildcard record makes %s an alias of %s, and the solver of %s has cnameStrategy: Follow, "+
			"so it tries to write there; use a solver without Follow for this name, or give %s an alias of its own",
		c.Name, c.End(), c.issuer, c.Name)
}
