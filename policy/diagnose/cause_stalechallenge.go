package diagnose

import (
	"cmp"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// staleChallenge finds a Challenge that nothing will finish or replace, and that keeps its name from issuing.
func staleChallenge(i *Issuance) finding.Finding {
	if !i.Stuck() {
		return finding.Finding{}
	}
	if open := i.Open; open != nil {
		if why, cure := i.staleness(open.Challenge); why != "" {
			return finding.StaleChallenge.Because("Challenge %s/%s for %s %s, and blocks any other for the name; %s",
				open.Namespace, open.Name, open.name(), why, cure)
		}
		if rival := open.rival(); rival != nil {
			if why, cure := i.staleness(rival); why != "" {
				return finding.StaleChallenge.Because("%s waits for Challenge %s/%s, which %s; %s",
					open.name(), rival.Namespace, rival.Name, why, cure)
			}
		}
	}
	// A failed validation ends its Order at the CA. Any other dead Challenge leaves it pending for good.
	challenge := i.deadChallenge()
	if challenge == nil || challenge.Status.State == cmacme.Invalid || i.failed() {
		return finding.Finding{}
	}
	target := "Challenge " + challenge.Namespace + "/" + challenge.Name
	if i.Order != nil {
		target = "Order " + i.Order.Namespace + "/" + i.Order.Name
	}
	return finding.StaleChallenge.Because(
		"Challenge %s for %s is %s (%s), yet its Order still waits for it, so nothing retries; delete %s",
		challenge.Name, certmanager.ChallengeName(challenge), challenge.Status.State,
		cmp.Or(ChallengeError(challenge), "no reason given"), target)
}

// staleness says why a Challenge that still counts as running is of no use, or returns "".
func (p *Pass) staleness(c *cmacme.Challenge) (why, cure string) {
	saying := ""
	if text := ChallengeError(c); text != "" {
		saying = " (" + text + ")"
	}
	const removeFinalizer = "remove its finalizer, and any record or solver that it left behind"
	switch {
	case c.DeletionTimestamp != nil:
		return "cannot finish being deleted" + saying, removeFinalizer
	case !certmanager.Open(c):
		return "is " + string(c.Status.State) + " but was never cleaned up" + saying,
			"delete it, and if it stays, " + removeFinalizer
	case p.orphaned(c):
		return "belongs to no current Order" + saying, "delete that Challenge"
	default:
		return "", ""
	}
}

// orphaned reports whether a Challenge's Order is gone, or has been replaced by that of a later request.
func (p *Pass) orphaned(challenge *cmacme.Challenge) bool {
	view := p.View()
	if !view.Visible(cluster.Order, challenge.Namespace) {
		return false
	}
	order := cluster.Controller[*cmacme.Order](view, challenge)
	if order == nil {
		return view.Err() == nil
	}
	request := cluster.Controller[*cmapi.CertificateRequest](view, order)
	if request == nil {
		return false
	}
	cert := cluster.Controller[*cmapi.Certificate](view, request)
	return cert != nil && p.latestRequest(cert) != request
}

// deadChallenge is the first of the Order's Challenges that ended badly, or nil.
func (i *Issuance) deadChallenge() *cmacme.Challenge {
	for _, challenge := range i.Challenges {
		if dead(challenge.Status.State) {
			return challenge
		}
	}
	return nil
}
