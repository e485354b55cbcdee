package preflight

import (
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// The preflight's checks, in order. A name takes the worst of its findings.
var (
	preflightOfCertificate = []certmanager.Check{
		readable,
		certmanager.CheckIssuer,
		invalidRequest,
		certmanager.CheckPreAuthorized,
		refusedByCA,
		certmanager.CheckSize,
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

// A dnsCheck evaluates one name from what each resolver has answered so far. It may ask the views
// anything, and is run again as the answers arrive, until it says that its finding is final.
type dnsCheck func(name dnsName, views []View) (finding finding.Finding, final bool)

// A dnsName is one name of an attempt.
type dnsName struct {
	*certmanager.Attempt
	certmanager.Identifier
	records *Check
	index   int
}

// Ask calls evaluate for each of count names, and again as DNS answers arrive, until all are final or time is up.
type Ask func(resolvers []string, count int, evaluate func(i int, views []View) (final bool))

// A Result is an outcome with what it was computed from.
type Result struct {
	finding.Outcome
	// Order is empty if the outcome needed no DNS.
	Order Order
	// Unanswered has, by name, a lookup that was needed and has failed or is pending. A Warn may outrank it.
	Unanswered map[string]finding.Finding
}

// Run asks whether the CA will reach the solvers, and whether it may issue.
func Run(a *certmanager.Attempt, ask Ask) (result Result) {
	result.Outcome = a.Run(preflightOfCertificate, func() []finding.NameFinding {
		result.Order = orderOf(a)
		records := NewCheck(result.Order, a.Policy.Preflight)
		result.Unanswered = records.unanswered
		return askAboutNames(a, ask, records)
	})
	return result
}

func askAboutNames(a *certmanager.Attempt, ask Ask, records *Check) []finding.NameFinding {
	findings := make([]finding.NameFinding, len(a.Names))
	ask(a.CA.Resolvers(a.Policy.Preflight), len(findings), func(i int, views []View) bool {
		findings[i] = finding.NameFinding{Name: a.Names[i].Value}
		delete(records.unanswered, a.Names[i].Value)
		allFinal := true
		for _, check := range preflightOfName {
			f, final := check(dnsName{a, a.Names[i], records, i}, views)
			records.noteIfUnanswered(a.Names[i].Value, f)
			findings[i].Finding, allFinal = finding.Worse(findings[i].Finding, f), allFinal && final
		}
		return allFinal
	})
	return findings
}

func readable(a *certmanager.Attempt) finding.Finding {
	if a.IssuerErr != nil {
		return certmanager.Unreadable(a.IssuerErr)
	}
	return finding.Finding{}
}

func nothingToOrder(a *certmanager.Attempt) finding.Finding {
	if len(a.Names) > 0 {
		return finding.Finding{}
	}
	return finding.NotACME.Because(
		"the Certificate has no DNS name or IP address for an ACME order; there is nothing to check")
}

func addressesAndCAA(name dnsName, views []View) (finding.Finding, bool) {
	return name.records.Evaluate(name.index, views)
}
