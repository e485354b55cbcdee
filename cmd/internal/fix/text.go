package fix

import (
	"fmt"
	"strings"

	"github.com/certfence/certfence/cmd/internal/cli"
)

// print lists every object, since a person is to approve it.
func (p *plan) print(out *cli.Printer) {
	section := func(title string, rows [][]cli.Span) {
		if len(rows) > 0 {
			out.Wrap(cli.Span{}, cli.Bold.Of(title))
			out.Table("  ", rows)
			out.Line()
		}
	}
	section("Take the issuer annotation off the members' copies, with an OverridePolicy for each:", p.overrideRows())
	section("Once it is off, delete the Certificates that the members' shims made. Their Secrets stay:", p.deletionRows())
	section("Leave alone:", p.leftAloneRows())
	out.Wrap(cli.Span{}, p.conclusion())
}

func (p *plan) overrideRows() (rows [][]cli.Span) {
	for _, o := range p.Overrides {
		rows = append(rows, []cli.Span{
			cli.Plain.Of(o.Kind + " " + o.Namespace + "/" + o.Name),
			p.outcome("on "+strings.Join(o.Members, ", ")+", by "+o.Policy, o.Error),
		})
	}
	return rows
}

func (p *plan) deletionRows() (rows [][]cli.Span) {
	for _, d := range p.Deletions {
		rows = append(rows, []cli.Span{
			cli.Plain.Of(d.Cluster), cli.Plain.Of(d.Namespace + "/" + d.Name),
			p.outcome(string(d.Reason)+", "+cli.Count(d.Challenges, "Challenge"), d.Error),
		})
	}
	return rows
}

func (p *plan) outcome(detail, failure string) cli.Span {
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
			what = l.Kind + " " + l.Namespace + "/" + l.Name
		}
		rows = append(rows, []cli.Span{cli.Plain.Of(l.Cluster), cli.Plain.Of(what), cli.Yellow.Of(l.Reason + ": " + l.Message)})
	}
	return rows
}

func (p *plan) conclusion() cli.Span {
	challenges := 0
	for _, d := range p.Deletions {
		challenges += d.Challenges
	}
	totals := fmt.Sprintf("%s, and %s with %s", cli.Count(len(p.Overrides), "override"), cli.Count(len(p.Deletions), "deletion"), cli.Count(challenges, "Challenge"))
	switch {
	case p.Applied && !p.done():
		return cli.Red.Of("Not all is done. It is safe to run this again.")
	case len(p.Overrides)+len(p.Deletions) == 0 && !p.done():
		return cli.Yellow.Of("Nothing to fix in what could be read.")
	case len(p.Overrides)+len(p.Deletions) == 0:
		return cli.Green.Of("Nothing to fix.")
	case p.Applied:
		return cli.Green.Of("Done: " + totals + ".")
	default:
		return cli.Bold.Of("Plan: " + totals + ". Nothing has changed; --apply carries it out.")
	}
}
