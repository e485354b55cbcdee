package scan

import (
	"fmt"
	"time"
)

// weeksCharted covers the 90 days that most ACME certificates last.
const weeksCharted = 13

// A bar of the chart counts the rows that have expired, that expire in one week from now, or that expire later.
type bar struct {
	// Label is short enough to go under the bar, and Title says it in full.
	Label, Title  string
	Count, Faulty int
}

// A chart shows when the certificates expire.
type chart struct {
	Bars    []bar
	Highest int
	// Next is the row that expires next, if any does.
	Next *row
}

// barOf returns the index of the bar for an expiry.
func barOf(notAfter, now time.Time) int {
	if notAfter.Before(now) {
		return 0
	}
	return 1 + min(int(notAfter.Sub(now)/(7*24*time.Hour)), weeksCharted)
}

func newChart(rows []*row, now time.Time) chart {
	c := chart{Bars: []bar{{Label: "past", Title: "Expired"}}}
	for week := range weeksCharted {
		start := now.AddDate(0, 0, 7*week)
		c.Bars = append(c.Bars, bar{Label: fmt.Sprint(week + 1), Title: "Expires in the week from " + start.Format(time.DateOnly)})
	}
	c.Bars = append(c.Bars, bar{Label: "later", Title: fmt.Sprintf("Expires after %d weeks", weeksCharted)})
	for _, r := range rows {
		if r.NotAfter == 0 {
			continue
		}
		b := &c.Bars[r.Bar]
		b.Count++
		if r.Expired || len(r.Findings) > 0 {
			b.Faulty++
		}
		c.Highest = max(c.Highest, b.Count)
		if !r.Expired && (c.Next == nil || r.NotAfter < c.Next.NotAfter) {
			c.Next = r
		}
	}
	return c
}

// Healthy counts the bar's rows that have no finding.
func (b bar) Healthy() int { return b.Count - b.Faulty }
