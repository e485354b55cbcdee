package engine

import (
	"cmp"
	"slices"
	"time"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/preflight"
	"github.com/certfence/certfence/policy/stored"
)

const (
	// longestUnconfirmedHold bounds how long failing lookups keep an Order held.
	longestUnconfirmedHold = 6 * time.Hour
	// wakeLasts is how long after a wake, by any replica's clock, its Order is admitted without an answer from DNS.
	wakeLasts = 2 * time.Minute
)

// decideOnPreflight decides what to do about the result of the preflight checks.
func decideOnPreflight(a *certmanager.Attempt, result preflight.Result, mode policy.Mode) CheckResult {
	outcome := withEarlierFail(a, result)
	decided := decide(a, outcome, mode, func(r *draft) {
		if r.remainsAfter(boundAccount, systemResolvers, undeclaredCA, undeclaredCDN, hiddenSolver, reusedAuthorization) {
			r.Action = policy.Hold
		}
	})
	decided.CAUnsure = decided.CAUnsure || (outcome.Verdict == finding.Fail && undeclaredCA(a, outcome.Reason) != "")
	return decided
}

// withEarlierFail makes a hold end only on evidence. If the request is held for what DNS said,
// each name that DNS has not answered for keeps that Fail.
func withEarlierFail(a *certmanager.Attempt, result preflight.Result) finding.Outcome {
	if a.Request == nil || len(result.Unanswered) == 0 {
		return result.Outcome
	}
	hold, reason := stored.ReadHold(a.Request), stored.HeldFor(a.Request)
	if hold.AwaitsRetry() {
		reason = cmp.Or(reason, hold.Reason) // the status does not show the denial yet
	}
	timedOut := !hold.LookupsFailingSince.IsZero() && a.Now.Sub(hold.LookupsFailingSince) >= longestUnconfirmedHold
	// The leader wakes a request only on a verdict that admits its Order.
	woken := a.Now.Sub(stored.WokenAt(a.Certificate.Annotations)).Abs() < wakeLasts
	if !reason.Is(finding.OfDNS) || timedOut || woken {
		return result.Outcome
	}
	names := slices.Clone(result.Names)
	for i, name := range names {
		if lookup, unanswered := result.Unanswered[name.Name]; unanswered && name.Verdict != finding.Fail {
			names[i].Finding = reason.Because(
				"that was the last answer from DNS, and it counts for up to 6 hours without another: %s", lookup.Message)
		}
	}
	return finding.Worst(names)
}
