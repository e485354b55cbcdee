package diagnosis

import (
	"context"
	"slices"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/cmd/internal/history"
	"github.com/certfence/certfence/cmd/internal/judge"
	"github.com/certfence/certfence/policy/attempt"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
)

// A Subject is a Certificate that a cluster has or asks for, or a nameless one
// that stands in for the deleted Certificate of a stray Challenge.
type Subject struct {
	engine.Subject
	stray *cmacme.Challenge
	// causeOnly skips the lookups that cannot change the cause.
	causeOnly bool
}

// judgedAtOnce is high because judging is mostly waiting for DNS.
const judgedAtOnce = 256

// Subjects gives those in the fleet's namespace, in order.
func (e *Examination) Subjects() (subjects []Subject) {
	for _, subject := range engine.Subjects(e.Cluster.Store) {
		if namespace := e.Fleet.Namespace; namespace == "" || subject.Certificate.Namespace == namespace {
			subjects = append(subjects, Subject{Subject: subject})
		}
	}
	for _, challenge := range e.strays {
		nameless := engine.Subject{Certificate: e.Cluster.CertificateOf(challenge)}
		subjects = append(subjects, Subject{Subject: nameless, stray: challenge})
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

	topologyFails bool
}

// An OpenChallenge is judged by its own solver, which may no longer be the issuer's.
type OpenChallenge struct {
	Challenge *cmacme.Challenge
	Checks    *Checks
	Diagnosis Diagnosis
}

// Cases diagnoses every subject, and keeps no Checks. It fails only if the context ends.
func (e *Examination) Cases(ctx context.Context) ([]*Case, error) {
	// A goroutine for each subject would spend much of its time growing its stack.
	subjects := e.Subjects()
	chunks := slices.Collect(slices.Chunk(subjects, len(subjects)/judgedAtOnce+1))
	byChunk, err := judge.Each(ctx, chunks, func(chunk []Subject) (cases []*Case) {
		for _, subject := range chunk {
			subject.causeOnly = true
			c := e.Case(ctx, subject)
			c.Checks = nil
			for i := range c.Open {
				c.Open[i].Checks = nil
			}
			cases = append(cases, c)
		}
		return cases
	})
	return slices.Concat(byChunk...), err
}

// Case diagnoses a subject and its open Challenges.
func (e *Examination) Case(ctx context.Context, s Subject) *Case {
	cert := s.Certificate
	if s.stray != nil {
		open := e.challenge(ctx, s.stray, s)
		return &Case{
			Certificate: cert, Enforcement: open.Checks.enforcement, Checks: open.Checks, Open: []OpenChallenge{open},
		}
	}
	checks := e.evaluate(ctx, s.Subject, s.causeOnly)
	c := &Case{
		Certificate: cert, Stored: s.Stage != attempt.Predicted, Refused: s.Refused(),
		Duplicate:   e.issuedOnControlPlane(secretOf(cert)) && e.MadeByShim(cert),
		Enforcement: checks.enforcement, Checks: checks, topologyFails: checks.Topology.Verdict == finding.Fail,
	}
	if !c.Stored {
		c.Diagnosis = e.notCreated(ctx, c)
		return c
	}
	attempt := e.currentAttempt(cert)
	c.Diagnosis = e.diagnose(ctx, checks, attempt)
	for _, challenge := range e.ChallengesOf(cert) {
		if history.Unfinished(challenge) {
			c.Open = append(c.Open, e.challenge(ctx, challenge, s))
		}
	}
	// A Certificate with open Challenges is not stuck itself, however old it is. They are judged by their own age.
	if len(c.Open) > 0 {
		c.Diagnosis.Stuck = false
		c.Diagnosis.causes = slices.DeleteFunc(c.Diagnosis.causes, func(cause Cause) bool {
			return cause.Source == FromHistory && cause.Verdict != finding.Fail
		})
	}
	return c
}

// Assume diagnoses a Certificate that nobody has asked for.
func (e *Examination) Assume(ctx context.Context, cert *cmapi.Certificate) *Case {
	subject := engine.Subject{Certificate: cert, Stage: attempt.Predicted}
	if cert.Spec.IssuerRef.Name == "" {
		cert.Spec.IssuerRef.Name = standInName
	}
	checks := e.evaluate(ctx, subject, false)
	return &Case{Certificate: cert, Enforcement: checks.enforcement, Checks: checks, Diagnosis: e.weigh(ctx, checks)}
}

func (e *Examination) challenge(ctx context.Context, challenge *cmacme.Challenge, of Subject) OpenChallenge {
	subject := engine.Subject{Certificate: e.Cluster.CertificateOf(challenge), Challenge: challenge}
	checks := e.evaluate(ctx, subject, of.causeOnly)
	if of.causeOnly && checks.decided() {
		d := e.weigh(ctx, checks)
		d.Stuck = history.Overdue(challenge.CreationTimestamp.Time, e.Now)
		return OpenChallenge{Challenge: challenge, Checks: checks, Diagnosis: d}
	}
	attempt := e.currentAttempt(of.Certificate)
	attempt.Open = e.openChallenge(ctx, challenge, checks)
	d := e.diagnose(ctx, checks, attempt)
	if checks.suspect.Reason != "" && d.Stuck && certmanager.SymptomOf(challenge) == certmanager.Symptom404 {
		d.causes = append(d.causes, checks.suspect)
	}
	return OpenChallenge{Challenge: challenge, Checks: checks, Diagnosis: d}
}

// diagnose adds what has happened to what the checks find.
func (e *Examination) diagnose(ctx context.Context, checks *Checks, attempt history.Issuance) Diagnosis {
	d := e.weigh(ctx, checks)
	d.Stuck, d.settled = attempt.Stuck(), attempt.Open == nil && history.Settled(attempt.Certificate)
	if !d.settled {
		d.complaint = attempt.Complaint()
	}
	if f := history.Read(attempt); f.Reason != "" {
		cause := NewCause(FromHistory, "", f)
		if attempt.Open != nil {
			cause.Name = certmanager.ChallengeName(attempt.Open.Challenge)
		}
		d.causes = append(d.causes, cause)
	}
	if attempt.Open != nil {
		d.causes = withoutRefuted(d.causes, attempt.Open)
	}
	e.relateToIssuer(d.causes, attempt.Certificate)
	return d
}

// withoutRefuted weighs what the checks suspect against what a Challenge shows.
func withoutRefuted(causes []Cause, open *history.Challenge) []Cause {
	for i, c := range causes {
		if c.Reason == finding.IngressNotServed && open.ServedAtName() {
			causes[i].yields = true
		}
	}
	misplacing := []finding.Reason{finding.OtherDNSProvider, finding.ChallengeAliasIgnored, finding.ChallengeAliasElsewhere}
	return slices.DeleteFunc(causes, func(c Cause) bool {
		return c.Verdict == finding.Warn && slices.Contains(misplacing, c.Reason) && open.RecordIsPublic()
	})
}
