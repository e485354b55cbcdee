package scan

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/certfence/certfence/cmd/internal/list"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/diagnose"
	"github.com/certfence/certfence/policy/finding"
)

// A row of the page is a Certificate or a Secret that none writes, with its findings, or a finding that has neither.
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

// A rowKey names a Certificate or a Secret in the fleet.
type rowKey struct {
	cluster string
	cluster.Key
}

func certificateKey(in, namespace, name string) rowKey {
	return rowKey{in, cluster.Key{Kind: cluster.Certificate, Namespace: namespace, Name: name}}
}

func secretKey(in, namespace, name string) rowKey {
	return rowKey{in, cluster.Key{Kind: cluster.Secret, Namespace: namespace, Name: name}}
}

// storedRows has a row for each Certificate and each Secret that none writes, with the expiry of what is served.
func (r *report) storedRows() (rows []*row, byKey map[rowKey]*row) {
	byKey, servedUntil := map[rowKey]*row{}, map[rowKey]*time.Time{}
	add := func(key rowKey, hostnames []string, notAfter *time.Time, healthy bool) *row {
		added := newRow(key.cluster, key.String(), hostnames, notAfter, r.Time)
		if healthy && !added.Expired {
			added.Verdict = finding.Pass
		}
		rows, byKey[key] = append(rows, added), added
		return added
	}
	for _, s := range r.served {
		if s.Certificate == "" {
			add(secretKey(s.Cluster, s.Namespace, s.Secret), s.Hostnames, s.NotAfter, s.State == list.Valid)
		} else {
			servedUntil[certificateKey(s.Cluster, s.Namespace, s.Certificate)] = s.NotAfter
		}
	}
	for _, cert := range r.Certificates {
		key := certificateKey(cert.Cluster, cert.Namespace, cert.Name)
		added := add(key, cert.Hostnames, cmp.Or(servedUntil[key], cert.NotAfter), cert.Ready)
		added.Stored, added.Ready, added.Writer = true, cert.Ready, cert.WrittenBy
	}
	return rows, byKey
}

// rows has the most pressing first.
func (r *report) rows() (rows []*row) {
	stored, byKey := r.storedRows()
	for i, c := range r.Causes {
		for _, f := range c.Findings {
			for _, in := range append([]string{f.Cluster}, f.AlsoOn...) {
				target := byKey[certificateKey(in, f.Object.Namespace, f.Certificate)]
				if f.Certificate == "" {
					target = byKey[secretKey(in, f.Secret.Namespace, f.Secret.Name)]
				}
				if target == nil {
					target = newRow(in, f.Object.String(), f.Hostnames, f.NotAfter, r.Time)
				}
				if len(target.Findings) == 0 {
					rows = append(rows, target)
				}
				if c.Verdict.WorseThan(target.Verdict) {
					target.Verdict = c.Verdict
				}
				target.Findings = append(target.Findings, f.inRow(i, in, r.Time))
			}
		}
	}
	rows = append(rows, slices.DeleteFunc(stored, func(r *row) bool { return len(r.Findings) > 0 })...)
	slices.SortStableFunc(rows, func(a, b *row) int {
		return slices.Index(rowOrder, a.Verdict) - slices.Index(rowOrder, b.Verdict)
	})
	return rows
}

func newRow(in, object string, hostnames []string, notAfter *time.Time, now time.Time) *row {
	r := &row{Cluster: printable(in), Object: printable(object), Verdict: finding.NotApplicable}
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
func (f *entry) inRow(cause int, in string, now time.Time) rowFinding {
	shown := rowFinding{
		Cause: cause, Messages: []string{printable(f.Describe())}, Hostname: printable(f.Hostname),
		Tenant: printable(f.TenantMessage(now)), TenantActs: f.TenantActs(), Repeat: in != f.Cluster,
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
