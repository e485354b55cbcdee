package topology

import (
	"slices"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// borrowedSection finds a route that only Traefik attaches. Traefik 3.7 tries the sectionName
// and port of each of a route's parents on all of them, against Gateway API's rules.
func borrowedSection(a *certmanager.Attempt, name certmanager.Identifier, refused []Attachment) finding.Finding {
	for _, at := range refused {
		if at.Host == nil || at.Host.Gateway == nil {
			continue
		}
		// Every shim's route has its owner as a further parent, so that counts only where Traefik is likely.
		lenders := name.Parents.OfIssuer
		if isTraefik(at.Host) {
			lenders = name.Parents.Effective
		}
		i := slices.IndexFunc(lenders, func(lender certmanager.Parent) bool {
			borrower := at.Parent
			borrower.Section, borrower.Port = lender.Section, lender.Port
			return borrower != at.Parent && Attach(a, name.Value, borrower).Serves == Yes
		})
		if i >= 0 {
			return finding.NoMatchingParent.Because(
				"%s solves %s through %s, but its listener%s does not take the route; "+
					"only Traefik attaches it to another, so correct sectionName or port in the solver's parentRefs",
				a.DescribeIssuer(), name.Value, at.Parent, describeSection(at.Parent)).Likely()
		}
	}
	return finding.Finding{}
}
