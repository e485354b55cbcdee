package fix

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"k8s.io/apimachinery/pkg/types"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/slots"
)

// A plan is fix's JSON. docs/fix.md describes each field.
type plan struct {
	Overrides []*override `json:"overrides"`
	Deletions []*deletion `json:"deletions"`
	Removals  []*removal  `json:"removals"`
	Orders    []*order    `json:"orders"`
	LeftAlone []leftAlone `json:"leftAlone"`
	Notes     []string    `json:"notes"`
	Applied   bool        `json:"applied"`

	// ownerKinds has, for each member, the kinds with a shim of which it had any object.
	ownerKinds map[string][]cluster.Kind
}

// merge joins the clusters' shares. The members' overrides of one object become one, and so do their removals.
func merge(shares []*plan) *plan {
	p := &plan{
		Overrides: []*override{}, Deletions: []*deletion{}, Removals: []*removal{}, Orders: []*order{},
		LeftAlone: []leftAlone{}, Notes: []string{}, ownerKinds: map[string][]cluster.Kind{},
	}
	overrides, removals := map[cluster.Key]*override{}, map[cluster.Key]*removal{}
	for _, share := range shares {
		for _, o := range share.Overrides {
			if first := overrides[o.owner()]; first != nil {
				first.Members = append(first.Members, o.Members...)
			} else {
				overrides[o.owner()], p.Overrides = o, append(p.Overrides, o)
			}
		}
		for _, r := range share.Removals {
			if first := removals[r.owner]; first != nil {
				first.Members = append(first.Members, r.Members...)
			} else {
				removals[r.owner], p.Removals = r, append(p.Removals, r)
			}
		}
		for _, d := range share.Deletions {
			if d.after != nil {
				d.after = overrides[d.after.owner()]
			}
		}
		slices.SortFunc(share.Deletions, func(a, b *deletion) int {
			return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
		})
		p.Deletions, p.Orders = append(p.Deletions, share.Deletions...), append(p.Orders, share.Orders...)
		p.LeftAlone, p.Notes = append(p.LeftAlone, share.LeftAlone...), append(p.Notes, share.Notes...)
		maps.Copy(p.ownerKinds, share.ownerKinds)
	}
	p.Notes = slices.Compact(p.Notes)
	return p
}

// done is false if a step failed, or something could not be read.
func (p *plan) done() bool {
	return !slices.ContainsFunc(p.Overrides, func(o *override) bool { return o.Error != "" }) &&
		!slices.ContainsFunc(p.Deletions, func(d *deletion) bool { return d.Error != "" }) &&
		!slices.ContainsFunc(p.Removals, func(r *removal) bool { return r.Error != "" }) &&
		!slices.ContainsFunc(p.Orders, func(o *order) bool { return o.Error != "" }) &&
		!slices.ContainsFunc(p.LeftAlone, func(l leftAlone) bool { return l.Reason == unreadable })
}

// An override takes the issuer annotation off one Gateway, ListenerSet or Ingress, on some members.
type override struct {
	Kind      cluster.Kind `json:"kind"`
	Namespace string       `json:"namespace"`
	Name      string       `json:"name"`
	Policy    string       `json:"policy"`
	Members   []string     `json:"members"`
	// TakenBack are the members on which it did not take effect, and which the policy no longer names.
	TakenBack []string `json:"takenBack,omitempty"`
	Error     string   `json:"error,omitempty"`

	// uid is that of the object on the control plane.
	uid types.UID
}

func (o *override) owner() cluster.Key {
	return cluster.Key{Kind: o.Kind, Namespace: o.Namespace, Name: o.Name}
}

// A deletion is that of one Certificate that cannot issue.
type deletion struct {
	Cluster    string         `json:"cluster"`
	Namespace  string         `json:"namespace"`
	Name       string         `json:"name"`
	UID        types.UID      `json:"uid"`
	Reason     finding.Reason `json:"reason"`
	Challenges int            `json:"challenges"`
	outcome    `json:",inline"`

	// secrets are those that the garbage collector might delete with it.
	secrets []string
	// after is the override that must come first, or nil if the annotation is off already.
	after *override
}

// An outcome says how a deletion went.
type outcome struct {
	Deleted bool   `json:"deleted"`
	Error   string `json:"error,omitempty"`

	// challengeUIDs are those that should go with the object.
	challengeUIDs []types.UID
}

// A removal undoes an override that an earlier run wrote.
type removal struct {
	Namespace string `json:"namespace"`
	Policy    string `json:"policy"`
	// Members are those to take out of the policy. With none, the whole policy goes.
	Members []string `json:"members,omitempty"`
	why     `json:",inline"`
	Removed bool   `json:"removed"`
	Error   string `json:"error,omitempty"`

	owner cluster.Key
	uid   types.UID
}

// An order is a stuck Order whose replacement the policy holds.
type order struct {
	Cluster     string         `json:"cluster"`
	Namespace   string         `json:"namespace"`
	Name        string         `json:"name"`
	UID         types.UID      `json:"uid"`
	Certificate string         `json:"certificate"`
	Reason      finding.Reason `json:"reason"`
	Challenges  int            `json:"challenges"`
	Slots       int            `json:"slots"`
	Held        bool           `json:"held"`
	outcome     `json:",inline"`

	candidate slots.Candidate
}

// leftAlone is an object or a whole cluster that fix does not touch.
type leftAlone struct {
	Cluster   string       `json:"cluster"`
	Kind      cluster.Kind `json:"kind,omitempty"`
	Namespace string       `json:"namespace,omitempty"`
	Name      string       `json:"name,omitempty"`
	why       `json:",inline"`
}

func leave(clusterName string, object cluster.Key, reason *why) leftAlone {
	return leftAlone{
		Cluster: clusterName, Kind: object.Kind, Namespace: object.Namespace, Name: object.Name, why: *reason,
	}
}

// A why is the reason for a removal, or for leaving something alone.
type why struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func because(reason, format string, args ...any) *why {
	return &why{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// The reasons for leaving something alone, besides those of a delivery's finding.
const (
	unreadable              = "Unreadable"
	issuesLocally           = "IssuesLocally"
	skipped                 = "SparedByPolicy"
	notFromControlPlane     = "NotFromControlPlane"
	inheritsIssuer          = "InheritsIssuer"
	otherOverride           = "OtherOverride"
	notIssuedByControlPlane = "NotIssuedByControlPlane"
	sharedCertificate       = "SharedCertificate"
	notEnforcing            = "NotEnforcing"
)

// The reasons for a removal.
const (
	ownerGone = "OwnerGone"
	noEffect  = "NoEffect"
)

func errorText(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
