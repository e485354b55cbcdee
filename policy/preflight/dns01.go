package preflight

import (
	"cmp"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"

	"github.com/certfence/certfence/policy/ca"
	"github.com/certfence/certfence/policy/finding"
)

// A challenge is a name's DNS-01 solver, with the way to its TXT record as one resolver sees it.
type challenge struct {
	*ChallengeTrace
	view   View
	solver *cmacme.ACMEChallengeSolverDNS01
	issuer string
	ca     ca.Authority
}

func (c challenge) follows() bool { return c.solver.CNAMEStrategy == cmacme.FollowStrategy }

// A challengeCheck returns the zero Finding if it has nothing to say.
type challengeCheck func(challenge) finding.Finding

// dns01 runs the challenge checks for a name that is solved by DNS-01.
func dns01(name dnsName, views []View) (f finding.Finding, final bool) {
	if name.Solver == nil || name.Solver.HTTP01 != nil || name.Solver.DNS01 == nil {
		return finding.Finding{}, true
	}
	final = true
	f = reconcile(subject{Name: Name{Value: name.Value}}, views, func(_ subject, view View) viewResult {
		trace := view.Challenge(name.Value)
		if trace == nil {
			return viewResult{Finding: noChallengeFault(name.Value)}
		}
		final = final && trace.Inconclusive.Reason != finding.Pending
		var fault finding.Finding
		for _, check := range preflightOfChallenge {
			fault = finding.Worse(fault, check(challenge{trace, view, name.Solver.DNS01, name.DescribeIssuer(), name.CA}))
		}
		return viewResult{Finding: cmp.Or(fault, trace.Inconclusive, noChallengeFault(name.Value))}
	}).Finding
	return f, final
}

func noChallengeFault(name string) finding.Finding {
	return finding.NotForbidden.Because("nothing in DNS hides the TXT record for %s", name)
}
