package scan

import (
	"cmp"
	"slices"
	"time"

	"github.com/certfence/certfence/cmd/internal/diagnosis"
	"github.com/certfence/certfence/policy"
)

// A report is scan's JSON. docs/scan.md describes each field.
type report struct {
	Time         time.Time     `json:"time"`
	Clusters     []summary     `json:"clusters"`
	Causes       []*cause      `json:"causes"`
	Certificates []certificate `json:"certificates"`
	Notes        []string      `json:"notes,omitempty"`
}

type summary struct {
	Name string      `json:"name"`
	Role policy.Role `json:"role,omitempty"`
	// Unknown says why the cluster could not be read. It then has no counts.
	Unknown string `json:"unknown,omitempty"`
	*Counts `json:",inline"`
}

// Counts are those of one cluster.
type Counts struct {
	Certificates    int            `json:"certificates"`
	Ready           int            `json:"ready"`
	StuckChallenges int            `json:"stuckChallenges"`
	SlotsHeld       int            `json:"slotsHeld"`
	LastValidOrder  *time.Time     `json:"lastValidOrder,omitempty"`
	WrittenBy       map[writer]int `json:"writtenBy"`
}

// A writer is who made a Certificate.
type writer string

const (
	shim    writer = "shim"
	karmada writer = "karmada"
	other   writer = "other"
)

type certificate struct {
	Cluster   string     `json:"cluster"`
	Namespace string     `json:"namespace"`
	Name      string     `json:"name"`
	Hostnames []string   `json:"hostnames"`
	Ready     bool       `json:"ready"`
	NotAfter  *time.Time `json:"notAfter,omitempty"`
	WrittenBy writer     `json:"writtenBy"`
}

// A problem is how a cause shows.
type problem string

const (
	stuckChallenge  problem = "StuckChallenge"
	notReady        problem = "NotReady"
	renewalAtRisk   problem = "RenewalAtRisk"
	listenerLacking problem = "ListenerSecret"
	duplicateName   problem = "DuplicateName"
)

var problemsByUrgency = []problem{stuckChallenge, notReady, listenerLacking, renewalAtRisk, duplicateName}

// A cause is a group of findings with one remedy.
type cause struct {
	Problem  problem         `json:"problem"`
	Verdict  policy.Verdict  `json:"verdict"`
	Reason   policy.Reason   `json:"reason"`
	Who      diagnosis.Actor `json:"who"`
	Advice   string          `json:"advice"`
	Findings []finding       `json:"findings"`
}

type finding struct {
	Cluster   string `json:"cluster"`
	Kind      string `json:"kind"`
	Namespace string `json:"namespace"`
	Name      string `json:"name"`
	// Certificate is the one in that namespace that the finding concerns, if any.
	Certificate string `json:"certificate,omitempty"`
	Hostname    string `json:"hostname,omitempty"`
	Message     string `json:"message"`
	HoldsSlot   bool   `json:"holdsSlot,omitempty"`
	// Inferred is true if the finding rests on an edge that was not configured.
	Inferred bool `json:"inferred,omitempty"`

	problem problem
	verdict policy.Verdict
	reason  policy.Reason
	// duplicate is true where a member's shim repeats the control plane's work.
	duplicate bool
}

func (f finding) because(c diagnosis.Cause) finding {
	f.Hostname, f.Inferred = cmp.Or(f.Hostname, c.Name), c.Inferred
	return f.saying(c.Finding)
}

func (f finding) saying(found policy.Finding) finding {
	f.verdict, f.reason, f.Message = found.Verdict, found.Reason, found.Message
	return f
}

// group sorts findings into causes, the most pressing first.
func group(findings []finding) []*cause {
	causes := []*cause{}
	for _, f := range findings {
		i := slices.IndexFunc(causes, func(c *cause) bool { return c.Problem == f.problem && c.Reason == f.reason && c.Verdict == f.verdict })
		if i < 0 {
			i, causes = len(causes), append(causes, &cause{Problem: f.problem, Verdict: f.verdict, Reason: f.reason, Who: diagnosis.ActorFor(f.reason)})
		}
		causes[i].Findings = append(causes[i].Findings, f)
	}
	for _, c := range causes {
		c.Advice = advise(c)
	}
	slices.SortStableFunc(causes, func(a, b *cause) int {
		return cmp.Or(
			b.Verdict.Compare(a.Verdict),
			cmp.Compare(slices.Index(problemsByUrgency, a.Problem), slices.Index(problemsByUrgency, b.Problem)),
			cmp.Compare(len(b.Findings), len(a.Findings)),
		)
	})
	return causes
}
