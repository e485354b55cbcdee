package diagnose

import (
	"slices"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
)

// A Subject is a Certificate that a cluster has or asks for, or a nameless one
// that stands in for the deleted Certificate of a stray Challenge.
type Subject struct {
	engine.Subject
	stray *cmacme.Challenge
}

// Subjects returns those in the pass's namespace, in order.
func (p *Pass) Subjects() (subjects []Subject) {
	for _, subject := range engine.Subjects(p.View().Store()) {
		if p.reportsOn(subject.Certificate.Namespace) {
			subjects = append(subjects, Subject{Subject: p.withDefaultIssuer(subject)})
		}
	}
	for _, challenge := range p.challenges().strays {
		subjects = append(subjects, Subject{engine.Subject{Certificate: p.certificateOf(challenge)}, challenge})
	}
	return subjects
}

// A Case is all that is found out about a Subject.
type Case struct {
	Certificate *cmapi.Certificate
	// Stored is false of a Certificate that does not exist, and Refused is true of one that the shim will never make.
	Stored, Refused bool
	// Duplicate is true where a member's shim repeats the control plane's work.
	Duplicate bool
	Enforcement

	Checks    *Checks
	Diagnosis Diagnosis
	// Open are its Challenges that have not finished.
	Open []OpenChallenge

	// topology is the engine's finding, as the engine made it.
	topology finding.Finding
}

// An OpenChallenge is diagnosed by its own solver, which may no longer be the issuer's.
type OpenChallenge struct {
	Challenge *cmacme.Challenge
	Checks    *Checks
	Diagnosis Diagnosis
}

// depth says how much of the evidence a caller wants.
type depth bool

const (
	// causeOnly skips the lookups that cannot change the cause.
	causeOnly   depth = false
	allEvidence depth = true
)

// Cases diagnoses the subjects. To save memory it keeps no Checks.
func (p *Pass) Cases(subjects []Subject) []*Case {
	cases := each(p.ctx, subjects, func(subject Subject) *Case {
		c := p.diagnose(subject, causeOnly)
		c.Checks = nil
		for i := range c.Open {
			c.Open[i].Checks = nil
		}
		return c
	})
	return present(cases) // if the context has ended
}

// Case diagnoses one subject, and keeps the evidence.
func (p *Pass) Case(s Subject) *Case { return p.diagnose(s, allEvidence) }

// Assume diagnoses a Certificate that nobody has asked for.
func (p *Pass) Assume(cert *cmapi.Certificate) *Case {
	if cert.Spec.IssuerRef.Name == "" {
		cert.Spec.IssuerRef.Name = standInName
	}
	checks := p.check(engine.Subject{Certificate: cert, Stage: certmanager.Predicted}, allEvidence)
	return &Case{Certificate: cert, Enforcement: checks.enforcement, Checks: checks, Diagnosis: p.fromChecks(checks)}
}

func (p *Pass) diagnose(s Subject, depth depth) *Case {
	cert := s.Certificate
	if s.stray != nil {
		open := p.diagnoseChallenge(s.stray, cert, depth)
		return &Case{
			Certificate: cert, Enforcement: open.Checks.enforcement, Checks: open.Checks, Open: []OpenChallenge{open},
		}
	}
	checks := p.check(s.Subject, depth)
	c := &Case{
		Certificate: cert, Stored: s.Stage != certmanager.Predicted, Refused: s.Refused(),
		Duplicate:   p.IssuedOnControlPlane(certmanager.SecretOf(cert)) != nil && p.MadeByShim(cert),
		Enforcement: checks.enforcement, Checks: checks, topology: checks.engineTopology,
	}
	if !c.Stored {
		c.Diagnosis = p.notCreated(c)
		return c
	}
	c.Diagnosis = p.currentIssuance(cert, checks).diagnose()
	for _, challenge := range p.ChallengesOf(cert) {
		if Unfinished(challenge) {
			c.Open = append(c.Open, p.diagnoseChallenge(challenge, cert, depth))
		}
	}
	// A Certificate with open Challenges is not stuck itself, however old it is. They go by their own age.
	if len(c.Open) > 0 {
		c.Diagnosis.Stuck = false
		c.Diagnosis.causes = slices.DeleteFunc(c.Diagnosis.causes, func(cause Cause) bool {
			return cause.Source == FromStatus && cause.Verdict != finding.Fail
		})
	}
	return c
}

func (p *Pass) diagnoseChallenge(challenge *cmacme.Challenge, cert *cmapi.Certificate, depth depth) OpenChallenge {
	checks := p.check(engine.Subject{Certificate: p.certificateOf(challenge), Challenge: challenge}, depth)
	open := OpenChallenge{Challenge: challenge, Checks: checks}
	if depth == causeOnly && checks.decided() {
		open.Diagnosis = p.fromChecks(checks)
		open.Diagnosis.Stuck = overdue(challenge.CreationTimestamp.Time, p.Now)
		return open
	}
	issuance := p.currentIssuance(cert, checks)
	issuance.Open = p.newChallenge(challenge, checks)
	open.Diagnosis = issuance.diagnose()
	return open
}

// diagnose adds what the rules find to what the checks found.
func (i *Issuance) diagnose() Diagnosis {
	cert := i.Certificate
	d := i.fromChecks(i.checks)
	d.Stuck = i.Stuck() || (i.Open == nil && pastRenewal(cert, i.Now))
	d.settled = i.Open == nil && Settled(cert)
	if !d.settled {
		d.complaint = i.Complaint()
	}
	if i.Open != nil {
		d.causes = i.Open.weigh(d.causes, d.Stuck)
	}
	d.causes = append(d.causes, i.causes()...)
	if certmanager.IssuerOf(cert).Kind == cmapi.IssuerKind {
		for j, cause := range d.causes {
			d.causes[j].InOwnIssuer = cause.Reason.Is(finding.OfIssuer)
		}
	}
	return d
}
