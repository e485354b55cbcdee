// Package attempt predicts, once for all checks, what cert-manager will do with
// a Certificate: its owner, its issuer, and each name's solver and route.
package attempt

import (
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/ca"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// maxNamesKept bounds the memory of a Certificate that has too many names to judge.
const maxNamesKept = 1000

// Input is what an attempt is predicted from.
type Input struct {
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
	Input
	Cluster certmanager.Cluster

	IssuerID policy.IssuerID
	// Issuer is nil unless it is an ACME one. NoIssuer then says why.
	Issuer   cmapi.GenericIssuer
	NoIssuer finding.Finding
	// IssuerErr is a failure to read the cluster as far as the issuer.
	IssuerErr error
	CA        ca.Authority
	// Names have no solvers if there is no ACME issuer, or there are too many of them.
	Names []certmanager.Identifier
	// TooMany is the finding for a Certificate that is too large to judge.
	TooMany finding.Finding

	owner     *certmanager.Owner
	ownerRead bool
}

// New predicts an attempt.
func New(in Input, cluster certmanager.Cluster) *Attempt {
	a := &Attempt{Input: in, Cluster: cluster, IssuerID: certmanager.IssuerOf(in.Certificate)}
	a.Issuer, a.NoIssuer = certmanager.ACMEIssuer(in.Certificate, cluster)
	a.IssuerErr = cluster.Err()
	if a.Issuer != nil {
		a.CA = ca.Find(a.Issuer.GetSpec().ACME.Server, in.Policy.Preflight.Authorities)
	}

	names := certmanager.Names(in.Certificate)
	if in.Challenge != nil {
		names = []string{certmanager.ChallengeName(in.Challenge)}
	}
	a.TooMany, _ = certmanager.TooManyNames(names)
	names = names[:min(len(names), maxNamesKept)]
	a.Names = make([]certmanager.Identifier, len(names))
	for i, name := range names {
		a.Names[i].Value = name
		if a.Issuer != nil && a.TooMany.Reason == "" {
			a.pickSolver(&a.Names[i])
		}
	}
	return a
}

func (a *Attempt) pickSolver(name *certmanager.Identifier) {
	name.Solver, name.Unsolvable = certmanager.PickSolver(a.Certificate, a.Issuer, name.Value)
	ofIssuer := certmanager.RouteSolver(name.Solver)
	if a.Challenge == nil {
		if ofIssuer != nil {
			name.Parents = certmanager.ParentsOf(a.Certificate, ofIssuer)
		}
		return
	}
	name.Solver, name.Unsolvable = &a.Challenge.Spec.Solver, finding.Finding{}
	if merged := certmanager.RouteSolver(name.Solver); merged != nil {
		name.Parents = certmanager.ParentsInChallenge(a.Certificate, merged, ofIssuer)
	}
}

// WithIssuer predicts the attempt of the same Certificate under another issuer.
func (a *Attempt) WithIssuer(ref cmmeta.IssuerReference) *Attempt {
	in, cert := a.Input, *a.Certificate
	cert.Spec.IssuerRef = ref
	in.Certificate, in.Challenge = &cert, nil
	return New(in, a.Cluster)
}

// DescribeIssuer names the issuer in a message.
func (a *Attempt) DescribeIssuer() string { return certmanager.DescribeIssuer(a.IssuerID) }

// Owner is the Gateway, ListenerSet or Ingress that controls the Certificate, or nil.
func (a *Attempt) Owner() *certmanager.Owner {
	if !a.ownerRead {
		a.owner, a.ownerRead = certmanager.ControllerOf(a.Certificate, a.Cluster), true
	}
	return a.owner
}

// OwnerPropagated reports whether Karmada delivered the owner.
func (a *Attempt) OwnerPropagated() bool {
	return a.Owner() != nil && certmanager.Propagated(a.Owner())
}

// Shim is the shim that made the Certificate, or "".
func (a *Attempt) Shim() policy.Shim { return certmanager.ShimOf(a.Certificate, a.Cluster) }

// MayNotValidate reports whether the issuer has an account binding at a CA that
// is not known to validate. Such a CA often has authorized the domains beforehand.
func (a *Attempt) MayNotValidate() bool {
	bound := a.Issuer != nil && a.Issuer.GetSpec().ACME.ExternalAccountBinding != nil
	return bound && !a.CA.AlwaysValidates && !a.CA.Declared
}
