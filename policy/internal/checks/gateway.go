package checks

import (
	"cmp"
	"slices"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/internal/attempt"
	"github.com/certfence/certfence/policy/issuance"
)

// gatewayRoute asks whether the solver's HTTPRoute attaches. One parent that accepts it is enough.
func gatewayRoute(a *attempt.Attempt, name issuance.Identifier) policy.Finding {
	if issuance.RouteSolver(name.Solver) == nil {
		return policy.Finding{}
	}
	wanted := attempt.Wanted(name.Parents)
	if a.AnyExists(wanted) {
		attachments := a.AttachAll(name.Value, name.Parents.Effective)
		finding := attached(a, name.Value, attachments)
		if finding.Verdict == policy.Fail {
			return cmp.Or(borrowedSection(a, name, attachments), finding)
		}
		return finding
	}
	missing, owner := a.AttachAll(name.Value, wanted), name.Parents.Annotated
	var viaOwner attempt.Attachment
	if owner != nil {
		viaOwner = a.Attach(name.Value, *owner)
	}
	switch {
	case viaOwner.Serves == attempt.Yes && a.FallbackApplies(*owner):
		return policy.OwnerFallback.Because(
			"%s solves %s through %s, which this cluster does not have; "+
				"it can issue through %s alone, so correct the solver's parentRefs",
			a.DescribeIssuer(), name.Value, list(missing, " or ", describeMissing), *owner)
	case viaOwner.Reason == policy.Attachable:
		return notFound(a, name.Value, missing, owner)
	default:
		return notFound(a, name.Value, missing, nil)
	}
}

// Deliberate reports whether a Fail says only that issuing is not this cluster's job.
func Deliberate(a *attempt.Attempt, outcome policy.Outcome) bool {
	if outcome.Reason == policy.IssuedByControlPlane || outcome.Reason == policy.SecretPropagated {
		return true
	}
	serves := func(at attempt.Attachment) bool { return at.Serves == attempt.Yes }
	for i, finding := range outcome.Names {
		if finding.Verdict != policy.Fail {
			continue
		}
		if !slices.ContainsFunc(a.AttachAll(finding.Name, a.Names[i].Parents.Effective), serves) {
			return false
		}
	}
	return len(outcome.Names) > 0
}
