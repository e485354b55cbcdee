package check

import (
	"fmt"
	"slices"
	"strings"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
)

// These keep a large repository's notes, and the parts that each lists, from burying its results.
const notesPrinted, partsPrinted = 10, 3

// A group is the results that are printed as one.
type group struct {
	result
	roots []string
}

// print spells out what is wrong, worst first, gives one example of each kind of Unknown, and counts the rest.
func (r report) print(p *cli.Printer, failOn cli.FailOn) {
	counts, roots := map[finding.Verdict]int{}, map[string]bool{}
	var groups []*group
	byText := map[string]*group{}
	for _, result := range r.Results {
		verdict := result.verdict()
		counts[verdict]++
		roots[result.Root] = true
		var text string
		switch {
		case verdict.WorseThan(finding.Unknown) || failOn.Fails(verdict, result.Action) || result.Was != "":
			text = fmt.Sprint(result.title(), result.Source, result.Action, result.Members, result.messages())
		case verdict == finding.Unknown:
			text = string(slices.MaxFunc(result.problems(), byVerdict).Reason)
		default:
			continue
		}
		if byText[text] == nil {
			byText[text] = &group{result: result}
			groups = append(groups, byText[text])
		}
		byText[text].roots = append(byText[text].roots, result.Root)
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return b.verdict().Compare(a.verdict()) })
	for _, g := range groups {
		g.print(p, failOn, len(roots) > 1)
	}
	if len(groups) > 0 {
		p.Line()
	}
	switch {
	case len(r.Results) > 0:
		p.Line(cli.Bold.Of(finding.Count(len(r.Results), "Certificate") + ": " + tally(counts)))
	case len(r.tree.Requests) > 0:
		p.Line(cli.Plain.Of("No Certificates to evaluate: all the requests are in Helm values or other unrendered text."))
	default:
		p.Line(cli.Plain.Of("No Certificates in the files, and no Gateway or Ingress that asks cert-manager for one."))
	}
	notes := r.Notes
	if more := len(notes) - notesPrinted; more > 1 {
		rest := fmt.Sprintf("There are %d more notes; -o json has them all", more)
		notes = append(slices.Clone(notes[:notesPrinted]), rest)
	}
	p.Notes(notes)
}

func tally(counts map[finding.Verdict]int) string {
	var parts []string
	worstFirst := []finding.Verdict{finding.Fail, finding.Warn, finding.Unknown, finding.Pass, finding.NotApplicable}
	for _, verdict := range worstFirst {
		if counts[verdict] > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", counts[verdict], verdict))
		}
	}
	return strings.Join(parts, ", ")
}

func (r result) messages() (messages []string) {
	for _, problem := range r.problems() {
		messages = append(messages, problem.Message)
	}
	return messages
}

func (g group) print(p *cli.Printer, failOn cli.FailOn, withRoots bool) {
	const rootsListed = 3
	verdict, title, where := g.verdict(), g.title(), g.where()
	if verdict == finding.Unknown && len(g.roots) > 1 {
		title += fmt.Sprintf(" and %d more", len(g.roots)-1)
	} else if withRoots {
		where += " in " + finding.Abridge(slices.Compact(g.roots), rootsListed)
	}
	if g.Was != "" {
		where += ", was " + string(g.Was)
	}
	line := []cli.Span{
		cli.StyleOf(verdict).Of(fmt.Sprintf("%-8s ", verdict)), cli.Bold.Of(title), cli.Plain.Of("  " + g.reasons(verdict) + where),
	}
	if g.Action != policy.Allow {
		line = append(line, cli.Red.Of("  enforce would "+string(g.Action)))
	}
	p.Line(append(line, cli.Faint.Of("  "+g.Source.String()))...)

	indent := cli.Plain.Of("         ")
	shown := map[finding.Reason]bool{}
	for _, problem := range slices.SortedStableFunc(slices.Values(g.problems()), func(a, b problem) int { return byVerdict(b, a) }) {
		if problem.Verdict == finding.Unknown && shown[problem.Reason] && !failOn.Fails(finding.Unknown, policy.Allow) {
			continue
		}
		shown[problem.Reason] = true
		p.Wrap(indent, cli.StyleOf(problem.Verdict).Of(string(problem.Reason)+": "), cli.Plain.Of(problem.Message))
	}
	for _, decision := range g.decisions() {
		if decision.AllowedBecause != "" && g.Was == "" {
			p.Wrap(indent, cli.Faint.Of("Not acted on: "+decision.AllowedBecause))
		}
	}
}
