package diagnose

import (
	"slices"

	"github.com/certfence/certfence/policy/finding"
)

// A Source is where a cause was found.
type Source int

// The sources.
const (
	FromTopology Source = iota + 1
	FromPreflight
	// FromStatus is a rule about a Certificate or a Challenge.
	FromStatus
	// FromFleet is any other rule.
	FromFleet
)

// A Cause is a finding that stands in the way of a certificate, or may.
type Cause struct {
	// Name is empty for a cause that concerns no name in particular.
	finding.NameFinding
	Source Source
	// Inferred is true if it rests on an edge that was inferred, not configured.
	Inferred bool
	// InOwnIssuer is true if it lies in an Issuer of the Certificate's namespace, which may be the tenant's.
	InOwnIssuer bool
	// InOwnSecret is true if it lies in a Secret that was made by hand, perhaps by the tenant.
	InOwnSecret bool

	// secondary is true of a finding that does not block the issuance, so it ranks below others of its verdict.
	secondary bool
	// notHeld says why enforce lets a Fail through.
	notHeld string
	// besides is another cause that may explain this one, and complaint is what cert-manager says.
	besides, complaint string
	// knownIssue is the fault of a release or a setting that this cause comes from.
	knownIssue string
}

// NewCause makes a cause of a finding. The name may be empty.
func NewCause(source Source, name string, f finding.Finding) Cause {
	return Cause{NameFinding: finding.NameFinding{Name: name, Finding: f}, Source: source}
}

func (c Cause) untrusted() bool { return c.Reason == finding.CAExpiring && c.Verdict == finding.Fail }

// Describe returns the finding's message, followed by what else the platform should know.
func (c Cause) Describe() string {
	text := c.Message
	if c.notHeld != "" {
		text += " (" + c.notHeld + ")"
	}
	if c.knownIssue != "" {
		text += "; known issue: " + c.knownIssue
	}
	if c.besides != "" {
		text += "; besides, " + c.besides
	}
	if c.complaint != "" {
		text += "; cert-manager says: " + c.complaint
	}
	return text
}

// A Diagnosis is what is known of one Certificate, Challenge or listener. It refers to no
// object, so it outlives its cluster's snapshot and can wait for the fleet's edge.
type Diagnosis struct {
	// Stuck is true if it should have finished by now.
	Stuck bool
	// Harmless is true of a duplicate that certfence keeps from being made, which does not concern the tenant.
	Harmless bool

	// settled is true of a Certificate that has issued, with no later attempt.
	settled bool
	// certain is true where no attempt is under way that could still succeed.
	certain bool
	causes  []Cause
	// uncompared are the names that no configured edge could be compared with.
	uncompared *uncompared
	// complaint is what cert-manager says of an attempt that has failed or is stuck.
	complaint string
	advice    *Advice
}

// Faults returns the causes that are worth reporting, the most telling first.
// An attempt that is not overdue has none, unless it cannot succeed.
func (d Diagnosis) Faults() []Cause {
	causes := d.Causes()
	if d.settled { // a check that lacks information is not worth reporting once the name has issued
		causes = slices.DeleteFunc(causes, func(c Cause) bool { return c.Reason.Is(finding.Inconclusive) })
	}
	if len(causes) == 0 || (d.settled && causes[0].secondary) { // an enforced redirect has made up for it
		return nil
	}
	blocked := causes[0].Verdict == finding.Fail || causes[0].Reason.Is(finding.Blocking)
	if blocked || d.Stuck || d.settled || d.certain {
		return causes
	}
	return nil
}

// Causes returns all that stands in the way, or may, the most telling first.
func (d Diagnosis) Causes() []Cause {
	if len(d.causes) == 0 {
		return nil
	}
	causes := slices.SortedStableFunc(slices.Values(d.causes), byRank)
	first := &causes[0]
	quoted := first.Upstream != ""
	if i := slices.IndexFunc(causes, first.isExplainedBy); i >= 0 {
		first.besides, quoted = causes[i].Message, quoted || causes[i].Upstream != ""
	}
	if i := slices.IndexFunc(causes, first.comesFrom); i > 0 {
		first.knownIssue = causes[i].Message
	}
	// A cause that is not certain must not hide cert-manager's own words.
	if !quoted && (first.Verdict != finding.Fail || first.Inferred) {
		first.complaint = d.complaint
	}
	return causes
}

// isExplainedBy pairs what happened with what a check warns of, such as a CA's refusal with a stale AAAA record.
func (c Cause) isExplainedBy(other Cause) bool {
	switch {
	case other.Reason == c.Reason || other.Reason == finding.KnownIssue:
		return false
	case other.Reason == finding.SolverNotServed: // even a missing DNS record may wait for the edge's address
		return true
	case c.Source == FromStatus:
		return other.Source == FromPreflight && other.Verdict == finding.Warn
	default:
		return other.Source == FromStatus && c.Verdict != finding.Fail
	}
}

// comesFrom pairs a cause with a known issue, unless a check is certain of it, which no release changes.
func (c Cause) comesFrom(other Cause) bool {
	return other.Reason == finding.KnownIssue && (c.Source == FromStatus || c.Verdict != finding.Fail)
}

// otherNames returns the causes that the tenant must also fix: those at other names than
// the first cause's, and those that may be why the CA refused.
func otherNames(causes []Cause) (others []Cause) {
	for _, c := range causes[1:] {
		theirs := c.Source == FromPreflight && c.Who() == finding.Tenant
		possible := c.Verdict == finding.Warn && causes[0].Reason == finding.IssuanceFailed
		if theirs && (c.Verdict == finding.Fail || possible) && c.Finding != causes[0].Finding {
			others = append(others, c)
		}
	}
	return others
}
