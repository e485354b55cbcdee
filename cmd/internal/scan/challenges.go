package scan

import (
	"context"
	"slices"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"

	"github.com/certfence/certfence/cmd/internal/diagnosis"
	"github.com/certfence/certfence/policy/issuance"
)

// stuckChallenges gives those that cannot succeed, and those that should have by now.
func (e examination) stuckChallenges(ctx context.Context) []finding {
	open := slices.DeleteFunc(slices.Clone(e.cluster.Challenges), func(c *cmacme.Challenge) bool { return !diagnosis.Open(c) })
	return collect(ctx, open, func(challenge *cmacme.Challenge) finding {
		cert := e.cluster.CertificateOf(challenge)
		f := e.about(stuckChallenge, cmacme.ChallengeKind, challenge, cert)
		f.Hostname, f.HoldsSlot = issuance.ChallengeName(challenge), challenge.Status.Processing
		if cause, stuck := e.Stuck(ctx, e.cluster, challenge); stuck {
			return f.because(cause)
		}
		return finding{}
	})
}

func slotsHeld(findings []finding) (slots int) {
	for _, f := range findings {
		if f.HoldsSlot {
			slots++
		}
	}
	return slots
}
