package diagnose

import (
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/util/version"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// An issue is a fault that a release or a setting of cert-manager, or of an edge, explains.
type issue struct {
	// from and fixed bound the releases of cert-manager that have it. fixed has one for each line that got the fix.
	from  string
	fixed []string

	// errors, when and solver say how it shows. All that are set must hold. errors are alternatives.
	errors []string
	when   func(*Issuance) bool
	// solver is asked of a stuck HTTP-01 Challenge whose self-check fails.
	solver func(*Challenge) bool

	// fault starts with the program that has it. cure is what to do besides upgrading, or in its place.
	fault, cure, source string
}

// knownIssue looks a failing issuance up in knownIssues. Another cause that comes first is given its message too.
func knownIssue(i *Issuance) finding.Finding {
	_, issuerFails := issuerError(i.Issuer)
	if !i.Stuck() && !i.failed() && !issuerFails && !pastRenewal(i.Certificate, i.Now) && !i.loops() {
		return finding.Finding{}
	}
	if at := slices.IndexFunc(knownIssues, i.shows); at >= 0 {
		return finding.KnownIssue.Because("%s", knownIssues[at].describe(i.Controller()))
	}
	return finding.Finding{}
}

func (i *Issuance) shows(k issue) bool {
	return k.affects(i.Controller()) &&
		(k.errors == nil || containsAny(i.allErrors(), k.errors...)) &&
		(k.when == nil || k.when(i)) &&
		(k.solver == nil || (i.Open != nil && i.Open.failsAtEdge() && k.solver(i.Open)))
}

// allErrors joins those of the issuance, of its issuer and of any Challenge that it waits for.
func (i *Issuance) allErrors() string {
	text, _ := issuerError(i.Issuer)
	if i.Open != nil && i.Open.rival() != nil {
		text += " " + i.Open.rival().Status.Reason
	}
	return text + " " + i.Complaint()
}

// affects is true of an unknown release only if an error is enough to tell the issue.
func (k issue) affects(c *certmanager.Controller) bool {
	switch {
	case k.from == "" && k.fixed == nil:
		return true
	case c.Version == nil:
		return k.errors != nil && k.when == nil
	case k.from != "" && c.Before(k.from):
		return false
	}
	for n, release := range k.fixed {
		if fix := version.MustParseGeneric(release); c.Version.Minor() == fix.Minor() || n == len(k.fixed)-1 {
			return c.Version.LessThan(fix)
		}
	}
	return true
}

// describe words the issue for the release that runs.
func (k issue) describe(c *certmanager.Controller) string {
	fault, cures := k.fault, []string{k.cure}
	if rest, found := strings.CutPrefix(fault, "cert-manager "); found {
		fault = c.String() + " " + rest
	}
	if later := slices.DeleteFunc(slices.Clone(k.fixed), c.Since); len(later) > 0 {
		cures = []string{"upgrade to " + strings.Join(later, " or "), k.cure}
	}
	return fault + "; " + strings.TrimSuffix(strings.Join(cures, ", "), ", ")
}
