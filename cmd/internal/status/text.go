package status

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
)

// These keep a large fleet's report near one screen.
const (
	maxNames      = 4
	maxPolicies   = 3
	maxExemptions = 5
)

var stateStyles = map[State]cli.Style{Running: cli.Green, Down: cli.Red, Unknown: cli.Yellow, Absent: cli.Faint}

func (r *Report) print(p *cli.Printer) {
	var heading []cli.Span
	for title := range strings.FieldsSeq("CLUSTER STATE VERSION TOPOLOGY PREFLIGHT POLICY HELD REJECTED CONTRADICTED") {
		heading = append(heading, cli.Bold.Of(title))
	}
	rows := [][]cli.Span{heading}
	for _, c := range r.Clusters {
		row := c.row()
		rows = append(rows, append(row, slices.Repeat([]cli.Span{cli.Faint.Of("-")}, len(heading)-len(row))...))
	}
	p.Table("", rows)

	problems := r.group(func(c *Cluster) []string { return c.Problems })
	notes := r.group(func(c *Cluster) []string { return c.Notes })
	if len(problems)+len(notes) > 0 {
		p.Line()
	}
	printMessages(p, finding.Fail, problems)
	printMessages(p, finding.Warn, notes)
	r.printPolicies(p)
}

func (c *Cluster) row() []cli.Span {
	row := []cli.Span{cli.Plain.Of(c.Name), stateStyles[c.State].Of(string(c.State))}
	if c.Published == nil {
		return row
	}
	row = append(row, cli.Plain.Of(c.Version))
	// Nothing is held or enforced where certfence is down, whatever it published last.
	if c.State != Running {
		return row
	}
	return append(row,
		c.mode(c.TopologyMode, c.Role.ChecksTopology()), c.mode(c.PreflightMode, c.Role.ChecksPreflight()),
		cli.Plain.Of(c.PolicyHash),
		count(c.Held, cli.Plain), count(c.Rejected, cli.Plain), count(c.Contradicted, cli.Yellow))
}

func (c *Cluster) mode(mode policy.Mode, roleHasCheck bool) cli.Span {
	switch {
	case !roleHasCheck:
		return cli.Faint.Of("n/a")
	case c.Paused:
		return cli.Yellow.Of("paused")
	default:
		return cli.Plain.Of(string(mode))
	}
}

func count(n int, unlessZero cli.Style) cli.Span {
	if n == 0 {
		return cli.Faint.Of("0")
	}
	return unlessZero.Of(strconv.Itoa(n))
}

// A group is the clusters that have some text in common.
type group struct {
	text     string
	clusters []*Cluster
}

// group keeps the order in which the texts first appear.
func (r *Report) group(texts func(*Cluster) []string) (groups []*group) {
	byText := map[string]*group{}
	for _, c := range r.Clusters {
		for _, text := range texts(c) {
			if byText[text] == nil {
				byText[text] = &group{text: text}
				groups = append(groups, byText[text])
			}
			byText[text].clusters = append(byText[text].clusters, c)
		}
	}
	return groups
}

func (g *group) names() string {
	var names []string
	for _, c := range g.clusters {
		names = append(names, c.Name)
	}
	return finding.Abridge(slices.Compact(names), maxNames)
}

func printMessages(p *cli.Printer, severity finding.Verdict, groups []*group) {
	for _, g := range groups {
		p.Wrap(cli.StyleOf(severity).Of(cli.Mark(severity)+" "), cli.Bold.Of(g.names()+": "), cli.Plain.Of(g.text))
	}
}

func (r *Report) printPolicies(p *cli.Printer) {
	groups := r.group(func(c *Cluster) []string {
		if c.State != Running || c.Published == nil {
			return nil
		}
		sources := cmp.Or(strings.Join(c.PolicySources, " + "), "the defaults")
		return []string{"Policy " + c.PolicyHash + ", from " + sources}
	})
	slices.SortStableFunc(groups, func(a, b *group) int { return len(b.clusters) - len(a.clusters) })
	for _, g := range groups[:min(len(groups), maxPolicies)] {
		p.Line()
		p.Wrap(cli.Span{}, cli.Bold.Of(g.text), cli.Plain.Of(", on "+g.names()))
		for _, line := range summarize(g.clusters[0].Policy) {
			p.Hang(cli.Plain.Of("  "), cli.Plain.Of("    "), cli.Plain.Of(line))
		}
	}
	if more := len(groups) - maxPolicies; more > 0 {
		p.Notes([]string{"-o yaml shows every cluster's policy, of which there are " + strconv.Itoa(more) + " more."})
	}
}
