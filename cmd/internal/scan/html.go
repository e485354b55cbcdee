package scan

import (
	"bufio"
	"cmp"
	"embed"
	"errors"
	"html/template"
	"io"
	"math"
	"slices"
	"strings"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
)

//go:embed page.html page.css page.js
var pageFiles embed.FS

// cardsShown is how many clusters the page shows before the reader asks for the rest.
const cardsShown = 4

// A page is the report as page.html shows it. The causes and clusters are plain HTML, and read without a script.
// The rows are JSON, of which page.js draws a few at a time.
type page struct {
	Report           *report
	Causes           []pageCause
	Cards, MoreCards []*card
	// Troubled says which of MoreCards are not healthy, and Worst is the worst of their verdicts.
	Troubled string
	Worst    finding.Verdict
	Chart    chart
	Rows     []*row
	// Total sums the clusters that could be read, and Unread counts the others.
	Total  tally
	Unread int
}

type pageCause struct {
	*cause
	// Action leaves out the advice to run explain, since the page has the tenant's message.
	Action string
	// Subjects are the first few names.
	Subjects string
	Expiry   string
}

// A card sums up one cluster's rows.
type card struct {
	Cluster summary
	tally
}

// A tally counts rows.
type tally struct {
	Verdict                              finding.Verdict
	Certificates, Ready, Expired, Faulty int
}

func (t *tally) add(r *row) {
	if r.Verdict.WorseThan(t.Verdict) {
		t.Verdict = r.Verdict
	}
	if r.Stored {
		t.Certificates++
	}
	if r.Ready {
		t.Ready++
	}
	if r.Expired {
		t.Expired++
	}
	if len(r.Findings) > 0 {
		t.Faulty++
	}
}

func (r *report) writeHTML(w io.Writer) error {
	// It is parsed here so that the server, which is the same binary, never pays for it.
	functions := template.FuncMap{"printable": printable, "count": finding.Count, "mark": cli.Mark, "now": r.Time.UTC}
	tmpl, err := template.New("page.html").Funcs(functions).ParseFS(pageFiles, "*")
	if err != nil {
		return err
	}
	p := page{Report: r, Rows: r.rows()}
	for _, c := range r.Causes {
		p.Causes = append(p.Causes, r.pageCause(c))
	}
	for _, row := range p.Rows {
		p.Total.add(row)
	}
	for _, s := range r.Clusters {
		if s.Unknown != "" {
			p.Unread++
		}
	}
	cards := r.cards(p.Rows)
	shown := min(len(cards), cardsShown)
	p.Cards, p.MoreCards = cards[:shown], cards[shown:]
	var troubled []string
	for _, c := range p.MoreCards {
		if c.Verdict.WorseThan(finding.Pass) {
			troubled, p.Worst = append(troubled, c.Cluster.Name), cmp.Or(p.Worst, c.Verdict)
		}
	}
	p.Troubled, p.Chart = finding.Abridge(troubled, 3), newChart(p.Rows, r.Time)
	out := bufio.NewWriter(w)
	return errors.Join(tmpl.Execute(out, p), out.Flush())
}

func (r *report) pageCause(c *cause) pageCause {
	return pageCause{
		cause: c, Action: strings.TrimSuffix(c.Advice, toSend),
		Subjects: finding.Abridge(c.subjects(), 2), Expiry: c.Findings[0].Expiry(r.Time),
	}
}

// cards has the control plane first, and then the clusters that are worst off.
func (r *report) cards(rows []*row) (cards []*card) {
	byName := map[string]*card{}
	for _, s := range r.Clusters {
		c := &card{Cluster: s}
		if s.Unknown != "" {
			c.Verdict = finding.Unknown
		}
		cards = append(cards, c)
		byName[printable(s.Name)] = c
	}
	for _, row := range rows {
		byName[row.Cluster].add(row)
	}
	rank := func(c *card) int {
		if c.Cluster.Role == policy.ControlPlane {
			return 0
		}
		return 1
	}
	slices.SortStableFunc(cards, func(a, b *card) int { return cmp.Or(rank(a)-rank(b), b.Verdict.Compare(a.Verdict)) })
	return cards
}

// printable spells out control and direction characters, which HTML escaping leaves as they are.
func printable(text string) string { return finding.Printable(text, math.MaxInt) }
