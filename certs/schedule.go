package certs

import (
	"time"
)

// maxWait bounds the harm of a clock that jumps, since timers do not follow it.
const maxWait = 5 * time.Minute

// A schedule paces rotation. Its steps shrink with a short lifetime, so that
// they always fit in the last third of it.
type schedule struct{ lifetime time.Duration }

// settle is how long API servers get to load a new bundle before a replica relies on it.
func (s schedule) settle() time.Duration { return min(s.lifetime/10, 20*time.Second) }

// handover is how long a CA whose key is lost stays trusted, for the replicas that still serve under it.
func (s schedule) handover() time.Duration { return 4 * s.settle() }

// untilNextStep is how long it will be before time alone changes the keyring or the choice of issuer.
func (s schedule) untilNextStep(ring keyring, trusted trustRecord, now time.Time) time.Duration {
	var steps []time.Time
	for _, ca := range ring {
		steps = append(steps, ca.successorDue(), ca.created().Add(s.handover()), ca.certificate.NotAfter)
	}
	for _, since := range trusted {
		steps = append(steps, since.Add(s.settle()))
	}
	wait := maxWait
	for _, step := range steps {
		if !step.Before(now) {
			wait = min(wait, step.Sub(now))
		}
	}
	return wait
}
