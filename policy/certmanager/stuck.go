package certmanager

import (
	"strings"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
)

// What counts as stuck, in the metrics and the commands alike.
const (
	// SelfCheckGrace is how long a healthy Challenge may fail its self-check.
	SelfCheckGrace = 2 * time.Minute
	// OverdueAfter is how long a Challenge or a first issuance may take with no fault in sight.
	OverdueAfter = 5 * time.Minute
	// StalledAfter is how long any issuance may take, its wait for a slot included.
	StalledAfter = 15 * time.Minute
)

// Open reports whether cert-manager is still working on a Challenge, or has yet to.
func Open(challenge *cmacme.Challenge) bool {
	switch challenge.Status.State {
	case cmacme.Valid, cmacme.Invalid, cmacme.Expired, cmacme.Errored:
		return false
	default:
		return true
	}
}

// FailsSelfCheck reports whether a Challenge holds a slot, and cert-manager cannot fetch what it has presented.
func FailsSelfCheck(challenge *cmacme.Challenge) bool {
	return challenge.Status.Processing && Open(challenge) && challenge.DeletionTimestamp == nil &&
		strings.Contains(challenge.Status.Reason, " challenge propagation: ")
}

// PresentedBy returns a time by which a presented Challenge had left the queue. Where cert-manager
// does not record that, it is the last write that managedFields show, or else the creation.
func PresentedBy(challenge *cmacme.Challenge) time.Time {
	if at := challenge.Status.PresentedAt; at != nil {
		return at.Time
	}
	latest := challenge.CreationTimestamp.Time
	for _, entry := range challenge.ManagedFields {
		if entry.Time != nil && entry.Time.After(latest) {
			latest = entry.Time.Time
		}
	}
	return latest
}

// StuckAt returns the symptom of a Challenge that has failed its self-check for too long, and otherwise "".
func StuckAt(challenge *cmacme.Challenge, now time.Time) Symptom {
	if now.Sub(challenge.CreationTimestamp.Time) <= SelfCheckGrace {
		return ""
	}
	return SymptomOf(challenge)
}
