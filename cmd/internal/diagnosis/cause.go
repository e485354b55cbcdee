package diagnosis

import (
	"slices"

	"github.com/certfence/certfence/cmd/internal/history"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
)

// A Source is where a cause was found.
type Source int

// The sources.
const (
	FromTopology Source = iota + 1
	FromPreflight
	FromHistory
	FromFleet
)

// A Cause stands in the way of a certificate, or may.
type Cause struct {
	// Name is empty for a cause that concerns no name in particular.
	finding.NameFinding
	Source Source
	// Inferred is true if it rests on an edge that was inferred, not configured.
	Inferred bool
	// InManifest is true if the tenant's own object is at fault, although the reason is usually the platform's.
	InManifest bool
	// InOwnIssuer is true if it lies in an Issuer of the Certificate's namespace, which may be the tenant's.
	InOwnIssuer bool

	// plain is a check's message without what is added to it for the platform.
	plain string
	// yields is true of a finding that does not block the issuance, so it ranks below others of its verdict.
	yields bool
}

// NewCause makes a cause of a finding. The name may be empty.
func NewCause(source Source, name string, f finding.Finding) Cause {
	return Cause{NameFinding: finding.NameFinding{Name: name, Finding: f}, Source: source}
}

// Who is who must act.
func (c Cause) Who() finding.Actor {
	if c.InManifest {
		return finding.Tenant
	}
	return c.Reason.Who()
}

// An Enforcement is what the policy makes of a Certificate.
type Enforcement struct {
	// Action is what enforce would do.
	Action policy.Action `json:"action"`
	// Enforced is true if this policy does it.
	Enforced bool `json:"enforced"`
	// Exempt is true if an exemption spares a Fail.
	Exempt bool `json:"exempt"`
}

// Unenforced is the enforcement of what the webhooks never act on.
var Unenforced = Enforcement{Action: policy.Allow}

// A Diagnosis is what is known of one Certificate or open Challenge. It refers to no
// object, so it outlives its cluster's snapshot and can wait for the fleet's edge.
type Diagnosis struct {
	// Stuck is true if it should have finished by now.
	Stuck bool

	// settled is true of a Certificate that has issued, with no later attempt.
	settled bool
	// harmless is true of a duplicate that certfence keeps from being made.
	harmless bool
	causes   []Cause
	// unplaced are the names that no configured edge could be compared with.
	unplaced []destination
	// complaint is what cert-manager says of an attempt that has failed or is stuck.
	complaint string
}

// Harmless reports whether the causes are of no concern to the tenant.
func (d Diagnosis) Harmless() bool { return d.harmless }

// NeedsEdge reports whether the causes depend on the inferred edge.
func (d Diagnosis) NeedsEdge() bool { return len(d.unplaced) > 0 }

// Clean reports whether the diagnosis gives no cause, whatever the edge.
func (d Diagnosis) Clean() bool { return len(d.causes)+len(d.unplaced) == 0 }

// Placed compares with an inferred edge the names that had none to be compared with.
func (d Diagnosis) Placed(edge Edge) (placed []Cause) {
	for _, name := range d.unplaced {
		if f, found := edge.place(name); found {
			if d.settled {
				f = f.Likely() // no failed attempt confirms it
			}
			cause := NewCause(FromPreflight, name.name, f)
			cause.Inferred = true
			placed = append(placed, cause)
		}
	}
	return placed
}

// inconclusive are the reasons of a check that lacked information.
var inconclusive = []finding.Reason{finding.EdgeUnknown, finding.PrivateView, finding.UnsupportedParent, finding.NotSynced}

// Faults gives the causes that are worth a finding, the most telling first.
// An attempt that is not overdue has none, unless it cannot succeed.
func (d Diagnosis) Faults(edge Edge) []Cause {
	causes := d.Causes(edge)
	if d.settled { // a check that lacks information is not worth reporting once the name has issued
		causes = slices.DeleteFunc(causes, func(c Cause) bool { return slices.Contains(inconclusive, c.Reason) })
	}
	if len(causes) == 0 || (d.settled && causes[0].yields) { // an enforced redirect has made up for it
		return nil
	}
	first := causes[0]
	blocked := first.Verdict == finding.Fail ||
		first.Reason == finding.IssuerNotFound || first.Reason == finding.SecretTaken
	if blocked || d.Stuck || d.settled || d.harmless {
		return causes
	}
	return nil
}

// Causes gives all that stands in the way, or may, the most telling first.
func (d Diagnosis) Causes(edge Edge) []Cause {
	causes := slices.Clone(d.causes)
	for _, placed := range d.Placed(edge) {
		causes = slices.DeleteFunc(causes, func(c Cause) bool {
			return c.Reason == finding.EdgeUnknown && c.Name == placed.Name
		})
		if placed.Verdict != finding.Pass {
			causes = append(causes, placed)
		}
	}
	// A solver's Ingress that has an address is served, whatever its class suggests.
	if slices.ContainsFunc(causes, func(c Cause) bool { return c.Reason == finding.SolverAddressDiffers }) {
		causes = slices.DeleteFunc(causes, func(c Cause) bool { return c.Reason == finding.IngressNotServed })
	}
	slices.SortStableFunc(causes, func(a, b Cause) int { return rank(a) - rank(b) })
	if len(causes) == 0 {
		return nil
	}
	first := &causes[0]
	if i := slices.IndexFunc(causes, first.isExplainedBy); i >= 0 {
		first.Message += "; besides, " + history.Hint(causes[i].Finding)
	}
	if first.Verdict != finding.Fail || first.Inferred {
		first.Finding = history.WithComplaint(first.Finding, d.complaint)
	}
	return causes
}

// isExplainedBy pairs what happened with what a check suspects, such as a CA's refusal with a stale AAAA record.
func (c Cause) isExplainedBy(other Cause) bool {
	switch {
	case c.Source == FromHistory:
		return other.Source == FromPreflight && other.Verdict == finding.Warn
	case c.Verdict == finding.Fail || other.Source != FromHistory || other.Reason == c.Reason:
		return false
	case c.Reason == finding.IssuerNotFound: // it may only be missing from a dump
		return other.Reason != finding.Unexplained && other.Reason != finding.RenewalOverdue
	default:
		return true
	}
}

// NamesToFix gives the causes that the tenant must also fix: those at other names than the first cause's,
// and those that may be why the CA refused.
func NamesToFix(causes []Cause) (others []Cause) {
	for _, c := range causes[1:] {
		theirs := c.Source == FromPreflight && c.Reason.Who() == finding.Tenant
		suspected := c.Verdict == finding.Warn && causes[0].Reason == finding.IssuanceFailed
		if theirs && (c.Verdict == finding.Fail || suspected) && c.Finding != causes[0].Finding {
			others = append(others, c)
		}
	}
	return others
}
