package diagnose

import (
	"github.com/certfence/certfence/policy/finding"
)

// challengeNotPresented quotes the error that keeps cert-manager from publishing the route or the record.
func challengeNotPresented(i *Issuance) finding.Finding {
	c := i.Open
	if c == nil || !i.Stuck() {
		return finding.Finding{}
	}
	text := ChallengeError(c.Challenge)
	if text == "" {
		return finding.Finding{}
	}
	// Each HTTP-01 self-check presents again, so the API server's refusal can come later too.
	refusedLater := !c.byDNS() && containsAny(text, " is forbidden: ", "admission webhook")
	if c.selfChecking() && !refusedLater {
		return finding.Finding{}
	}
	return finding.ChallengeNotPresented.Because("cert-manager cannot publish the challenge for %s: %s", c.name(),
		i.withCure(unpresented, text)).Quoting(text)
}
