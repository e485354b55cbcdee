package checks

import (
	"cmp"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/internal/ca"
	"github.com/certfence/certfence/policy/preflight"
)

// A challenge is a name's DNS-01 solver, with the way to its TXT record as one resolver sees it.
type challenge struct {
	*preflight.ChallengeTrace
	view   preflight.View
	solver *cmacme.ACMEChallengeSolverDNS01
	issuer string
	ca     ca.Authority
}

func (c challenge) follows() bool { return c.solver.CNAMEStrategy == cmacme.FollowStrategy }

// A challengeCheck gives the zero Finding if it has nothing to say.
type challengeCheck func(challenge) policy.Finding

// dns01 runs the challenge checks for a name that is solved by DNS-01.
func dns01(name dnsName, views []preflight.View) (finding policy.Finding, final bool) {
	if name.Solver == nil || name.Solver.HTTP01 != nil || name.Solver.DNS01 == nil {
		return policy.Finding{}, true
	}
	final = true
	finding = preflight.Reconcile(name.Value, views, func(view preflight.View) policy.Finding {
		trace := view.Challenge(name.Value)
		if trace == nil {
			return noChallengeFault(name.Value)
		}
		final = final && trace.Doubt.Reason != policy.Pending
		var fault policy.Finding
		for _, check := range preflightOfChallenge {
			fault = worse(fault, check(challenge{trace, view, name.Solver.DNS01, name.DescribeIssuer(), name.CA}))
		}
		return cmp.Or(fault, trace.Doubt, noChallengeFault(name.Value))
	})
	return finding, final
}

func noChallengeFault(name string) policy.Finding {
	return policy.NotForbidden.Because("nothing in DNS hides the TXT record for %s", name)
}
