package history

import (
	"cmp"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// staleChallenge finds a Challenge that nothing will finish or replace, and that keeps its name from issuing.
func staleChallenge(i Issuance) finding.Finding {
	if !i.Stuck() {
		return finding.Finding{}
	}
	if open := i.Open; open != nil {
		if why, cure := open.staleness(); why != "" {
			return finding.StaleChallenge.Because("Challenge %s/%s for %s %s, and blocks any other for the name; %s",
				open.Namespace, open.Name, open.name(), why, cure)
		}
		if rival := open.Rival; rival != nil {
			if why, cure := rival.staleness(); why != "" {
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

// staleness says why a Challenge that still counts as running is of no use, or gives "".
func (c *Challenge) staleness() (why, cure string) {
	saying := ""
	if text := ChallengeError(c.Challenge); text != "" {
		saying = " (" + text + ")"
	}
	const removeFinalizer = "remove its finalizer, and any record or solver that it left behind"
	switch {
	case c.DeletionTimestamp != nil:
		return "cannot finish being deleted" + saying, removeFinalizer
	case !certmanager.Open(c.Challenge):
		return "is " + string(c.Status.State) + " but was never cleaned up" + saying,
			"delete it, and if it stays, " + removeFinalizer
	case c.Orphaned:
		return "belongs to no current Order" + saying, "delete that Challenge"
	default:
		return "", ""
	}
}

// deadChallenge is the first of the Order's Challenges that ended badly, or nil.
func (i Issuance) deadChallenge() *cmacme.Challenge {
	for _, challenge := range i.Challenges {
		if dead(challenge.Status.State) {
			return challenge
		}
	}
	return nil
}
