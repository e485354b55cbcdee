package explain

import (
	"iter"
	"time"

	"github.com/certfence/certfence/policy/diagnose"
	"github.com/certfence/certfence/policy/finding"
)

// A report is explain's JSON. docs/scan.md describes each field.
type report struct {
	Hostname string `json:"hostname"`
	// Certificate is NAMESPACE/NAME, if one was asked about.
	Certificate string      `json:"certificate,omitempty"`
	Chain       []*link     `json:"chain"`
	FirstBroken *brokenLink `json:"firstBroken,omitempty"`
	ForTenant   string      `json:"forTenant"`
	// Remedy is the first DNS record that the tenant is asked to set.
	Remedy finding.Remedy `json:"remedy,omitzero"`
	Notes  []string       `json:"notes,omitempty"`
	// NotLookedAt names what the report says nothing of.
	NotLookedAt []string `json:"notLookedAt,omitempty"`

	// failing is true if the certificate is failing, or could be without the report showing it.
	failing bool
}

// A link is one thing that the certificate depends on. One that only waits on others has no verdict.
type link struct {
	Kind     string          `json:"kind"`
	Name     string          `json:"name,omitempty"`
	State    string          `json:"state,omitempty"`
	NotAfter *time.Time      `json:"notAfter,omitempty"`
	Verdict  finding.Verdict `json:"verdict,omitempty"`
	Reason   finding.Reason  `json:"reason,omitempty"`
	Message  string          `json:"message,omitempty"`
	Remedy   finding.Remedy  `json:"remedy,omitzero"`
	Links    []*link         `json:"links,omitempty"`

	// isCause is true of a link that bears a cause which scan would report.
	isCause, firstBroken bool
	who                  finding.Actor
}

type brokenLink struct {
	Cluster string         `json:"cluster"`
	Kind    string         `json:"kind"`
	Name    string         `json:"name,omitempty"`
	Reason  finding.Reason `json:"reason"`
	Who     finding.Actor  `json:"who"`
	Remedy  finding.Remedy `json:"remedy,omitzero"`
}

func (l *link) showing(f finding.Finding) *link {
	l.Verdict, l.Reason, l.Message, l.Remedy = f.Verdict, f.Reason, f.Message, f.Remedy
	return l
}

func (l *link) bear(cause diagnose.Cause) {
	l.showing(cause.Finding)
	l.Message, l.isCause, l.who = cause.Describe(), true, cause.Who()
}

func (l *link) passedIf(ok bool) *link {
	if ok {
		l.Verdict = finding.Pass
	}
	return l
}

func (l *link) add(links ...*link) *link {
	l.Links = append(l.Links, links...)
	return l
}

// all yields the link and those below it, in the order drawn.
func (l *link) all() iter.Seq[*link] {
	return func(yield func(*link) bool) {
		if !yield(l) {
			return
		}
		for _, next := range l.Links {
			for below := range next.all() {
				if !yield(below) {
					return
				}
			}
		}
	}
}

// markFirstBroken prefers any cause to a symptom, such as a failed attempt.
func (r *report) markFirstBroken() {
	for _, symptom := range []bool{false, true} {
		for _, cluster := range r.Chain {
			for l := range cluster.all() {
				if l.isCause && l.Verdict == finding.Fail && symptom == l.Reason.Is(finding.Symptom) {
					l.firstBroken = true
					r.FirstBroken = &brokenLink{cluster.Name, l.Kind, l.Name, l.Reason, l.who, l.Remedy}
					return
				}
			}
		}
	}
}
