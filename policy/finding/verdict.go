package finding

import (
	"slices"
)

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
