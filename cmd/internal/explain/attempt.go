package explain

import (
	"cmp"
	"context"
	"slices"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/cmd/internal/diagnosis"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/issuance"
)

// attempt draws cert-manager's latest try, and gives the name's Challenge if that is still open.
func (t *tracer) attempt(ctx context.Context, c *fleet.Cluster, cert *cmapi.Certificate) (links []*link, open *cmacme.Challenge) {
	// Each link hangs from the one before, whichever of them a dump has left out.
	tail := &links
	extend := func(l *link) { *tail, tail = append(*tail, l), &l.Links }

	if requests := fleet.Owned[*cmapi.CertificateRequest](c, cert); len(requests) > 0 {
		request := slices.MaxFunc(requests, func(a, b *cmapi.CertificateRequest) int { return a.CreationTimestamp.Compare(b.CreationTimestamp.Time) })
		orders := fleet.Owned[*cmacme.Order](c, request)
		extend(requestLink(request, len(orders) > 0))
		for _, order := range orders {
			extend((&link{Kind: cmacme.OrderKind, Name: order.Name, State: state(order.Status.State, order.Status.Reason)}).passedIf(order.Status.State == cmacme.Valid))
		}
	}
	name := t.nameIn(cert)
	for _, challenge := range c.Challenges {
		if challenge.Namespace == cert.Namespace && issuance.ChallengeName(challenge) == name && c.CertificateOf(challenge).Name == cert.Name {
			*tail = append(*tail, t.challenge(ctx, c, challenge))
			if diagnosis.Open(challenge) {
				open = challenge
			}
		}
	}
	return links, open
}

func requestLink(request *cmapi.CertificateRequest, ordered bool) *link {
	l := &link{Kind: cmapi.CertificateRequestKind, Name: request.Name, State: "new"}
	for _, condition := range request.Status.Conditions {
		if condition.Type == cmapi.CertificateRequestConditionReady {
			issued := condition.Reason == cmapi.CertificateRequestReasonIssued
			l.passedIf(issued).State = strings.ToLower(condition.Reason)
			// With no Order to speak for it, this is where a hold or a refusal shows.
			if !issued && !ordered {
				l.State += ": " + condition.Message
			}
		}
	}
	return l
}

func (t *tracer) challenge(ctx context.Context, c *fleet.Cluster, challenge *cmacme.Challenge) *link {
	status := challenge.Status
	symptom := strings.TrimPrefix(status.Reason, "Waiting for "+string(challenge.Spec.Type)+" challenge propagation: ")
	l := (&link{Kind: cmacme.ChallengeKind, Name: challenge.Name, State: state(status.State, symptom)}).passedIf(status.State == cmacme.Valid)
	if !diagnosis.Open(challenge) {
		return l
	}
	if !status.Processing {
		l.State = "waiting for a slot"
	}
	// Every other cause has a link of its own.
	if cause, _ := t.Stuck(ctx, c, challenge); slices.Contains([]policy.Reason{diagnosis.WaitingForSlot, diagnosis.Unexplained}, cause.Reason) {
		l.judged(cause.Finding)
	}
	return l
}

func state(s cmacme.State, reason string) string {
	if reason == "" || s == cmacme.Valid {
		return cmp.Or(string(s), "new")
	}
	return cmp.Or(string(s), "new") + ": " + reason
}
