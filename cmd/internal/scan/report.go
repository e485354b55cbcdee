package scan

import (
	"time"

	"github.com/certfence/certfence/cmd/internal/diagnosis"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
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

// A problem is how a cause shows.
type problem string

const (
	stuckChallenge  problem = "StuckChallenge"
	notReady        problem = "NotReady"
	notCreated      problem = "NotCreated"
	renewalAtRisk   problem = "RenewalAtRisk"
	listenerLacking problem = "ListenerSecret"
	duplicateName   problem = "DuplicateName"
)

// A cause is a group of findings with one remedy.
type cause struct {
	Problem problem         `json:"problem"`
	Verdict finding.Verdict `json:"verdict"`
	Reason  finding.Reason  `json:"reason"`
	Who     finding.Actor   `json:"who"`
	// Explanation says what the reason means, with no particulars.
	Explanation string   `json:"explanation"`
	Advice      string   `json:"advice"`
	Findings    []*entry `json:"findings"`
}

type entry struct {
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
	diagnosis.Enforcement
	NotAfter *time.Time     `json:"notAfter,omitempty"`
	Remedy   finding.Remedy `json:"remedy,omitzero"`
	// OtherNames are further names of the Certificate that the tenant must fix.
	OtherNames []finding.NameFinding `json:"otherNames,omitempty"`
	// AlsoOn are the other clusters that show the same fault of a tenant.
	AlsoOn []string `json:"alsoOn,omitempty"`
	// ForTenant is given where the tenant must act. TenantText has it for any finding.
	ForTenant string `json:"forTenant,omitempty"`
	// Hostnames are all those of the Certificate or listener.
	Hostnames []string `json:"-"`

	problem problem
	verdict finding.Verdict
	reason  finding.Reason
	who     finding.Actor
	// inOwnIssuer is true if the cause lies in an Issuer of the finding's namespace.
	inOwnIssuer bool
	// slots counts those held here and on the clusters of AlsoOn.
	slots int
	// duplicate is true where a member's shim repeats the control plane's work.
	duplicate bool
	// outruns is true of a duplicate whose copies are too many for the CA.
	outruns       bool
	issued, stuck bool
}

// because gives the finding its causes, of which there is at least one.
func (f *entry) because(causes []diagnosis.Cause, now time.Time) *entry {
	first := causes[0]
	f.verdict, f.reason, f.Message = first.Verdict, first.Reason, first.Message
	f.Inferred, f.Remedy = first.Inferred, first.Remedy
	f.who, f.inOwnIssuer = first.Who(), first.InOwnIssuer
	if f.Hostname == "" {
		f.Hostname = first.Name
	}
	if f.Hostname == "" && len(f.Hostnames) > 0 {
		f.Hostname = f.Hostnames[0]
	}
	if f.HoldsSlot {
		f.slots = 1
	}
	others := diagnosis.NamesToFix(causes)
	for _, c := range others {
		f.OtherNames = append(f.OtherNames, c.NameFinding)
	}
	if f.who == finding.Tenant || len(others) > 0 {
		f.ForTenant = f.standing(now, append([]diagnosis.Cause{first}, others...)).ForTenant()
	}
	return f
}

// TenantText is what to tell the tenant. It is empty for a finding that does not concern them.
func (f *entry) TenantText(now time.Time) string {
	if f.ForTenant != "" || f.Hostname == "" || f.duplicate || f.problem == duplicateName {
		return f.ForTenant
	}
	found := finding.Finding{Verdict: f.verdict, Reason: f.reason, Message: f.Message}
	c := diagnosis.NewCause(diagnosis.FromFleet, f.Hostname, found)
	c.InOwnIssuer = f.inOwnIssuer
	return f.standing(now, []diagnosis.Cause{c}).ForTenant()
}

func (f *entry) standing(now time.Time, causes []diagnosis.Cause) diagnosis.Standing {
	return diagnosis.Standing{
		Now: now, Hostname: f.subject(), Requested: true, Issued: f.issued, NotAfter: f.NotAfter, Stuck: f.stuck,
		Causes: causes,
	}
}
