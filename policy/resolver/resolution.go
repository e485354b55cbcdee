package resolver

import (
	"time"

	"github.com/certfence/certfence/policy/preflight"
)

// How long answers are cached, whatever their TTLs.
const (
	minLifetime = time.Second
	maxLifetime = 5 * time.Minute
	// An absent record is the one that a tenant is about to add.
	maxNegativeLifetime = 30 * time.Second
	failureLifetime     = 5 * time.Second
)

// Why lookups fail, besides other error codes. The wording is fixed, so that a fault
// that lasts gives the same message each time.
const (
	problemServfail         = "SERVFAIL"
	problemTimeout          = "no reply"
	problemGarbled          = "no valid reply"
	problemUnreachable      = "cannot connect"
	problemTruncated        = "truncated, and no whole reply over TCP"
	problemMalformed        = "malformed record"
	problemNotRecursive     = "it does not recurse"
	problemUnreliable       = "filtered or stale answer"
	problemLongChain        = "too many aliases"
	problemValidation       = "its DNSSEC validation fails even for the root zone"
	problemNoServers        = "resolv.conf is unreadable or names no server"
	problemOverloaded       = "too many lookups are waiting"
	problemTooManyQuestions = "the name needs too many lookups"
	problemPanic            = "internal error"
	problemClosed           = "shutting down"
)

// A resolution is an answer with the lowest TTL of the records behind it.
type resolution struct {
	preflight.Answer
	ttl time.Duration
	// hasRecords is set if there are records of the type asked for.
	hasRecords bool
}

func failure(problem string) resolution {
	return resolution{Answer: preflight.Answer{Status: preflight.Failed, Problem: problem}}
}

func (r resolution) timedOut() bool {
	return r.Problem == problemTimeout || r.Problem == problemGarbled
}

// lifetime is how long the resolution may be cached.
func (r resolution) lifetime() time.Duration {
	switch {
	case r.Status == preflight.Failed || r.Status == preflight.Bogus:
		return failureLifetime
	case r.hasRecords:
		return min(max(r.ttl, minLifetime), maxLifetime)
	default:
		return min(max(r.ttl, minLifetime), maxNegativeLifetime)
	}
}

// label is the result given to Options.OnQuery.
func (r resolution) label() string {
	switch {
	case r.timedOut():
		return "timeout"
	case r.Status == preflight.Failed:
		return "error"
	case r.Status == preflight.Bogus || r.Status == preflight.Looped:
		return "broken"
	case r.hasRecords:
		return "answer"
	default:
		return "negative"
	}
}
