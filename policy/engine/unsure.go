package engine

import (
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// An uncertainty says why a name may issue in spite of its Fail, or returns "". Such a Fail
// is unsure: its Order is tried first, and held only once cert-manager has got stuck on it.
type uncertainty func(a *certmanager.Attempt, reason finding.Reason) string

func boundAccount(a *certmanager.Attempt, reason finding.Reason) string {
	if !reason.Is(finding.OfChallenge) || !a.MayNotValidate() {
		return ""
	}
	return "the issuer has an external account binding, so its CA may not validate; " +
		"declare the CA in preflight.authorities to hold these"
}

func systemResolvers(a *certmanager.Attempt, _ finding.Reason) string {
	if len(a.CA.Resolvers(a.Policy.Preflight)) > 0 {
		return ""
	}
	return "the system's resolvers may have a private view; set preflight.resolvers to hold these"
}

func undeclaredCA(a *certmanager.Attempt, _ finding.Reason) string {
	if a.Issuer == nil || a.CA.BuiltIn || a.CA.Declared {
		return ""
	}
	return "its CA may see other DNS; declare the CA in preflight.authorities to hold these"
}

func undeclaredCDN(a *certmanager.Attempt, reason finding.Reason) string {
	if reason != finding.PointsElsewhere || a.Policy.Preflight.HoldRenewals || !isRenewal(a) {
		return ""
	}
	return "it renews a valid certificate, which an undeclared CDN would let through; " +
		"preflight.holdRenewals holds these too"
}

// reusedAuthorization is for a reissue soon after the last one, which may need no challenge at all.
func reusedAuthorization(a *certmanager.Attempt, reason finding.Reason) string {
	issued := a.Certificate.Status.NotBefore
	recent := issued != nil && a.CA.AuthorizationReuse > 0 && a.Now.Sub(issued.Time) < a.CA.AuthorizationReuse
	if !recent || !reason.Is(finding.OfChallenge) || a.Policy.Preflight.HoldRenewals ||
		!certmanager.Serving(a.Certificate, a.Now) {
		return ""
	}
	return a.CA.Name + " may reuse the authorizations of its current certificate; preflight.holdRenewals holds these too"
}

// hiddenSolver does not ask for a status.revision, which a restore from backup loses.
func hiddenSolver(a *certmanager.Attempt, reason finding.Reason) string {
	if !reason.Is(finding.OfSolver) || a.Policy.Topology.HoldRenewals || !isRenewal(a) || a.Duplicate() {
		return ""
	}
	return "it renews a valid certificate, so its solver may work in a way that no object shows; " +
		"topology.holdRenewals holds such renewals too"
}

// isRenewal is false for a Certificate that asks for something new, as after a name was added.
func isRenewal(a *certmanager.Attempt) bool {
	return certmanager.Serving(a.Certificate, a.Now) && !certmanager.NotReady(a.Certificate)
}
