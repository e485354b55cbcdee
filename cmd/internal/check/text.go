package check

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/engine"
)

// print gives each Certificate a line, and spells out only what needs attention.
func (r report) print(p *cli.Printer) {
	if len(r.Results) == 0 {
		p.Line(cli.Plain.Of("No Certificates, and no Gateway that asks cert-manager for one."))
		return
	}
	counts := map[policy.Verdict]int{}
	for _, result := range r.Results {
		verdict, decisions := summarise(result)
		counts[verdict]++
		p.Line(headline(result, verdict, decisions)...)
		for _, decision := range decisions {
			printDetail(p, decision)
		}
	}
	var tally []string
	for _, verdict := range []policy.Verdict{policy.Fail, policy.Warn, policy.Unknown, policy.Pass, policy.NotApplicable} {
		if counts[verdict] > 0 {
			tally = append(tally, fmt.Sprintf("%d %s", counts[verdict], verdict))
		}
	}
	p.Line()
	p.Line(cli.Bold.Of(cli.Count(len(r.Results), "Certificate") + ": " + strings.Join(tally, ", ")))
}

func summarise(result engine.Result) (worst policy.Verdict, decisions []*policy.Decision) {
	worst = policy.NotApplicable
	for _, decision := range []*policy.Decision{result.Topology, result.Preflight} {
		// Both checks may stop at the same thing, such as a missing issuer.
		if decision == nil || len(decisions) > 0 && decisions[0].Finding == decision.Finding && decisions[0].Spared == decision.Spared {
			continue
		}
		decisions = append(decisions, decision)
		if decision.Verdict.WorseThan(worst) {
			worst = decision.Verdict
		}
	}
	return worst, decisions
}

func headline(result engine.Result, verdict policy.Verdict, decisions []*policy.Decision) []cli.Span {
	var reasons []string
	for _, decision := range decisions {
		reasons = append(reasons, string(decision.Reason))
	}
	line := []cli.Span{
		cli.StyleOf(verdict).Of(fmt.Sprintf("%-8s ", verdict)),
		cli.Bold.Of(result.Namespace + "/" + result.Name),
		cli.Plain.Of("  " + cmp.Or(strings.Join(reasons, ", "), "the policy disables this role's checks")),
	}
	if result.Action != policy.Allow {
		line = append(line, cli.Red.Of("  enforce would "+string(result.Action)))
	}
	return line
}

func printDetail(p *cli.Printer, decision *policy.Decision) {
	indent := cli.Plain.Of("         ")
	findings := []policy.Finding{decision.Finding}
	for _, name := range decision.Names {
		if name.Finding != decision.Finding {
			findings = append(findings, name.Finding)
		}
	}
	for _, finding := range findings {
		if finding.Verdict.WorseThan(policy.Pass) {
			p.Wrap(indent, cli.StyleOf(finding.Verdict).Of(string(finding.Reason)+": "), cli.Plain.Of(finding.Message))
		}
	}
	if decision.Spared != "" {
		p.Wrap(indent, cli.Faint.Of("Not acted on: "+decision.Spared))
	}
}
