package list

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	"github.com/certfence/certfence/cmd/internal/cli"
)

func (r *report) print(p *cli.Printer, wide bool, none string) {
	titles := "CLUSTER SECRET NAMES ISSUER EXPIRES RENEWAL STATE CAUSE"
	if wide {
		titles = strings.Replace(titles, "CAUSE", "CERTIFICATE COPIES CAUSE", 1)
	}
	table := [][]cli.Span{nil}
	for title := range strings.FieldsSeq(titles) {
		table[0] = append(table[0], cli.Faint.Of(title))
	}
	for _, row := range r.Certificates {
		table = append(table, row.cells(r.Time, wide))
	}
	if len(r.Certificates) == 0 {
		p.Line(cli.Plain.Of(none))
	} else {
		p.Table("", table)
	}
	p.Notes(r.Notes)
	if len(r.NotLookedAt) > 0 {
		p.Notes([]string{"Not looked at: " + strings.Join(r.NotLookedAt, "; ") + "."})
	}
}

func (r *Row) cells(now time.Time, wide bool) []cli.Span {
	plain := func(text string) cli.Span { return cli.Plain.Of(cmp.Or(text, "-")) }
	names, issuer, layout := strings.Join(r.Hostnames, ","), r.Issuer, time.RFC3339
	if !wide {
		names, layout = firstOf(r.Hostnames), time.DateOnly
		if r.Certificate != "" {
			_, issuer, _ = strings.Cut(issuer, "/")
		}
	}
	state := map[State]cli.Style{Valid: cli.Green, Expired: cli.Red, Invalid: cli.Red, Missing: cli.Red}[r.State]
	cells := []cli.Span{
		plain(r.Cluster), plain(r.Namespace + "/" + r.Secret), plain(names), plain(issuer),
		plain(r.expiry(now, layout)), plain(r.renewal(layout)), cmp.Or(state, cli.Yellow).Of(string(r.State)),
	}
	if wide {
		var copies []string
		for _, c := range r.Copies {
			copies = append(copies, c.Cluster+":"+c.Namespace+"/"+c.Secret)
		}
		cells = append(cells, plain(r.Certificate), plain(firstOf(copies)))
	}
	return append(cells, cli.StyleOf(r.Verdict).Of(cmp.Or(string(r.Reason), "-")))
}

// firstOf counts the other items.
func firstOf(items []string) string {
	if len(items) > 1 {
		return fmt.Sprintf("%s +%d", items[0], len(items)-1)
	}
	return cmp.Or(items...)
}

func (r *Row) expiry(now time.Time, layout string) string {
	if r.NotAfter == nil {
		return ""
	}
	left := duration.HumanDuration(r.NotAfter.Sub(now).Abs())
	if r.NotAfter.Before(now) {
		left += " ago"
	}
	return r.NotAfter.Format(layout) + " (" + left + ")"
}

func (r *Row) renewal(layout string) string {
	switch {
	case r.RenewalTime != nil:
		return r.RenewalTime.Format(layout)
	case r.NotAfter == nil:
		return ""
	default:
		return cmp.Or(r.RenewedBy, "none")
	}
}
