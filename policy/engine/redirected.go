package engine

import (
	"cmp"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/attempt"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/topology"
)

// These rules are for a Certificate that has been redirected before.

// redirectedOverAnotherWriter gives the attempt under the owner's own issuer, and its Fail, for a
// redirected Certificate whose Secret another writer has taken. If it reissued, each would overwrite the other.
func redirectedOverAnotherWriter(
	a *attempt.Attempt, outcome finding.Outcome,
) (original *attempt.Attempt, failure finding.Outcome, found bool) {
	t := a.Policy.Topology
	redirected := t.Action == policy.Redirect && t.Redirect.Issuer != nil && a.IssuerID == targetIssuer(a)
	if !redirected || a.Old != nil || outcome.Verdict == finding.Fail || a.Issuer == nil {
		return nil, failure, false
	}
	if anotherWriter(a) == "" || a.Owner() == nil {
		return nil, failure, false
	}
	for _, request := range a.Owner().Requests() {
		if request.Certificate.Name == a.Certificate.Name {
			original = a.WithIssuer(request.Certificate.Spec.IssuerRef)
			failure = topology.Solvers(original)
			return original, failure, failure.Verdict == finding.Fail
		}
	}
	return nil, failure, false
}

// redirectToKeep names the target of a redirect that goes on although the verdict is only a Warn, or gives "".
// The Secret that a redirect got issued turns the Fail into a Warn, since HTTPS might now serve
// the route. Stopping for that would leave the renewal stuck, or replace the certificate.
func redirectToKeep(a *attempt.Attempt, outcome finding.Outcome) string {
	t := a.Policy.Topology
	hasCertificate := a.Certificate.Status.Revision != nil || certmanager.WantsTemporary(a.Certificate)
	toIssuer := undoesIssuerRedirect(a)
	toGateway := t.Redirect.Gateway != nil && a.Challenge != nil && hasCertificate &&
		outcome.Reason != finding.GatewayNotReady
	if t.Action != policy.Redirect || (!toIssuer && !toGateway) || !inScope(a.Shim(), a.Policy) {
		return ""
	}
	switch names := unproven(a, outcome); {
	case len(names) == 0:
		return ""
	case toIssuer && anotherWriter(a) == "":
		return certmanager.DescribeIssuer(targetIssuer(a))
	case toGateway && cmp.Or(faultOfGateway(a, names), doubtAboutSecret(a)) == "":
		return targetParent(a).String()
	default:
		return ""
	}
}

// redirectToKeepUnread names the target of an issuer redirect that is in place, or gives "". While the
// cluster cannot be read it stays, since admitting the shim's update would replace the certificate.
func redirectToKeepUnread(a *attempt.Attempt) string {
	if a.Policy.Topology.Action != policy.Redirect || !undoesIssuerRedirect(a) || a.Shim() == "" {
		return ""
	}
	return certmanager.DescribeIssuer(targetIssuer(a))
}

// undoesIssuerRedirect reports whether an update replaces the redirect's target with another issuer.
func undoesIssuerRedirect(a *attempt.Attempt) bool {
	return a.Policy.Topology.Redirect.Issuer != nil && redirectInPlace(a) && a.IssuerID != targetIssuer(a)
}

// unproven gives the names of a Warn whose route no working HTTP listener accepts, unless they are exempt.
func unproven(a *attempt.Attempt, outcome finding.Outcome) (names []finding.NameFinding) {
	if outcome.Verdict != finding.Warn {
		return nil
	}
	for i, name := range outcome.Names {
		attachments := a.AttachAll(name.Name, a.Names[i].Parents.Effective)
		unattached := len(attachments) > 0 && attachments[0].Reason != finding.Attachable
		if unattached && !a.Policy.Excuses(a.Certificate.Namespace, a.IssuerID, name.Name, a.Now) {
			names = append(names, name)
		}
	}
	return names
}
