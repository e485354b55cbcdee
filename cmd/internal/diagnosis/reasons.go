package diagnosis

import (
	"fmt"
	"time"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/policy"
)

// Reasons that only a view of the whole fleet, or of its history, can give.
const (
	IssuedTwice         policy.Reason = "IssuedTwice"
	IssuanceFailed      policy.Reason = "IssuanceFailed"
	IssuerNotReady      policy.Reason = "IssuerNotReady"
	NoCertificate       policy.Reason = "NoCertificate"
	SecretNotIssued     policy.Reason = "SecretNotIssued"
	SecretNotPropagated policy.Reason = "SecretNotPropagated"
	Unexplained         policy.Reason = "Unexplained"
	WaitingForSlot      policy.Reason = "WaitingForSlot"
)

// Find makes a finding for one of these reasons, whose verdict depends on the case.
func Find(verdict policy.Verdict, reason policy.Reason, format string, args ...any) policy.Finding {
	return policy.Finding{Verdict: verdict, Reason: reason, Message: cli.Clean(fmt.Sprintf(format, args...))}
}

// An Actor is who must act on a finding.
type Actor string

// The actors.
const (
	Platform Actor = "platform"
	Tenant   Actor = "tenant"
)

// ActorFor gives the tenant what is wrong with a name or its DNS, and the platform the rest.
func ActorFor(reason policy.Reason) Actor {
	switch reason {
	case policy.PointsElsewhere, policy.NoSuchName, policy.NoAddress, policy.DanglingCNAME, policy.CNAMELoop,
		policy.ReservedAddress, policy.DNSSECBogus, policy.CAAForbids, policy.InvalidName, policy.RedundantName,
		policy.PartlyElsewhere, policy.BehindProxy, policy.ResolversDisagree, policy.TooManyNames:
		return Tenant
	default:
		return Platform
	}
}

// patience is how long an issuance may take before it counts as stuck with no fault in sight.
const patience = 5 * time.Minute

// Overdue reports whether something that began then should have finished.
func (d *Doctor) Overdue(since time.Time) bool { return d.Now.Sub(since) > patience }
