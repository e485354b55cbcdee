// Package policy is certfence's vocabulary: roles, verdicts, reasons and
// actions, and the policy that operators write to choose among them.
package policy

import (
	"fmt"
	"slices"
)

// A Role is the kind of cluster that certfence guards.
type Role string

// The roles.
const (
	Member       Role = "member"
	ControlPlane Role = "control-plane"
	Standalone   Role = "standalone"
)

// ParseRole reads a role as typed on the command line.
func ParseRole(text string) (Role, error) {
	if role := Role(text); role == Member || role == ControlPlane || role == Standalone {
		return role, nil
	}
	return "", fmt.Errorf("unknown role %q: use member, control-plane or standalone", text)
}

// ChecksTopology is false on the control plane, where a solver controller of
// the operator's own may be serving the challenges.
func (r Role) ChecksTopology() bool { return r != ControlPlane }

// ChecksPreflight is false on members, which do not talk to the CA.
func (r Role) ChecksPreflight() bool { return r != Member }

// A Verdict grades a finding. Only Fail is ever acted on.
type Verdict string

// The verdicts, worst first.
const (
	Fail          Verdict = "Fail"
	Warn          Verdict = "Warn"
	Unknown       Verdict = "Unknown"
	Pass          Verdict = "Pass"
	NotApplicable Verdict = "NotApplicable"
)

var bestToWorst = []Verdict{NotApplicable, Pass, Unknown, Warn, Fail}

// Compare orders verdicts from best to worst. The empty one comes before all.
func (v Verdict) Compare(other Verdict) int {
	return slices.Index(bestToWorst, v) - slices.Index(bestToWorst, other)
}

// WorseThan reports whether v outranks other.
func (v Verdict) WorseThan(other Verdict) bool { return v.Compare(other) > 0 }

// An Action is what enforcement does about a Certificate.
type Action string

// The actions.
const (
	Allow    Action = "allow"
	Reject   Action = "reject"
	Hold     Action = "hold"
	Redirect Action = "redirect"
)

// A Finding is the answer to one check. Its message says what was seen, what
// was expected and what to change.
type Finding struct {
	Verdict Verdict `json:"verdict"`
	Reason  Reason  `json:"reason"`
	Message string  `json:"message"`
	// Remedy is given for a fault that one DNS record fixes.
	Remedy Remedy `json:"remedy,omitzero"`
}

// A Remedy is a DNS record that can be typed in as it stands.
type Remedy struct {
	Type  string `json:"type"`
	Name  string `json:"name"`
	Value string `json:"value"`
}

// Likely lowers a Fail to a Warn, for a fault that is not certain.
func (f Finding) Likely() Finding {
	if f.Verdict == Fail {
		f.Verdict = Warn
	}
	return f
}

// String gives the finding as it stands in denials and Events.
func (f Finding) String() string { return string(f.Reason) + ": " + f.Message }

// A NameFinding is a finding about one DNS name or IP address.
type NameFinding struct {
	Name string `json:"name"`
	Finding
}

// An Outcome is a Certificate's finding, with those of its names if it got that far.
type Outcome struct {
	Finding
	Names []NameFinding `json:"names"`
}

// Whole is the outcome of a finding that concerns no name in particular.
func Whole(finding Finding) Outcome { return Outcome{Finding: finding, Names: []NameFinding{}} }

// Worst is the outcome for a Certificate with these names: the first of the worst.
func Worst(names []NameFinding) Outcome {
	outcome := Outcome{Names: names}
	for _, name := range names {
		if name.Verdict.WorseThan(outcome.Verdict) {
			outcome.Finding = name.Finding
		}
	}
	return outcome
}

// A Decision is an outcome together with what enforcement would do about it.
type Decision struct {
	Outcome
	Action Action `json:"action"`
	// Spared says why a Fail is not acted on.
	Spared string `json:"spared,omitempty"`
	// HeldBecause says why it is held, where the policy asks for a rejection or a redirect.
	HeldBecause string `json:"heldBecause,omitempty"`
	// RedirectedTo names the target of a redirect.
	RedirectedTo string `json:"redirectedTo,omitempty"`
	// Cause is the finding to report. It is the outcome's, unless that name is
	// spared and another is not.
	Cause Finding `json:"-"`
}

// Allowed is the decision to do nothing about an outcome.
func Allowed(outcome Outcome) Decision {
	return Decision{Outcome: outcome, Action: Allow, Cause: outcome.Finding}
}

// Sparing returns the decision to do nothing about a Fail, and says why.
func (d Decision) Sparing(why string) Decision {
	d.Action, d.Spared, d.HeldBecause = Allow, why, ""
	return d
}
