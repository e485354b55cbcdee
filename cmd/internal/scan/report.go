package scan

import (
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"github.com/certfence/certfence/cmd/internal/list"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/diagnose"
	"github.com/certfence/certfence/policy/finding"
)

// A report is scan's JSON. docs/scan.md describes each field.
type report struct {
	Time         time.Time     `json:"time"`
	Clusters     []summary     `json:"clusters"`
	Causes       []*cause      `json:"causes,omitzero"`
	Certificates []certificate `json:"certificates,omitzero"`
	// NotLookedAt names what the report says nothing of.
	NotLookedAt []string `json:"notLookedAt,omitempty"`
	Notes       []string `json:"notes,omitempty"`

	// readFailed is true if a cluster or an object could not be read, although it may be.
	readFailed bool
	// served has what the Secrets hold, for the page.
	served []*list.Row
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
	Actions         actions        `json:"actions"`
}

// actions count a cluster's Certificates, stored or asked for, by what enforce would do.
type actions struct {
	Reject   int `json:"reject"`
	Hold     int `json:"hold"`
	Redirect int `json:"redirect"`
	// Enforced is how many of these the policy does act on.
	Enforced int `json:"enforced"`
	Exempt   int `json:"exempt"`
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

// A cause is a group of findings with one remedy.
type cause struct {
	Problem diagnose.Symptom `json:"problem"`
	Verdict finding.Verdict  `json:"verdict"`
	Reason  finding.Reason   `json:"reason"`
	Who     finding.Actor    `json:"who"`
	// Explanation says what the reason means, with no particulars.
	Explanation string   `json:"explanation"`
	Advice      string   `json:"advice"`
	Findings    []*entry `json:"findings,omitzero"`
}

// An entry is one finding of a cause.
type entry struct {
	*diagnose.Problem
	// AlsoOn are the other clusters that show the same fault of a tenant.
	AlsoOn []string
	// slots counts those held here and on the clusters of AlsoOn.
	slots int
	now   time.Time
}

type entryJSON struct {
	Cluster     string       `json:"cluster"`
	Kind        cluster.Kind `json:"kind"`
	Namespace   string       `json:"namespace"`
	Name        string       `json:"name"`
	Certificate string       `json:"certificate,omitempty"`
	Hostname    string       `json:"hostname,omitempty"`
	Message     string       `json:"message"`
	HoldsSlot   bool         `json:"holdsSlot,omitempty"`
	Inferred    bool         `json:"inferred,omitempty"`
	diagnose.Enforcement
	NotAfter   *time.Time            `json:"notAfter,omitempty"`
	Remedy     finding.Remedy        `json:"remedy,omitzero"`
	OtherNames []finding.NameFinding `json:"otherNames,omitempty"`
	AlsoOn     []string              `json:"alsoOn,omitempty"`
	ForTenant  string                `json:"forTenant,omitempty"`
}

// MarshalJSONTo builds the texts as they are written, so that a large report need not hold them.
func (f *entry) MarshalJSONTo(out *jsontext.Encoder) error {
	flat := entryJSON{
		Cluster: f.Cluster, Kind: f.Object.Kind, Namespace: f.Object.Namespace, Name: f.Object.Name,
		Certificate: f.Certificate, Hostname: f.Hostname, Message: f.Describe(), HoldsSlot: f.HoldsSlot,
		Inferred: f.Inferred, Enforcement: f.Enforcement, NotAfter: f.NotAfter, Remedy: f.Remedy, AlsoOn: f.AlsoOn,
	}
	for _, other := range f.OtherNames {
		flat.OtherNames = append(flat.OtherNames, other.NameFinding)
	}
	if f.TenantActs() {
		flat.ForTenant = f.TenantMessage(f.now)
	}
	return json.MarshalEncode(out, flat)
}
