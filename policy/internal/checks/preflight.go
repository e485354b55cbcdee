package checks

import (
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/internal/attempt"
	"github.com/certfence/certfence/policy/issuance"
	"github.com/certfence/certfence/policy/preflight"
)

// The preflight's checks, in order. A name takes the worst of its findings.
var (
	preflightOfCertificate = []certificateCheck{
		readable,
		acmeIssuer,
		invalidRequest,
		preAuthorized,
		refusedByCA,
		tooManyNames,
		nothingToOrder,
		caClosed,
		renewsTooOften,
	}
	preflightOfName = []dnsCheck{
		addressesAndCAA,
		dns01,
	}
	// dns01 runs these.
	preflightOfChallenge = []challengeCheck{
		challengeLoop,
		challengeAliasIgnored,
		unregisteredDomain,
		challengeAliasElsewhere,
		otherDNSProvider,
		privateZone,
	}
)

// A dnsCheck judges one name from what each resolver has answered so far. It may ask the views
// anything, and is run again as the answers arrive, until it says that its finding is final.
type dnsCheck func(name dnsName, views []preflight.View) (finding policy.Finding, final bool)

// A dnsName is one name of an attempt.
type dnsName struct {
	*attempt.Attempt
	issuance.Identifier
	records *preflight.Check
	index   int
}

// Ask calls judge for each of count names, and again as DNS answers arrive, until all are final or time is up.
type Ask func(resolvers []string, count int, judge func(i int, views []preflight.View) (final bool))

// A PreflightResult is an outcome with what it was computed from.
type PreflightResult struct {
	policy.Outcome
	// Order is empty if the outcome needed no DNS.
	Order preflight.Order
}

// Preflight asks whether the CA will reach the solvers, and whether it may issue.
func Preflight(a *attempt.Attempt, ask Ask) (result PreflightResult) {
	result.Outcome = run(a, preflightOfCertificate, func() []policy.NameFinding {
		result.Order = a.Order()
		return askAboutNames(a, ask, result.Order)
	})
	return result
}

func askAboutNames(a *attempt.Attempt, ask Ask, order preflight.Order) []policy.NameFinding {
	records := preflight.NewCheck(order, a.Policy.Preflight)
	findings := make([]policy.NameFinding, len(a.Names))
	ask(a.CA.Resolvers(a.Policy.Preflight), len(findings), func(i int, views []preflight.View) bool {
		findings[i] = policy.NameFinding{Name: a.Names[i].Value}
		allFinal := true
		for _, check := range preflightOfName {
			finding, final := check(dnsName{a, a.Names[i], records, i}, views)
			findings[i].Finding, allFinal = worse(findings[i].Finding, finding), allFinal && final
		}
		return allFinal
	})
	return findings
}

func readable(a *attempt.Attempt) policy.Finding {
	if a.IssuerErr != nil {
		return issuance.Unreadable(a.IssuerErr)
	}
	return policy.Finding{}
}

func nothingToOrder(a *attempt.Attempt) policy.Finding {
	if len(a.Names) > 0 {
		return policy.Finding{}
	}
	return policy.NotACME.Because(
		"the Certificate has no DNS name or IP address for an ACME order; there is nothing to check")
}

func addressesAndCAA(name dnsName, views []preflight.View) (policy.Finding, bool) {
	finding, final := name.records.Judge(name.index, views)
	return finding.Finding, final
}
