package explain

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/policy/finding"
)

const clustersNamed = 6

func (r *report) print(p *cli.Printer) {
	p.Line(cli.Bold.Of(cmp.Or(r.Certificate, r.Hostname)))
	printLinks(p, "", foldClusters(r.Chain))
	p.Notes(r.Notes)
	if len(r.NotLookedAt) > 0 {
		p.Notes([]string{"Not looked at: " + strings.Join(r.NotLookedAt, "; ") + "."})
	}
	p.Line()
	p.Line(cli.Bold.Of("For the tenant:"))
	p.Wrap(cli.Span{}, cli.Plain.Of(r.ForTenant))
}

// foldClusters draws clusters that are alike once, as a fleet's members mostly are.
func foldClusters(clusters []*link) (folded []*link) {
	var shapes []string
	var names [][]string
	for _, c := range clusters {
		nameless := *c
		nameless.Name = ""
		shape := nameless.shape()
		i := slices.Index(shapes, shape)
		if i < 0 {
			i = len(folded)
			folded, shapes, names = append(folded, &nameless), append(shapes, shape), append(names, nil)
		}
		names[i] = append(names[i], c.Name)
	}
	for i, c := range folded {
		c.Name = finding.Abridge(names[i], clustersNamed)
		if c.State == c.Name {
			c.State = ""
		}
		if len(c.Links) == 0 && c.Verdict == "" {
			c.State = "nothing for this name"
		}
	}
	return folded
}

// generatedText differs between clusters that are alike: a token, a solver's name, a source address, or a time.
var generatedText = regexp.MustCompile(`acme-challenge/[\w-]+|cm-acme-http-solver-\w+|\S+->|\d\d:\d\d(:\d\d)? UTC`)

// shape is the tree without the names that cert-manager generates.
func (l *link) shape() string {
	var text strings.Builder
	var generated []string
	for below := range l.all() {
		fields := []string{below.Kind, below.Name, below.State, string(below.Verdict), below.Message}
		fmt.Fprintf(&text, "%q %d\n", fields, len(below.Links))
		if slices.Contains([]string{cmapi.CertificateRequestKind, cmacme.OrderKind, cmacme.ChallengeKind}, below.Kind) {
			generated = append([]string{below.Name, ""}, generated...) // the longer names come later, and go first
		}
	}
	return generatedText.ReplaceAllString(strings.NewReplacer(generated...).Replace(text.String()), "")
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
		if l.Message != "" && l.Verdict != finding.Pass {
			p.Hang(indent, indent, cli.StyleOf(l.Verdict).Of(string(l.Reason)+": "), cli.Plain.Of(l.Message))
		}
		printLinks(p, below, l.Links)
	}
}

func (l *link) title() []cli.Span {
	title := []cli.Span{
		cli.StyleOf(l.Verdict).Of(cli.Mark(l.Verdict) + " "), cli.Plain.Of(strings.TrimSpace(l.Kind + " " + l.Name)),
	}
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
