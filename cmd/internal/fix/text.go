package fix

import (
	"fmt"
	"strings"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// print lists every object, since a person is to approve it.
func (p *plan) print(out *cli.Printer) {
	printSection(out, "These are left alone:", p.leftAloneRows())
	printSection(out, "Remove these overrides from earlier runs:", p.removalRows())
	printSection(out, "Take the issuer annotation off the members' copies, with an OverridePolicy for each:",
		p.overrideRows())
	printSection(out, "Once it is off, delete the Certificates that the members' shims made. Their Secrets stay:",
		p.deletionRows())
	printSection(out, "Delete these stuck Orders one at a time, as long as each replacement is held:", p.orderRows())
	out.Wrap(cli.Span{}, p.conclusion())
	out.Notes(p.Notes)
}

func printSection(out *cli.Printer, title string, rows [][]cli.Span) {
	if len(rows) > 0 {
		out.Wrap(cli.Span{}, cli.Bold.Of(title))
		out.Table("  ", rows)
		out.Line()
	}
}

func (p *plan) removalRows() (rows [][]cli.Span) {
	for _, r := range p.Removals {
		detail := r.Message
		if len(r.Members) > 0 {
			detail = "it has no effect on " + strings.Join(r.Members, ", ") + ": " + r.Message
		}
		rows = append(rows, []cli.Span{cli.Plain.Of(r.Namespace + "/" + r.Policy), p.result(detail, r.Error)})
	}
	return rows
}

func (p *plan) overrideRows() (rows [][]cli.Span) {
	for _, o := range p.Overrides {
		rows = append(rows, []cli.Span{
			cli.Plain.Of(o.owner().String()),
			p.result("on "+strings.Join(o.Members, ", ")+", by "+o.Policy, o.Error),
		})
	}
	return rows
}

func (p *plan) deletionRows() (rows [][]cli.Span) {
	for _, d := range p.Deletions {
		rows = append(rows, []cli.Span{
			cli.Plain.Of(d.Cluster), cli.Plain.Of(d.Namespace + "/" + d.Name),
			p.result(string(d.Reason)+", "+finding.Count(d.Challenges, "Challenge"), d.Error),
		})
	}
	return rows
}

func (p *plan) orderRows() (rows [][]cli.Span) {
	for _, o := range p.Orders {
		detail := fmt.Sprintf("%s, %s, %s", o.Reason, finding.Count(o.Challenges, "Challenge"), finding.Count(o.Slots, "slot"))
		rows = append(rows, []cli.Span{
			cli.Plain.Of(o.Cluster), cli.Plain.Of(o.Namespace + "/" + o.Name), p.result(detail, o.Error),
		})
	}
	return rows
}

func (p *plan) result(detail, failure string) cli.Span {
	switch {
	case !p.Applied:
		return cli.Faint.Of(detail)
	case failure != "":
		return cli.Red.Of("✗ " + failure)
	default:
		return cli.Green.Of("✓ " + detail)
	}
}

func (p *plan) leftAloneRows() (rows [][]cli.Span) {
	for _, l := range p.LeftAlone {
		what := "everything"
		if l.Kind != "" {
			what = cluster.Key{Kind: l.Kind, Namespace: l.Namespace, Name: l.Name}.String()
		}
		rows = append(rows, []cli.Span{
			cli.Plain.Of(l.Cluster), cli.Plain.Of(what), cli.Yellow.Of(l.Reason + ": " + l.Message),
		})
	}
	return rows
}

func (p *plan) conclusion() cli.Span {
	totals, left := p.totals(), ""
	if len(p.LeftAlone) > 0 {
		left = fmt.Sprintf("Left alone: %d, for the reasons at the top. ", len(p.LeftAlone))
	}
	switch {
	case p.Applied && !p.done() && len(p.Orders) > 0:
		return cli.Red.Of(left + "Not all is done. Fix the first error before you run this again: each try may cost an order.")
	case p.Applied && !p.done():
		return cli.Red.Of(left + "Not all is done. It is safe to run this again.")
	case totals == "" && left != "":
		return cli.Yellow.Of(left + "Until those are dealt with, fix has no change to make.")
	case totals == "":
		return cli.Green.Of("Nothing to fix.")
	case p.Applied:
		return cli.Green.Of(left + "Done: " + totals + ".")
	default:
		return cli.Bold.Of(left + "Plan: " + totals + ". Nothing has changed; --apply carries it out.")
	}
}

// totals is empty if the plan has no steps.
func (p *plan) totals() string {
	challenges, slots := 0, 0
	for _, d := range p.Deletions {
		challenges += d.Challenges
	}
	for _, o := range p.Orders {
		challenges, slots = challenges+o.Challenges, slots+o.Slots
	}
	var parts []string
	if len(p.Removals) > 0 {
		parts = append(parts, finding.Count(len(p.Removals), "removal"))
	}
	if len(p.Overrides)+len(p.Deletions) > 0 {
		parts = append(parts, fmt.Sprintf("%s, and %s with %s",
			finding.Count(len(p.Overrides), "override"), finding.Count(len(p.Deletions), "deletion"),
			finding.Count(challenges, "Challenge")))
	}
	if len(p.Orders) > 0 {
		parts = append(parts, fmt.Sprintf("%s with %s in %s",
			finding.Count(len(p.Orders), "Order"), finding.Count(challenges, "Challenge"), finding.Count(slots, "slot")))
	}
	return strings.Join(parts, ", ")
}
