package explain

import (
	"reflect"
	"slices"
	"strings"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/policy"
)

const clustersNamed = 6

func (r *report) print(p *cli.Printer) {
	p.Line(cli.Bold.Of(r.Hostname))
	printLinks(p, "", foldClusters(r.Chain))
	p.Notes(r.Notes)
	p.Line()
	p.Line(cli.Bold.Of("For the tenant:"))
	p.Wrap(cli.Span{}, cli.Plain.Of(r.ForTenant))
}

// foldClusters draws clusters that are alike once, as a fleet's members mostly are.
func foldClusters(clusters []*link) (folded []*link) {
	var names [][]string
	for _, c := range clusters {
		nameless := *c
		nameless.Name = ""
		i := slices.IndexFunc(folded, func(l *link) bool { return reflect.DeepEqual(*l, nameless) })
		if i < 0 {
			i, folded, names = len(folded), append(folded, &nameless), append(names, nil)
		}
		names[i] = append(names[i], c.Name)
	}
	for i, c := range folded {
		if c.Name = cli.Abridge(names[i], clustersNamed); c.State == c.Name {
			c.State = ""
		}
		if len(c.Links) == 0 && c.Verdict == "" {
			c.State = "nothing for this name"
		}
	}
	return folded
}

func printLinks(p *cli.Printer, trunk string, links []*link) {
	for i, l := range links {
		branch, below := trunk+"├─ ", trunk+"│  "
		if i == len(links)-1 {
			branch, below = trunk+"└─ ", trunk+"   "
		}
		indent := cli.Faint.Of(below + "  ")
		if len(l.Links) > 0 {
			indent = cli.Faint.Of(below + "│ ")
		}
		p.Hang(cli.Faint.Of(branch), indent, l.title()...)
		if l.Message != "" && l.Verdict != policy.Pass {
			p.Hang(indent, indent, cli.StyleOf(l.Verdict).Of(string(l.Reason)+": "), cli.Plain.Of(l.Message))
		}
		printLinks(p, below, l.Links)
	}
}

func (l *link) title() []cli.Span {
	title := []cli.Span{cli.StyleOf(l.Verdict).Of(cli.Mark(l.Verdict) + " "), cli.Plain.Of(strings.TrimSpace(l.Kind + " " + l.Name))}
	if l.Kind == clusterKind {
		title = []cli.Span{cli.Bold.Of(l.Name)}
	}
	if l.State != "" {
		title = append(title, cli.Faint.Of(" ("+l.State+")"))
	}
	if l.firstBroken {
		title = append(title, cli.Red.Of("  ← first broken link"))
	}
	return title
}
