package stored

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/certfence/certfence/policy/finding"
)

// The annotations.
const (
	VerdictKey = "certfence.io/preflight"
	ReasonKey  = "certfence.io/preflight-reason"
	DetailKey  = "certfence.io/preflight-detail"
)

// maxNamesBytes bounds the detail, which cert-manager copies to each request and Order.
const maxNamesBytes = 4096

// A Preflight is the verdict as three annotations of a Certificate give it. The zero Preflight is none.
// It is for people and their tools: certfence never decides by it.
type Preflight struct {
	Verdict, Reason, Detail string
}

type detail struct {
	// Message is given where it is not just the first name's.
	Message string `json:"message,omitempty"`
	// Names come worst first.
	Names   []nameDetail `json:"names"`
	Omitted int          `json:"omitted,omitempty"`
}

type nameDetail struct {
	Name    string          `json:"name"`
	Verdict finding.Verdict `json:"verdict"`
	Reason  finding.Reason  `json:"reason"`
	Message string          `json:"message,omitempty"`
	Remedy  finding.Remedy  `json:"remedy,omitzero"`
}

// PreflightOf makes the annotations for an outcome. The aside follows its message.
func PreflightOf(outcome finding.Outcome, aside string) Preflight {
	names := slices.Clone(outcome.Names)
	slices.SortStableFunc(names, func(a, b finding.NameFinding) int { return b.Verdict.Compare(a.Verdict) })
	d := detail{Names: []nameDetail{}}
	if message := outcome.Message + aside; len(names) == 0 || names[0].Message != message {
		d.Message = message
	}
	room := maxNamesBytes
	for _, name := range names {
		entry := nameDetail{Name: finding.Printable(name.Name, 260), Verdict: name.Verdict, Reason: name.Reason}
		// A passing name's message would only add addresses that go stale.
		if name.Verdict != finding.Pass {
			entry.Message, entry.Remedy = name.Message, name.Remedy
		}
		room -= len(encode(entry)) + 1
		if room < 0 && len(d.Names) > 0 {
			break
		}
		d.Names = append(d.Names, entry)
	}
	d.Omitted = len(names) - len(d.Names)
	return Preflight{Verdict: string(outcome.Verdict), Reason: string(outcome.Reason), Detail: encode(d)}
}

func encode[T detail | nameDetail | Problem](value T) string {
	encoded, _ := json.Marshal(value) // plain data always encodes
	return string(encoded)
}

// ReadPreflight reads the verdict from an object's annotations.
func ReadPreflight(annotations map[string]string) Preflight {
	return Preflight{Verdict: annotations[VerdictKey], Reason: annotations[ReasonKey], Detail: annotations[DetailKey]}
}

// Annotations gives the verdict by key.
func (s Preflight) Annotations() map[string]string {
	return map[string]string{VerdictKey: s.Verdict, ReasonKey: s.Reason, DetailKey: s.Detail}
}

// Names returns the findings in the detail, or none if that is damaged.
func (s Preflight) Names() (names []finding.NameFinding) {
	var d detail
	if json.Unmarshal([]byte(s.Detail), &d) != nil {
		return nil
	}
	for _, name := range d.Names {
		f := name.Reason.Because("%s", name.Message).As(name.Verdict)
		f.Remedy = name.Remedy
		names = append(names, finding.NameFinding{Name: name.Name, Finding: f})
	}
	return names
}

// WithoutReports copies annotations, less the verdict and the problem.
func WithoutReports(annotations map[string]string) map[string]string {
	others := maps.Clone(annotations)
	for _, key := range []string{VerdictKey, ReasonKey, DetailKey, ProblemKey} {
		delete(others, key)
	}
	return others
}

// SameVerdicts compares the verdicts and reasons, of the whole and of each name.
func (s Preflight) SameVerdicts(other Preflight) bool {
	return s.same(other, func(name *nameDetail) { name.Message, name.Remedy = "", finding.Remedy{} })
}

// SameButForMessages also compares the remedies. Messages change as addresses rotate.
func (s Preflight) SameButForMessages(other Preflight) bool {
	return s.same(other, func(name *nameDetail) { name.Message = "" })
}

func (s Preflight) same(other Preflight, ignore func(*nameDetail)) bool {
	if s.Verdict != other.Verdict || s.Reason != other.Reason {
		return false
	}
	if s.Detail == other.Detail {
		return true
	}
	var ours, theirs detail
	if json.Unmarshal([]byte(s.Detail), &ours) != nil || json.Unmarshal([]byte(other.Detail), &theirs) != nil {
		return false
	}
	// Longer messages leave room for fewer names.
	shown := min(len(ours.Names), len(theirs.Names))
	return len(ours.Names)+ours.Omitted == len(theirs.Names)+theirs.Omitted &&
		slices.EqualFunc(ours.Names[:shown], theirs.Names[:shown], func(a, b nameDetail) bool {
			ignore(&a)
			ignore(&b)
			return a == b
		})
}
