package check

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
)

// notesPrinted keeps a large repository's notes from burying its results.
const notesPrinted = 20

// print gives each Certificate a line, and spells out only what needs attention.
func (r report) print(p *cli.Printer) {
	counts := map[finding.Verdict]int{}
	for _, result := range r.Results {
		counts[result.verdict()]++
		result.print(p)
	}
	if len(r.Results) == 0 {
		p.Line(cli.Plain.Of("No Certificates, and no Gateway or Ingress that asks cert-manager for one."))
	} else {
		p.Line()
		p.Line(cli.Bold.Of(cli.Count(len(r.Results), "Certificate") + ": " + tally(counts)))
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

func (r result) print(p *cli.Printer) {
	verdict := r.verdict()
	line := []cli.Span{
		cli.StyleOf(verdict).Of(fmt.Sprintf("%-8s ", verdict)),
		cli.Bold.Of(r.Namespace + "/" + r.Name),
		cli.Plain.Of("  " + cmp.Or(r.reasons(), "the policy disables this role's checks") + r.where()),
	}
	if r.Action != policy.Allow {
		line = append(line, cli.Red.Of("  enforce would "+string(r.Action)))
	}
	p.Line(append(line, cli.Faint.Of("  "+r.Source.String()))...)

	indent := cli.Plain.Of("         ")
	for _, problem := range r.problems() {
		p.Wrap(indent, cli.StyleOf(problem.Verdict).Of(string(problem.Reason)+": "), cli.Plain.Of(problem.Message))
	}
	for _, decision := range r.decisions() {
		if decision.Spared != "" {
			p.Wrap(indent, cli.Faint.Of("Not acted on: "+decision.Spared))
		}
	}
}
