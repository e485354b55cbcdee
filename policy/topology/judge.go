// Package topology asks of a Certificate whether this cluster should issue it,
// and whether its solver can attach here. It is pure.
package topology

import (
	"slices"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/issuance"
)

// Decide judges a Certificate, and says what enforcement would do about it.
func Decide(cert *cmapi.Certificate, cluster issuance.Cluster, p *policy.Policy, now time.Time) policy.Decision {
	return newJudgement(cert, cluster, p, now).decide()
}

// DecideChallenge judges a Challenge of the Certificate on its own name and solver.
func DecideChallenge(challenge *cmacme.Challenge, cert *cmapi.Certificate, cluster issuance.Cluster, p *policy.Policy, now time.Time) policy.Decision {
	j := newJudgement(cert, cluster, p, now)
	j.names, j.settled = []string{issuance.ChallengeName(challenge)}, &challenge.Spec.Solver
	return j.decide()
}

// InScope reports whether the policy acts on the Certificate.
func InScope(cert *cmapi.Certificate, cluster issuance.Cluster, p *policy.Policy) bool {
	return p.Topology.Scope == policy.ScopeAll || issuance.MadeByShim(cert, cluster)
}

// A judgement is the work of deciding on one Certificate.
type judgement struct {
	cert    *cmapi.Certificate
	cluster issuance.Cluster
	policy  *policy.Policy
	now     time.Time

	names      []string
	issuerID   policy.IssuerID
	issuerText string
	// settled is a Challenge's solver, which cert-manager has already picked and merged.
	settled *cmacme.ACMEChallengeSolver
	// issuer is set once it is known to be an ACME one.
	issuer cmapi.GenericIssuer
}

func newJudgement(cert *cmapi.Certificate, cluster issuance.Cluster, p *policy.Policy, now time.Time) *judgement {
	id := issuance.IssuerOf(cert)
	return &judgement{
		cert: cert, cluster: cluster, policy: p, now: now,
		names: issuance.Names(cert), issuerID: id, issuerText: issuance.DescribeIssuer(id),
	}
}

// about starts a judgement of another Certificate, in the same cluster.
func (j *judgement) about(cert *cmapi.Certificate) *judgement {
	return newJudgement(cert, j.cluster, j.policy, j.now)
}

func (j *judgement) decide() policy.Decision {
	outcome := j.judge()
	if outcome.Verdict != policy.Fail && j.issuer != nil {
		if propagated, _ := j.cluster.SecretPropagated(j.cert.Namespace, j.cert.Spec.SecretName); propagated {
			outcome = policy.Whole(policy.SecretPropagated.Because(
				"Karmada delivers Secret %s/%s, and issuing here would overwrite it; take the issuer annotation off this member's Gateway, or stop propagating the Secret",
				j.cert.Namespace, j.cert.Spec.SecretName))
		}
	}
	decision := j.act(outcome)
	if err := j.cluster.Err(); err != nil {
		return policy.Allowed(policy.Whole(issuance.Unreadable(err)))
	}
	return decision
}

// judge goes through the reasons in order, as far as the Secret.
func (j *judgement) judge() policy.Outcome {
	if j.policy.Topology.ControlPlaneIssuers.Match(j.issuerID) {
		return policy.Whole(policy.IssuedByControlPlane.Because(
			"%s issues on the control plane (topology.controlPlaneIssuers), so this cluster must not; take the issuer annotation off this member's Gateway, or use a local issuer",
			j.issuerText))
	}
	var finding policy.Finding
	if j.issuer, finding = issuance.ACMEIssuer(j.cert, j.cluster); j.issuer == nil {
		return policy.Whole(finding)
	}
	if j.policy.Topology.ExternallySolvedIssuers.Match(j.issuerID) {
		return policy.Whole(policy.SolvedExternally.Because("another controller solves the challenges of %s (topology.externallySolvedIssuers); there is nothing to check", j.issuerText))
	}
	if finding, tooMany := issuance.TooManyNames(j.names); tooMany {
		return policy.Whole(finding)
	}
	if len(j.names) == 0 {
		return policy.Whole(policy.NoGatewaySolver.Because("the Certificate has no DNS name or IP address to solve; there is nothing to check"))
	}
	names := make([]policy.NameFinding, len(j.names))
	for i, name := range j.names {
		names[i] = policy.NameFinding{Name: name, Finding: j.judgeName(name)}
	}
	return policy.Worst(names)
}

func (j *judgement) judgeName(name string) policy.Finding {
	picked, unsolvable := issuance.PickSolver(j.cert, j.issuer, name)
	switch {
	case issuance.RouteSolver(j.settled) != nil:
		return j.judgeParents(name, issuance.ParentsInChallenge(j.cert, issuance.RouteSolver(j.settled), issuance.RouteSolver(picked)))
	case j.settled == nil && picked == nil:
		return unsolvable
	case j.settled == nil && issuance.RouteSolver(picked) != nil:
		return j.judgeParents(name, issuance.ParentsOf(j.cert, issuance.RouteSolver(picked)))
	default:
		return policy.NoGatewaySolver.Because("%s solves %s by DNS-01 or through an Ingress; there is no Gateway to check", j.issuerText, name)
	}
}

func (j *judgement) judgeParents(name string, parents issuance.Parents) policy.Finding {
	missing, found := j.missingParents(name, parents)
	if found {
		attachments := j.attachAll(name, parents.Effective)
		slices.SortStableFunc(attachments, func(a, b attachment) int { return byProgress(b, a) })
		return j.attached(name, attachments)
	}
	owner := parents.Annotated
	if owner == nil || j.attach(name, *owner).reason != policy.Attachable {
		return j.notFound(name, missing, nil)
	}
	if !j.ownerFallbackApplies(*owner) {
		return j.notFound(name, missing, owner)
	}
	return policy.OwnerFallback.Because("%s solves %s through %s, which this cluster does not have; it can issue through %s alone, so correct the solver's parentRefs",
		j.issuerText, name, list(missing, " or ", describeMissing), *owner)
}

// missingParents looks for the issuer's parents or, if it names none, for the annotated one.
func (j *judgement) missingParents(name string, parents issuance.Parents) (missing []attachment, foundOne bool) {
	wanted := parents.OfIssuer
	if len(wanted) == 0 {
		wanted = parents.Effective
	}
	missing = j.attachAll(name, wanted)
	return missing, slices.ContainsFunc(missing, func(a attachment) bool { return !a.missing() })
}

func (j *judgement) attach(name string, parent issuance.Parent) attachment {
	return route{namespace: j.cert.Namespace, name: name}.attach(parent, j.cluster)
}

func (j *judgement) attachAll(name string, parents []issuance.Parent) []attachment {
	attachments := make([]attachment, len(parents))
	for i, parent := range parents {
		attachments[i] = j.attach(name, parent)
	}
	return attachments
}

// ownerFallbackApplies, by default, to local owners: a propagated Gateway's
// certificate is the control plane's work, while a local one has no other issuer.
func (j *judgement) ownerFallbackApplies(annotated issuance.Parent) bool {
	if setting := j.policy.Topology.OwnerFallback; setting != nil {
		return *setting
	}
	owner := issuance.OwnerOf(j.cert, j.cluster)
	if owner == nil {
		owner = issuance.FindHost(j.cluster, annotated.Kind, annotated.Namespace, annotated.Name)
	}
	return owner == nil || !issuance.Propagated(owner)
}
