package topology

import (
	"cmp"
	"slices"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// gatewayRoute asks whether the solver's HTTPRoute attaches. One parent that accepts it is enough.
func gatewayRoute(a *certmanager.Attempt, name certmanager.Identifier) finding.Finding {
	if certmanager.RouteSolver(name.Solver) == nil {
		return finding.Finding{}
	}
	wanted := Wanted(name.Parents)
	if AnyExists(a, wanted) {
		attachments := AttachAll(a, name.Value, name.Parents.Effective)
		f := attached(a, name.Value, attachments)
		if f.Verdict == finding.Fail {
			return cmp.Or(borrowedSection(a, name, attachments), f)
		}
		return f
	}
	missing, owner := AttachAll(a, name.Value, wanted), name.Parents.Annotated
	var viaOwner Attachment
	if owner != nil {
		viaOwner = Attach(a, name.Value, *owner)
	}
	switch {
	case viaOwner.Serves == Yes && FallbackApplies(a, *owner):
		return finding.OwnerFallback.Because(
			"%s solves %s through %s, which this cluster does not have; "+
				"it can issue through %s alone, so correct the solver's parentRefs",
			a.DescribeIssuer(), name.Value, list(missing, " or ", describeMissing), *owner)
	case viaOwner.Reason == finding.Attachable, viaOwner.Reason == finding.ListenerMayNotServe:
		return notFound(a, name.Value, missing, owner)
	default:
		return notFound(a, name.Value, missing, nil)
	}
}

// halfOverride finds one of the two annotations that name a parent. cert-manager ignores both before 1.20.
func halfOverride(a *certmanager.Attempt, name certmanager.Identifier) finding.Finding {
	const nameKey, kindKey = cmacme.ACMECertificateHTTP01ParentRefName, cmacme.ACMECertificateHTTP01ParentRefKind
	_, hasName := a.Certificate.Annotations[nameKey]
	_, hasKind := a.Certificate.Annotations[kindKey]
	if hasName == hasKind || a.Challenge != nil || certmanager.RouteSolver(name.Solver) == nil {
		return finding.Finding{}
	}
	return finding.ConflictingOverrides.Because(
		"the Certificate has only one of the annotations %s and %s, so cert-manager 1.20 and later make no Challenge "+
			"for %s; give it both or neither", nameKey, kindKey, name.Value).Likely()
}

// Deliberate reports whether a Fail says only that issuing is not this cluster's job.
func Deliberate(a *certmanager.Attempt, outcome finding.Outcome) bool {
	if outcome.Reason == finding.IssuedByControlPlane || outcome.Reason == finding.SecretPropagated {
		return true
	}
	serves := func(at Attachment) bool { return at.Serves == Yes }
	for i, f := range outcome.Names {
		if f.Verdict != finding.Fail {
			continue
		}
		if !slices.ContainsFunc(AttachAll(a, f.Name, a.Names[i].Parents.Effective), serves) {
			return false
		}
	}
	return len(outcome.Names) > 0
}
