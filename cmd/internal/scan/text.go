package scan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/certfence/certfence/cmd/internal/cli"
)

// hostnamesShown keeps a cause to a few lines, so that a fleet's troubles fit on a screen.
const hostnamesShown = 3

func (r *report) print(p *cli.Printer, all bool) {
	r.printClusters(p)
	for _, c := range r.Causes {
		p.Line()
		c.print(p, all)
	}
	if len(r.Causes) == 0 {
		p.Line()
		if slices.ContainsFunc(r.Clusters, func(s summary) bool { return s.Unknown != "" }) {
			p.Line(cli.Yellow.Of("No faults in the clusters that could be read."))
		} else {
			p.Line(cli.Green.Of("No faults."))
		}
	}
	p.Notes(r.Notes)
}

func (r *report) printClusters(p *cli.Printer) {
	var header []cli.Span
	for _, title := range []string{"CLUSTER", "ROLE", "READY", "STUCK", "SLOTS", "LAST VALID ORDER", "WRITTEN BY"} {
		header = append(header, cli.Faint.Of(title))
	}
	rows := [][]cli.Span{header}
	for _, s := range r.Clusters {
		row := []cli.Span{cli.Bold.Of(s.Name), cli.Plain.Of(cmp.Or(string(s.Role), "-"))}
		if s.Unknown != "" {
			rows = append(rows, append(row, cli.Yellow.Of("unknown: "+s.Unknown)))
			continue
		}
		rows = append(rows, append(row,
			cli.Plain.Of(fmt.Sprintf("%d/%d", s.Ready, s.Certificates)), alarming(s.StuckChallenges), alarming(s.SlotsHeld),
			cli.Plain.Of(s.LastOrder(r.Time)), cli.Plain.Of(s.Writers())))
	}
	p.Table("", rows)
}

func alarming(count int) cli.Span {
	if count == 0 {
		return cli.Plain.Of("0")
	}
	return cli.Red.Of(strconv.Itoa(count))
}

func (c *cause) print(p *cli.Printer, all bool) {
	style, indent := cli.StyleOf(c.Verdict), cli.Plain.Of("  ")
	p.Wrap(style.Of(cli.Mark(c.Verdict)+" "), style.Of(string(c.Reason)), cli.Bold.Of(": "+c.Headline()))
	if all {
		for _, f := range c.Findings {
			p.Hang(indent, cli.Plain.Of("    "), cli.Faint.Of(fmt.Sprintf("%s %s %s/%s: ", f.Cluster, f.Kind, f.Namespace, f.Name)), cli.Plain.Of(f.Message))
		}
	} else if c.Problem != duplicateName { // whose headline says it all
		first := c.Findings[0]
		example := []cli.Span{cli.Plain.Of(first.Message)}
		if others := slices.DeleteFunc(c.hostnames(), func(name string) bool { return name == first.Hostname }); len(others) > 0 {
			example = append(example, cli.Faint.Of(". Likewise "+cli.Abridge(others, hostnamesShown-1)))
		}
		p.Wrap(indent, example...)
	}
	p.Wrap(indent, cli.Bold.Of(c.Actor()+": "), cli.Plain.Of(c.Advice))
}
