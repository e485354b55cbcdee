package check

import (
	"cmp"
	"slices"
	"strings"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/cmd/internal/tree"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
)

type report struct {
	Results []result `json:"results"`
	Notes   []string `json:"notes"`

	tree *tree.Tree
}

type result struct {
	engine.Result
	// Root is the kustomization, cluster or folder that the Certificate belongs to.
	Root string `json:"root"`
	// Source is the line to edit, or else the first of the object that asks for the Certificate.
	Source manifest.Source `json:"source"`
	// Was is set for a live cluster's own Certificate, to its verdict without the files.
	Was finding.Verdict `json:"was,omitempty"`
	// Members are those with this result, under --from-control-plane.
	Members []string `json:"members,omitempty"`

	// object asks for the Certificate, with that issuer or mistaken annotation.
	object             *tree.Object
	issuer, annotation string
	reads              []cluster.Key
	// withheld are notes on what the checks missed because the members do not get it.
	withheld []string
}

func (r result) title() string {
	if r.Name == "" {
		return "Helm values"
	}
	return r.Namespace + "/" + r.Name
}

// locate returns the line that has the value at fault, or else the first line of the object.
func (r report) locate(result result, p problem) manifest.Source {
	switch {
	case result.Was != "" || !p.Verdict.WorseThan(finding.Unknown) || p.Reason.Is(finding.OfRoute):
		return result.object.Source
	case p.Reason == finding.IssuerNotFound:
		return r.tree.Locate(result.object, result.issuer)
	default:
		return r.tree.Locate(result.object, cmp.Or(result.annotation, p.Name))
	}
}

func (r report) fails(failOn cli.FailOn) bool {
	return slices.ContainsFunc(r.Results, func(r result) bool { return failOn.Fails(r.verdict(), r.Action) })
}

// decisions are those of the checks that ran. If both stop at the same thing, such as a missing issuer, it counts once.
func (r result) decisions() []*engine.Decision {
	skipped := func(d *engine.Decision) bool { return d == nil }
	decisions := slices.DeleteFunc([]*engine.Decision{r.Topology, r.Preflight}, skipped)
	return slices.CompactFunc(decisions, func(a, b *engine.Decision) bool {
		return a.Reason == b.Reason && a.Message == b.Message && a.AllowedBecause == b.AllowedBecause && len(b.Names) <= 1
	})
}

func (r result) verdict() finding.Verdict {
	worst := finding.NotApplicable
	for _, decision := range r.decisions() {
		if decision.Verdict.WorseThan(worst) {
			worst = decision.Verdict
		}
	}
	return worst
}

// reasons lists those of the checks whose verdict is at least that bad.
func (r result) reasons(least finding.Verdict) string {
	var reasons []string
	for _, decision := range r.decisions() {
		if !least.WorseThan(decision.Verdict) {
			reasons = append(reasons, string(decision.Reason))
		}
	}
	return strings.Join(slices.Compact(reasons), ", ")
}

// A problem is a finding that needs attention. Its name is empty if it is about the whole Certificate.
type problem struct {
	finding.NameFinding
	decision *engine.Decision
}

func byVerdict(a, b problem) int { return a.Verdict.Compare(b.Verdict) }

func (r result) problems() (problems []problem) {
	for _, decision := range r.decisions() {
		findings := decision.Names
		if ofWhole(decision.Outcome) {
			findings = slices.Concat([]finding.NameFinding{{Finding: decision.Finding}}, findings)
		}
		for _, f := range findings {
			repeated := slices.ContainsFunc(problems, func(p problem) bool { return p.Message == f.Message })
			if f.Verdict.WorseThan(finding.Pass) && !repeated {
				problems = append(problems, problem{f, decision})
			}
		}
	}
	return problems
}

// ofWhole reports whether an outcome's finding is about the whole Certificate, and not that of one of its names.
func ofWhole(outcome finding.Outcome) bool {
	sameReason := func(name finding.NameFinding) bool { return name.Reason == outcome.Reason }
	return !slices.ContainsFunc(outcome.Names, sameReason)
}
