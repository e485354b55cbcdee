package engine

import (
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/stored"
)

// A Decision is an outcome together with what enforcement would do about it.
type Decision struct {
	finding.Outcome
	Action policy.Action `json:"action"`
	// AllowedBecause says why a Fail is not acted on.
	AllowedBecause string `json:"spared,omitempty"`
	// HeldBecause says why it is held, where the policy asks for a rejection or a redirect.
	HeldBecause string `json:"heldBecause,omitempty"`
	// RedirectedTo names the target of a redirect.
	RedirectedTo string `json:"redirectedTo,omitempty"`
	// Cause is the finding to report. It is the outcome's, unless that name is
	// exempt or unsure and another is not.
	Cause finding.Finding `json:"-"`
}

// Allowed is the decision to do nothing about an outcome.
func Allowed(outcome finding.Outcome) Decision {
	return Decision{Outcome: outcome, Action: policy.Allow, Cause: outcome.Finding}
}

// Allowing returns the decision to do nothing about a Fail, and says why.
func (d Decision) Allowing(why string) Decision {
	d.Action, d.AllowedBecause, d.HeldBecause = policy.Allow, why, ""
	return d
}

// A CheckResult is one check's outcome under a policy. Its Action is what enforce would do.
type CheckResult struct {
	Decision
	// Mode is Disabled for a check that ran only for a diagnosis.
	Mode policy.Mode
	// Does is what this policy does: the Action under enforce, and otherwise Allow.
	Does policy.Action
	// Name is the name that the Cause is about, or empty if it is about the whole Certificate.
	Name string

	// The remaining fields are set only for a Fail.

	// Failing lists the names that have a Fail and no exemption.
	Failing []string
	// Exempt is true if exemptions cover every failing name.
	Exempt bool
	// Deliberate is true if it could issue, and fails only because that is not this cluster's job.
	Deliberate bool
	// Unsure is true if its Order is let through to be tried, and is held only after it has got stuck and been cleared.
	Unsure bool
	// CAUnsure is true if the CA may not validate, or may see other DNS, so that it may issue all the same.
	CAUnsure bool
}

// Denies reports whether this policy keeps an Order from being placed.
func (r CheckResult) Denies() bool { return r.Does == policy.Hold || r.Does == policy.Reject }

// Annotations returns the preflight's verdict as a Certificate carries it. That is all that
// most people see, and under enforce they expect a hold, so it says why there is none.
func (r CheckResult) Annotations() stored.Preflight {
	aside := ""
	if r.Mode == policy.Enforce && r.Unsure {
		aside = " (its Order is tried first, since " + r.AllowedBecause + ")"
	}
	return stored.PreflightOf(r.Outcome, aside)
}
