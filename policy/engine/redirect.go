package engine

import (
	"cmp"
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/topology"
)

// A redirect rewrites each new Order or Challenge, and never the Certificate. So it
// keeps no state, and neither its start nor its end makes cert-manager reissue.

// redirect returns the decision for an attempt that has no obstacle to a redirect.
func redirect(a *certmanager.Attempt, d Decision) Decision {
	d.Action = policy.Redirect
	if a.Policy.Topology.Redirect.Gateway == nil {
		d.RedirectedTo = underTargetIssuer(a).DescribeIssuer()
		return d
	}
	d.RedirectedTo = targetParent(a).String()
	if a.Stage == certmanager.OrderCreate {
		return d.Allowing("its Challenges are redirected to " + d.RedirectedTo)
	}
	return d
}

// redirectsWarning reports whether a Warn is redirected, which it is while no HTTP listener accepts a route.
// The Secret that a redirect gets issued turns the Fail into a Warn, since HTTPS might now serve
// the route. Stopping for that could leave the renewal stuck.
func redirectsWarning(a *certmanager.Attempt, outcome finding.Outcome) bool {
	if a.Policy.Topology.Action != policy.Redirect || !inScope(a.Shim(), a.Policy) {
		return false
	}
	var refused []finding.NameFinding
	for i, name := range outcome.Names {
		attachments := topology.AttachAll(a, name.Name, a.Names[i].Parents.Effective)
		if len(attachments) == 0 || a.Policy.Excuses(a.Certificate.Namespace, a.IssuerID, name.Name, a.Now) {
			continue
		}
		if best := attachments[0].Reason; best == finding.HTTPSOnly || best.Verdict() == finding.Fail {
			refused = append(refused, name)
		}
	}
	return len(refused) > 0 && obstacleAtTarget(a, refused) == ""
}

// obstacleToRedirect says why a Fail is held instead, or returns "".
func obstacleToRedirect(a *certmanager.Attempt, failures []finding.NameFinding) string {
	if slices.ContainsFunc(failures, func(f finding.NameFinding) bool { return !f.Reason.Is(finding.OfRoute) }) {
		return "only a route that cannot attach is redirected"
	}
	return obstacleAtTarget(a, failures)
}

// obstacleAtTarget says why the names could not, or should not, be issued through the target, or returns "".
func obstacleAtTarget(a *certmanager.Attempt, names []finding.NameFinding) string {
	fault := "topology.redirect names no target"
	switch target := a.Policy.Topology.Redirect; {
	case target.Gateway != nil:
		fault = faultOfGateway(a, names)
	case target.Issuer != nil:
		fault = faultOfIssuer(a)
	}
	if fault != "" {
		return fault
	}
	if copier, found := a.Copier(); found {
		return "its Secret is marked as a copy by " + copier.Name
	}
	return ""
}

func faultOfGateway(a *certmanager.Attempt, names []finding.NameFinding) string {
	for _, name := range names {
		if reason := topology.Attach(a, name.Name, targetParent(a)).Reason; reason != finding.Attachable {
			return "the target, " + targetParent(a).String() + ", gives " + string(reason)
		}
	}
	return ""
}

func faultOfIssuer(a *certmanager.Attempt) string {
	redirected := underTargetIssuer(a)
	target := "the target, " + redirected.DescribeIssuer()
	switch outcome := topology.Solvers(redirected); {
	case outcome.Verdict.WorseThan(finding.Pass):
		return target + ", gives " + string(outcome.Reason)
	case redirected.Issuer == nil:
		return target + ", is not an ACME issuer, so it cannot take an Order"
	case notReady(redirected.Issuer):
		return target + ", is not Ready"
	case notReady(a.Issuer):
		return a.DescribeIssuer() + " is not Ready, and cert-manager makes no Order to redirect until it is"
	default:
		return ""
	}
}

// notReady is false of an issuer with no status, as in a manifest.
func notReady(issuer cmapi.GenericIssuer) bool {
	return slices.ContainsFunc(issuer.GetStatus().Conditions, func(c cmapi.IssuerCondition) bool {
		return c.Type == cmapi.IssuerConditionReady && c.Status != cmmeta.ConditionTrue
	})
}

func targetParent(a *certmanager.Attempt) certmanager.Parent {
	namespace := a.Certificate.Namespace
	return certmanager.ParentOf(topology.ParentRef(a.Policy.Topology.Redirect.Gateway, namespace), namespace)
}

func underTargetIssuer(a *certmanager.Attempt) *certmanager.Attempt {
	target := a.Policy.Topology.Redirect.Issuer
	return a.WithIssuer(cmmeta.IssuerReference{
		Group: cmapi.SchemeGroupVersion.Group, Kind: cmp.Or(target.Kind, cmapi.IssuerKind), Name: target.Name,
	})
}
