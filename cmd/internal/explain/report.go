package explain

import (
	"iter"

	"github.com/certfence/certfence/cmd/internal/diagnosis"
	"github.com/certfence/certfence/policy"
)

// A report is explain's JSON. docs/explain.md describes each field.
type report struct {
	Hostname    string      `json:"hostname"`
	Chain       []*link     `json:"chain"`
	FirstBroken *brokenLink `json:"firstBroken,omitempty"`
	ForTenant   string      `json:"forTenant"`
	Notes       []string    `json:"notes,omitempty"`
}

// A link is one thing that the certificate depends on. One that only waits on others has no verdict.
type link struct {
	Kind    string         `json:"kind"`
	Name    string         `json:"name,omitempty"`
	State   string         `json:"state,omitempty"`
	Verdict policy.Verdict `json:"verdict,omitempty"`
	Reason  policy.Reason  `json:"reason,omitempty"`
	Message string         `json:"message,omitempty"`
	Links   []*link        `json:"links,omitempty"`

	firstBroken bool
}

type brokenLink struct {
	Cluster string          `json:"cluster"`
	Kind    string          `json:"kind"`
	Name    string          `json:"name,omitempty"`
	Reason  policy.Reason   `json:"reason"`
	Who     diagnosis.Actor `json:"who"`
}

func (l *link) judged(finding policy.Finding) *link {
	l.Verdict, l.Reason, l.Message = finding.Verdict, finding.Reason, finding.Message
	return l
}

func (l *link) passedIf(ok bool) *link {
	if ok {
		l.Verdict = policy.Pass
	}
	return l
}

func (l *link) add(links ...*link) *link {
	l.Links = append(l.Links, links...)
	return l
}

// links yields each link with its cluster's, in the order drawn.
func (r *report) links() iter.Seq2[*link, *link] {
	return func(yield func(cluster, l *link) bool) {
		var walk func(cluster, l *link) bool
		walk = func(cluster, l *link) bool {
			more := yield(cluster, l)
			for _, next := range l.Links {
				more = more && walk(cluster, next)
			}
			return more
		}
		for _, cluster := range r.Chain {
			if !walk(cluster, cluster) {
				return
			}
		}
	}
}

// markFirstBroken prefers any cause to a failed attempt, which is usually its symptom.
func (r *report) markFirstBroken() {
	for _, symptom := range []bool{false, true} {
		for cluster, l := range r.links() {
			if l.Verdict == policy.Fail && symptom == (l.Reason == diagnosis.IssuanceFailed) {
				l.firstBroken = true
				r.FirstBroken = &brokenLink{cluster.Name, l.Kind, l.Name, l.Reason, diagnosis.ActorFor(l.Reason)}
				return
			}
		}
	}
}
