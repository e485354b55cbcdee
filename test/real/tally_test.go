//go:build real && linux

package real

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/certfence/certfence/policy/finding"
)

// tally counts the set-ups by what happened and what certfence said, as CONTRIBUTING.md shows it.
func tally(trials []*trial, findings map[string][]finding.Finding) string {
	stuckWith := func(tr *trial, verdicts ...finding.Verdict) bool {
		return !tr.progress.issued && slices.Contains(verdicts, tr.checked.worst().Verdict)
	}
	explains := func(f finding.Finding) bool { return f.Verdict.WorseThan(finding.Unknown) }
	rows := []struct {
		label  string
		counts func(*trial) bool
	}{
		{"Set-ups", func(*trial) bool { return true }},
		{"  admitted unchecked", func(tr *trial) bool { return tr.unchecked }},
		{"Issued", func(tr *trial) bool { return tr.progress.issued }},
		{"  blocked on purpose", func(tr *trial) bool { return tr.progress.issued && tr.want.fail != "" }},
		{"  falsely blocked", (*trial).falselyBlocked},
		{"Stuck", func(tr *trial) bool { return !tr.progress.issued }},
		{"  with a Fail beforehand", func(tr *trial) bool { return stuckWith(tr, finding.Fail) }},
		{"  with a Warn", func(tr *trial) bool { return stuckWith(tr, finding.Warn) }},
		{"  missed", func(tr *trial) bool { return stuckWith(tr, finding.Unknown, finding.Pass, finding.NotApplicable) }},
		{"  with no cause from scan", func(tr *trial) bool {
			return !tr.progress.issued && !slices.ContainsFunc(findings[tr.name], explains)
		}},
	}
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	_, _ = fmt.Fprintln(table, "\tGateway\tIngress\tDNS-01\tAll")
	for _, row := range rows {
		n := map[string]int{}
		for _, tr := range trials {
			if row.counts(tr) {
				n[tr.method()]++
				n["All"]++
			}
		}
		_, _ = fmt.Fprintf(table, "%s\t%d\t%d\t%d\t%d\n", row.label, n["Gateway"], n["Ingress"], n["DNS-01"], n["All"])
	}
	_ = table.Flush()
	return text.String()
}
