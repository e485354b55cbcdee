package scan

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/policy/diagnose"
	"github.com/certfence/certfence/policy/finding"
)

// hostnamesShown keeps a cause to a few lines, so that a fleet's troubles fit on a screen.
const hostnamesShown = 3

func (r *report) print(p *cli.Printer, all, preview bool) {
	r.printClusters(p)
	for _, c := range r.Causes {
		p.Line()
		c.print(p, all, r.Time)
	}
	if preview {
		r.printPreview(p)
	}
	p.Notes(r.Notes)
	style := cli.Green
	if r.failing() {
		style = cli.Red
	} else if len(r.Causes)+len(r.NotLookedAt) > 0 {
		style = cli.Yellow
	}
	if len(r.Notes) == 0 {
		p.Line()
	}
	p.Wrap(cli.Span{}, style.Of(r.Conclusion()))
}

func (r *report) printClusters(p *cli.Printer) {
	rows := [][]cli.Span{header("CLUSTER", "ROLE", "READY", "STUCK", "SLOTS", "LAST VALID ORDER", "WRITTEN BY")}
	for _, s := range r.Clusters {
		row := []cli.Span{cli.Bold.Of(s.Name), cli.Plain.Of(cmp.Or(string(s.Role), "-"))}
		if s.Unknown != "" {
			rows = append(rows, append(row, cli.Yellow.Of("unknown: "+s.Unknown)))
			continue
		}
		rows = append(rows, append(row,
			cli.Plain.Of(fmt.Sprintf("%d/%d", s.Ready, s.Certificates)),
			alarming(s.StuckChallenges), alarming(s.SlotsHeld),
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

func header(titles ...string) (row []cli.Span) {
	for _, title := range titles {
		row = append(row, cli.Faint.Of(title))
	}
	return row
}

// printPreview sums up what the policy of --policy would do.
func (r *report) printPreview(p *cli.Printer) {
	rows := [][]cli.Span{header("CLUSTER", "REJECT", "HOLD", "REDIRECT", "EXEMPT", "ENFORCED")}
	for _, s := range r.Clusters {
		if s.Unknown != "" {
			rows = append(rows, []cli.Span{cli.Bold.Of(s.Name), cli.Yellow.Of("unknown")})
			continue
		}
		a := s.Actions
		rows = append(rows, []cli.Span{
			cli.Bold.Of(s.Name), alarming(a.Reject), alarming(a.Hold), alarming(a.Redirect),
			cli.Plain.Of(strconv.Itoa(a.Exempt)),
			cli.Plain.Of(fmt.Sprintf("%d of %d", a.Enforced, a.Reject+a.Hold+a.Redirect)),
		})
	}
	p.Line()
	p.Line(cli.Bold.Of("Certificates that this policy acts on when enforced:"))
	p.Table("", rows)
}

func (c *cause) print(p *cli.Printer, all bool, now time.Time) {
	style, indent := cli.StyleOf(c.Verdict), cli.Plain.Of("  ")
	p.Wrap(style.Of(cli.Mark(c.Verdict)+" "), style.Of(string(c.Reason)), cli.Bold.Of(": "+c.Headline()))
	if all {
		c.printAll(p, now)
	} else {
		c.printExample(p, now)
	}
	p.Wrap(indent, cli.Bold.Of(c.Actor()+": "), cli.Plain.Of(c.Advice))
}

func (c *cause) printAll(p *cli.Printer, now time.Time) {
	indent, deeper := cli.Plain.Of("  "), cli.Plain.Of("    ")
	for _, f := range c.Findings {
		p.Hang(indent, deeper, f.lead(f.Expiry(now), f.Treatment()), cli.Plain.Of(f.Describe()))
		for _, name := range f.OtherNames {
			p.Hang(deeper, deeper, cli.Faint.Of(string(name.Reason)+": "), cli.Plain.Of(name.Message))
		}
	}
}

// printExample returns the first finding, which expires soonest, and a few of the other names.
func (c *cause) printExample(p *cli.Printer, now time.Time) {
	first := c.Findings[0]
	example := []cli.Span{cli.Plain.Of(first.Describe())}
	// A finding about one name says which, so it is led by its Certificate, if by anything.
	lead, expiry := first.Subject(), first.Expiry(now)
	if first.Duplicate { // it does not renew what is served
		expiry = ""
	}
	if first.Name != "" {
		lead = first.Object.Namespace + "/" + cmp.Or(first.Certificate, first.Object.Name)
	}
	switch {
	case c.Problem == diagnose.CertificateInUse && first.Hostname != "": // its message has the dates
		example = slices.Insert(example, 0, cli.Faint.Of(lead+": "))
	case c.Problem == diagnose.CertificateInUse, c.Problem == diagnose.ClusterFault, c.Reason == finding.NameNotCovered:
		// Its message names all that the lead would.
	case expiry != "" || first.Name == "" || first.Source == diagnose.FromStatus:
		example = slices.Insert(example, 0, cli.Faint.Of(lead+parenthesised(expiry)+": "))
	}
	if others := c.subjects()[1:]; len(others) > 0 {
		example = append(example, cli.Faint.Of(". Also affected: "+finding.Abridge(others, hostnamesShown-1)))
	}
	p.Wrap(cli.Plain.Of("  "), example...)
}

// subjects names what the findings are about, each once.
func (c *cause) subjects() []string {
	var subjects []string
	for _, f := range c.Findings {
		subjects = append(subjects, f.Subject())
	}
	return distinct(subjects)
}

func (f *entry) lead(remarks ...string) cli.Span {
	object := f.Cluster + " " + f.Object.String()
	return cli.Faint.Of(object + parenthesised(remarks...) + ": ")
}

func parenthesised(remarks ...string) string {
	if remarks = distinct(remarks); len(remarks) == 0 {
		return ""
	}
	return " (" + strings.Join(remarks, "; ") + ")"
}
