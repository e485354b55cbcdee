package scan

import (
	"slices"
	"strings"
	"time"

	"github.com/certfence/certfence/policy/diagnose"
	"github.com/certfence/certfence/policy/finding"
)

// A row of the page is a Certificate with its findings, or a finding that has no stored Certificate.
// Its texts are printable.
type row struct {
	Cluster   string   `json:"cluster"`
	Object    string   `json:"object"`
	Hostnames []string `json:"hostnames,omitempty"`
	Writer    writer   `json:"writer,omitempty"`
	// Verdict is the worst of the findings, or Fail if the certificate has expired.
	Verdict  finding.Verdict `json:"verdict"`
	Stored   bool            `json:"stored,omitempty"`
	Ready    bool            `json:"ready,omitempty"`
	Expired  bool            `json:"expired,omitempty"`
	NotAfter int64           `json:"notAfter,omitempty"`
	Expiry   string          `json:"expiry,omitempty"`
	// Bar is the index of the chart's bar that counts it.
	Bar      int          `json:"bar,omitempty"`
	Findings []rowFinding `json:"findings,omitempty"`
}

type rowFinding struct {
	// Cause is an index of the report's causes.
	Cause int `json:"cause"`
	// Messages has the finding's own first, and then those of the Certificate's other broken names.
	Messages []string `json:"messages"`
	Hostname string   `json:"hostname,omitempty"`
	Remarks  string   `json:"remarks,omitempty"`
	Tenant   string   `json:"tenant,omitempty"`
	// TenantActs is true if the tenant's message asks them for a change.
	TenantActs bool `json:"tenantActs,omitempty"`
	// Repeat is true where the report lists the same fault under another cluster.
	Repeat bool `json:"repeat,omitempty"`
}

// A row that is NotApplicable is still being issued.
var rowOrder = []finding.Verdict{finding.Fail, finding.Warn, finding.Unknown, finding.NotApplicable, finding.Pass}

// rows has the most pressing first.
func (r *report) rows() []*row {
	type key struct{ cluster, namespace, name string }
	stored := make(map[key]*row, len(r.Certificates))
	for _, cert := range r.Certificates {
		object := "Certificate " + cert.Namespace + "/" + cert.Name
		certRow := newRow(cert.Cluster, object, cert.Hostnames, cert.NotAfter, r.Time)
		certRow.Stored, certRow.Ready, certRow.Writer = true, cert.Ready, cert.WrittenBy
		if cert.Ready && !certRow.Expired {
			certRow.Verdict = finding.Pass
		}
		stored[key{cert.Cluster, cert.Namespace, cert.Name}] = certRow
	}

	rows := make([]*row, 0, len(stored))
	for i, c := range r.Causes {
		for _, f := range c.Findings {
			for _, cluster := range append([]string{f.Cluster}, f.AlsoOn...) {
				target := stored[key{cluster, f.Object.Namespace, f.Certificate}]
				if target == nil {
					target = newRow(cluster, f.describeObject(), f.Hostnames, f.NotAfter, r.Time)
				}
				if len(target.Findings) == 0 {
					rows = append(rows, target)
				}
				if c.Verdict.WorseThan(target.Verdict) {
					target.Verdict = c.Verdict
				}
				target.Findings = append(target.Findings, f.inRow(i, cluster, r.Time))
			}
		}
	}
	for _, cert := range r.Certificates {
		if certRow := stored[key{cert.Cluster, cert.Namespace, cert.Name}]; len(certRow.Findings) == 0 {
			rows = append(rows, certRow)
		}
	}
	slices.SortStableFunc(rows, func(a, b *row) int {
		return slices.Index(rowOrder, a.Verdict) - slices.Index(rowOrder, b.Verdict)
	})
	return rows
}

func newRow(cluster, object string, hostnames []string, notAfter *time.Time, now time.Time) *row {
	r := &row{Cluster: printable(cluster), Object: printable(object), Verdict: finding.NotApplicable}
	for _, hostname := range hostnames {
		r.Hostnames = append(r.Hostnames, printable(hostname))
	}
	if notAfter != nil {
		r.NotAfter, r.Expired = notAfter.Unix(), notAfter.Before(now)
		r.Expiry, r.Bar = describeExpiry(notAfter, now), barOf(*notAfter, now)
	}
	if r.Expired {
		r.Verdict = finding.Fail
	}
	return r
}

// inRow words the finding for the row of one of the clusters that show it.
func (f *entry) inRow(cause int, cluster string, now time.Time) rowFinding {
	shown := rowFinding{
		Cause: cause, Messages: []string{printable(f.Describe())}, Hostname: printable(f.Hostname),
		Tenant: printable(f.TenantMessage(now)), TenantActs: f.TenantActs(), Repeat: cluster != f.Cluster,
	}
	for _, name := range f.OtherNames {
		shown.Messages = append(shown.Messages, printable(string(name.Reason)+": "+name.Message))
	}
	if shown.Repeat {
		shown.Remarks = printable("as found on " + f.Cluster)
		return shown
	}
	remarks := []string{f.Treatment()}
	if f.Symptom == diagnose.StuckChallenge {
		remarks = append(remarks, "Challenge "+f.Object.Name)
	}
	if len(f.AlsoOn) > 0 {
		remarks = append(remarks, "also on "+strings.Join(f.AlsoOn, ", "))
	}
	shown.Remarks = printable(strings.Join(distinct(remarks), "; "))
	return shown
}

// Name is the row's first hostname, or else its object.
func (r *row) Name() string {
	if len(r.Hostnames) == 0 {
		return r.Object
	}
	return r.Hostnames[0]
}
