package certmanager

import (
	"slices"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/ca"
	"github.com/certfence/certfence/policy/finding"
)

// A Stage is the point in a Certificate's life at which it is evaluated.
type Stage int

// The stages. The last four are admissions.
const (
	// Stored is a Certificate as it is in a cluster or a file.
	Stored Stage = iota
	// Predicted is one that a shim would make, and that does not exist.
	Predicted
	CertificateCreate
	CertificateUpdate
	// OrderCreate is also that of a CertificateRequest whose issuer makes no Order.
	OrderCreate
	ChallengeCreate
)

// An AttemptInput is what an attempt is predicted from.
type AttemptInput struct {
	Certificate *cmapi.Certificate
	Stage       Stage
	// Request is that of an Order, or nil.
	Request *cmapi.CertificateRequest
	// Challenge narrows the attempt to one name, whose solver is already picked.
	Challenge *cmacme.Challenge
	// ShimFault says why a predicted Certificate will never exist.
	ShimFault finding.Finding

	Role   policy.Role
	Policy *policy.Policy
	Now    time.Time
}

// An Attempt is one try at issuing a Certificate. What only some checks need
// is read on first use, so it is not safe for concurrent use.
type Attempt struct {
	AttemptInput
	Cluster Cluster

	IssuerID policy.IssuerID
	// Issuer is nil unless it is an ACME one. NoIssuer then says why.
	Issuer   cmapi.GenericIssuer
	NoIssuer finding.Finding
	// IssuerErr is a failure to read the cluster as far as the issuer.
	IssuerErr error
	CA        ca.Authority
	// Names have no solvers if there is no ACME issuer, or there are too many of them.
	Names []Identifier
	// nameCount includes those that Names leaves out.
	nameCount int

	owner     *Owner
	ownerRead bool
}

// NewAttempt predicts, once for all checks, what cert-manager will do with a Certificate.
func NewAttempt(in AttemptInput, cluster Cluster) *Attempt {
	a := &Attempt{AttemptInput: in, Cluster: cluster, IssuerID: IssuerOf(in.Certificate)}
	a.Issuer, a.NoIssuer = ACMEIssuer(in.Certificate, cluster)
	a.IssuerErr = cluster.Err()
	if a.Issuer != nil {
		a.CA = ca.Find(a.Issuer.GetSpec().ACME.Server, in.Policy.Preflight.Authorities)
	}

	names := Names(in.Certificate)
	if in.Challenge != nil {
		names = []string{ChallengeName(in.Challenge)}
	}
	a.nameCount, names = len(names), names[:min(len(names), maxNames)]
	a.Names = make([]Identifier, len(names))
	for i, name := range names {
		a.Names[i].Value = name
		if a.Issuer != nil && a.nameCount <= maxNames {
			a.pickSolver(&a.Names[i])
		}
	}
	return a
}

func (a *Attempt) pickSolver(name *Identifier) {
	name.Solver, name.Unsolvable = PickSolver(a.Certificate, a.Issuer, name.Value)
	ofIssuer := RouteSolver(name.Solver)
	if a.Challenge == nil {
		if ofIssuer != nil {
			name.Parents = ParentsOf(a.Certificate, ofIssuer)
		}
		return
	}
	name.Solver, name.Unsolvable = &a.Challenge.Spec.Solver, finding.Finding{}
	if merged := RouteSolver(name.Solver); merged != nil {
		name.Parents = ParentsInChallenge(a.Certificate, merged, ofIssuer)
	}
}

// WithIssuer predicts the attempt of the same Certificate under another issuer.
func (a *Attempt) WithIssuer(ref cmmeta.IssuerReference) *Attempt {
	in, cert := a.AttemptInput, *a.Certificate
	cert.Spec.IssuerRef = ref
	in.Certificate, in.Challenge = &cert, nil
	return NewAttempt(in, a.Cluster)
}

// DescribeIssuer names the issuer in a message.
func (a *Attempt) DescribeIssuer() string { return DescribeIssuer(a.IssuerID) }

// Owner is the Gateway, ListenerSet or Ingress that controls the Certificate, or nil.
func (a *Attempt) Owner() *Owner {
	if !a.ownerRead {
		a.owner, a.ownerRead = ControllerOf(a.Certificate, a.Cluster), true
	}
	return a.owner
}

// OwnerPropagated reports whether Karmada delivered the owner.
func (a *Attempt) OwnerPropagated() bool {
	return a.Owner() != nil && Propagated(a.Owner())
}

// Shim is the shim that made the Certificate, or "".
func (a *Attempt) Shim() policy.Shim { return ShimOf(a.Certificate, a.Cluster) }

// MayNotValidate reports whether the issuer has an account binding at a CA that
// is not known to validate. Such a CA often has authorized the domains beforehand.
func (a *Attempt) MayNotValidate() bool {
	bound := a.Issuer != nil && a.Issuer.GetSpec().ACME.ExternalAccountBinding != nil
	return bound && !a.CA.AlwaysValidates && !a.CA.Declared
}

// Copier returns the controller that copies the Certificate's Secret. It finds none where the Secret cannot be read.
func (a *Attempt) Copier() (copier Copier, found bool) {
	secret, _ := a.Cluster.Secret(a.Certificate.Namespace, a.Certificate.Spec.SecretName)
	return CopierOf(secret)
}

// Duplicate reports whether this is a member's Certificate for something that is issued elsewhere:
// its owner is propagated, or its Secret is known to be a copy.
func (a *Attempt) Duplicate() bool {
	if a.Role == policy.ControlPlane {
		return false
	}
	if a.OwnerPropagated() {
		return true
	}
	// A cluster that Karmada writes to is a member, whatever role it was installed with.
	copier, _ := a.Copier()
	return copier.Certain && (a.Role == policy.Member || copier.Name == Karmada)
}

// MayDescribe reports whether a message may name a parent's listeners and neighbours. Tenants read
// messages, and can name any parent in an annotation or in an Issuer of their own.
func (a *Attempt) MayDescribe(parent Parent) bool {
	if parent.Namespace == a.Certificate.Namespace {
		return true
	}
	if a.Issuer == nil || a.IssuerID.Kind != cmapi.ClusterIssuerKind {
		return false
	}
	isParent := func(ref gwapi.ParentReference) bool {
		named := ParentOf(ref, a.Certificate.Namespace)
		return named.Kind == parent.Kind && named.Namespace == parent.Namespace && named.Name == parent.Name
	}
	return slices.ContainsFunc(a.Issuer.GetSpec().ACME.Solvers, func(solver cmacme.ACMEChallengeSolver) bool {
		route := RouteSolver(&solver)
		return route != nil && slices.ContainsFunc(route.ParentRefs, isParent)
	})
}
