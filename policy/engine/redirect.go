package engine

import (
	"cmp"
	"slices"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/attempt"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/topology"
)

// redirect rules for a Certificate that has no obstacle to a redirect.
func (r *ruling) redirect() {
	a, target := r.attempt, r.attempt.Policy.Topology.Redirect
	if target.Gateway != nil {
		r.Action, r.RedirectedTo = policy.Redirect, targetParent(a).String()
		if a.Stage == attempt.OrderCreate {
			r.Decision = r.Sparing("its Challenges are redirected to " + r.RedirectedTo)
		}
		return
	}
	r.RedirectedTo = certmanager.DescribeIssuer(targetIssuer(a))
	issuing := certmanager.Condition(a.Certificate, cmapi.CertificateConditionIssuing) != nil
	switch {
	case a.Stage == attempt.OrderCreate:
		r.Action, r.HeldBecause = policy.Hold, "its Certificate is about to be redirected to "+r.RedirectedTo
	case issuing || redirectInPlace(a) || a.SecretExists() == attempt.No:
		r.Action = policy.Redirect
	default:
		// Another issuer would have cert-manager replace the serving certificate at once.
		r.Deferred, r.Spared = true, "it is redirected to "+r.RedirectedTo+" when it is next issued"
	}
}

// obstacleToRedirect says why the Certificate is held instead, or "".
func obstacleToRedirect(a *attempt.Attempt, failures []finding.NameFinding) string {
	if slices.ContainsFunc(failures, func(f finding.NameFinding) bool { return !f.Reason.Is(finding.OfRoute) }) {
		return "only a route that cannot attach is redirected"
	}
	switch target := a.Policy.Topology.Redirect; {
	case target.Gateway != nil:
		return cmp.Or(faultOfGateway(a, failures), doubtAboutSecret(a))
	case target.Issuer == nil:
		return "topology.redirect names no target"
	case a.Shim() == "":
		return "only a shim can be relied on to put the original issuer back"
	case !redirectInPlace(a):
		return cmp.Or(faultOfIssuer(a), doubtAboutSecret(a))
	// A redirect in place stays whatever becomes of its target, or the serving certificate would be replaced.
	// If the Secret has another writer, the Order is held. A target that places no Order cannot be held,
	// so only undoing the redirect stops the two from overwriting each other.
	case a.SecretPropagated() || placesNoOrder(a.WithIssuer(attempt.IssuerRef(target.Issuer))):
		return anotherWriter(a)
	default:
		return ""
	}
}

func faultOfGateway(a *attempt.Attempt, failures []finding.NameFinding) string {
	for _, failure := range failures {
		if reason := a.Attach(failure.Name, targetParent(a)).Reason; reason != finding.Attachable {
			return "the target, " + targetParent(a).String() + ", gives " + string(reason)
		}
	}
	return ""
}

func faultOfIssuer(a *attempt.Attempt) string {
	outcome := topology.Solvers(a.WithIssuer(attempt.IssuerRef(a.Policy.Topology.Redirect.Issuer)))
	if outcome.Verdict.WorseThan(finding.Pass) {
		return "the target, " + certmanager.DescribeIssuer(targetIssuer(a)) + ", gives " + string(outcome.Reason)
	}
	return ""
}

// doubtAboutSecret is "" if issuing here is known to overwrite nothing of Karmada's.
// Where Secrets may not be read, the Certificate's status tells.
func doubtAboutSecret(a *attempt.Attempt) string {
	if writer := anotherWriter(a); writer != "" || a.SecretReadable() {
		return writer
	}
	cert := a.Certificate
	issuing := certmanager.Condition(cert, cmapi.CertificateConditionIssuing)
	// A temporary certificate makes the Secret exist, and is cert-manager's own.
	temporary := certmanager.WantsTemporary(cert) && issuing != nil && issuing.Reason == attempt.DoesNotExist
	switch {
	case attempt.ShowsNoSecret(cert) || temporary || cert.Status.Revision != nil:
		return ""
	case certmanager.Condition(cert, cmapi.CertificateConditionReady) != nil || attempt.NotReady(cert):
		return "its Secret exists and was not issued here, so Karmada may deliver it"
	default:
		return "its status does not yet show whether Karmada delivers its Secret"
	}
}

// anotherWriter says what shows that something other than this Certificate writes its Secret, or "".
func anotherWriter(a *attempt.Attempt) string {
	if a.SecretPropagated() {
		return "Karmada delivers its Secret"
	}
	issuing := attempt.Overwritten(a.Certificate)
	if issuing == nil || a.SecretReadable() || causedByRedirect(a, issuing) {
		return ""
	}
	return "it is issuing for " + issuing.Reason + ", so another writer may have its Secret; " +
		"rbac.readSecrets lets certfence see"
}

// causedByRedirect recognises IncorrectIssuer after a redirect was undone, when the Secret
// is still the target's, and after an attempt under the target failed, when it is not yet.
func causedByRedirect(a *attempt.Attempt, issuing *cmapi.CertificateCondition) bool {
	target := a.Policy.Topology.Redirect.Issuer
	if target == nil || issuing.Reason != attempt.IncorrectIssuer {
		return false
	}
	ref := attempt.IssuerRef(target)
	retrying := a.Certificate.Status.LastFailureTime != nil && (redirectInPlace(a) || a.IssuerID == targetIssuer(a))
	return retrying || strings.Contains(issuing.Message, `"`+ref.Kind+"."+ref.Group+"/"+ref.Name+`"`)
}

// redirectInPlace reports whether this is an update of a Certificate that is stored with the target as its issuer.
func redirectInPlace(a *attempt.Attempt) bool {
	return a.Old != nil && certmanager.IssuerOf(a.Old) == targetIssuer(a)
}

func targetParent(a *attempt.Attempt) certmanager.Parent {
	namespace := a.Certificate.Namespace
	return certmanager.ParentOf(attempt.ParentRef(a.Policy.Topology.Redirect.Gateway, namespace), namespace)
}

func targetIssuer(a *attempt.Attempt) policy.IssuerID {
	var redirected cmapi.Certificate
	redirected.Namespace = a.Certificate.Namespace
	redirected.Spec.IssuerRef = attempt.IssuerRef(a.Policy.Topology.Redirect.Issuer)
	return certmanager.IssuerOf(&redirected)
}
