package explain

import (
	"cmp"
	"slices"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/diagnose"
)

// drawAttempt draws cert-manager's latest attempt.
// A dump may leave out the request or the Order, so each link hangs from the last one drawn.
func (t *tracer) drawAttempt(d *drawing, c *diagnose.Case) {
	tail := d.root
	extend := func(l *link) {
		tail.add(l)
		tail = l
	}
	var challenges []*cmacme.Challenge
	if c.Stored {
		attempt := t.LatestIssuance(c.Certificate)
		if attempt.Request != nil {
			extend(requestLink(attempt.Request, attempt.Order != nil))
		}
		if order := attempt.Order; order != nil {
			extend(acmeLink(cmacme.OrderKind, order.Name, order.Status.State, diagnose.Quote(order.Status.Reason)))
		}
		challenges = t.ChallengesOf(c.Certificate)
	}
	names := t.namesIn(c.Certificate)
	for _, challenge := range challenges {
		ours := slices.Contains(names, certmanager.ChallengeName(challenge))
		if !diagnose.Unfinished(challenge) && (ours || challenge.Status.State != cmacme.Valid) {
			tail.add(challengeLink(challenge))
		}
	}
	for _, open := range c.Open {
		l := challengeLink(open.Challenge)
		tail.add(l)
		d.challenges = append(d.challenges, drawnChallenge{l, open.Diagnosis})
	}
}

func requestLink(request *cmapi.CertificateRequest, ordered bool) *link {
	l := &link{Kind: cmapi.CertificateRequestKind, Name: request.Name, State: "new"}
	for _, condition := range request.Status.Conditions {
		if condition.Type == cmapi.CertificateRequestConditionReady {
			issued := condition.Reason == cmapi.CertificateRequestReasonIssued
			l.passedIf(issued).State = strings.ToLower(condition.Reason)
			// Without an Order, this is where a hold or a refusal shows.
			if !issued && !ordered {
				l.State += ": " + diagnose.Quote(condition.Message)
			}
		}
	}
	return l
}

func challengeLink(challenge *cmacme.Challenge) *link {
	l := acmeLink(cmacme.ChallengeKind, challenge.Name, challenge.Status.State, diagnose.ChallengeError(challenge))
	if certmanager.Open(challenge) && !challenge.Status.Processing {
		l.State = "waiting for a slot"
	}
	return l
}

func acmeLink(kind, name string, state cmacme.State, reason string) *link {
	l := &link{Kind: kind, Name: name, State: cmp.Or(string(state), "new")}
	if reason != "" && state != cmacme.Valid {
		l.State += ": " + reason
	}
	return l.passedIf(state == cmacme.Valid)
}
