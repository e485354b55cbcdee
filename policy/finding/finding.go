// Package finding is what certfence says about a certificate: a verdict, a reason and a message.
package finding

import (
	"cmp"
	"time"
)

// A Finding is the answer to one check. It is not changed once it is made. Its message says what
// was seen, what was expected and what to change, and is only ever printed.
type Finding struct {
	Verdict Verdict `json:"verdict"`
	Reason  Reason  `json:"reason"`
	Message string  `json:"message"`
	// Seen is the Message without its advice, if that was added by Advising.
	Seen string `json:"-"`
	// Remedy is given for a fault that one DNS record fixes.
	Remedy Remedy `json:"remedy,omitzero"`
	// Upstream is cert-manager's or the CA's own text, where the finding rests on one.
	Upstream string `json:"-"`
	// RetryAt is when the CA accepts another order, if it has said so.
	RetryAt time.Time `json:"-"`
	// Actor is set where it is not the reason's usual one.
	Actor Actor `json:"-"`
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

// As returns the finding with another of its reason's verdicts.
func (f Finding) As(verdict Verdict) Finding {
	f.Verdict = verdict
	return f
}

// Advising returns the finding with advice after what was seen, in place of any that Advising added before.
func (f Finding) Advising(advice string) Finding {
	f.Seen = cmp.Or(f.Seen, f.Message)
	f.Message = Printable(f.Seen+"; "+advice, maxMessageBytes)
	return f
}

// For returns the finding addressed to someone other than its reason's usual actor.
func (f Finding) For(actor Actor) Finding {
	f.Actor = actor
	return f
}

// Quoting returns the finding with the text of cert-manager or the CA that its message quotes.
func (f Finding) Quoting(upstream string) Finding {
	f.Upstream = upstream
	return f
}

// Who is who must act.
func (f Finding) Who() Actor { return cmp.Or(f.Actor, f.Reason.Who()) }

// Found reports whether this is a finding at all. A check that has nothing to say returns the zero Finding.
func (f Finding) Found() bool { return f.Reason != "" }

// String returns the finding as it stands in denials and Events.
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
func Whole(f Finding) Outcome { return Outcome{Finding: f, Names: []NameFinding{}} }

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

// Worse prefers the first of two equals.
func Worse(first, second Finding) Finding {
	if second.Verdict.WorseThan(first.Verdict) {
		return second
	}
	return first
}
