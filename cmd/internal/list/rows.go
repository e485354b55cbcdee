package list

import (
	"cmp"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/types"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/diagnose"
	"github.com/certfence/certfence/policy/finding"
)

// A Row is a certificate that is asked for or served. docs/scan.md describes each field.
type Row struct {
	Place
	// Certificate is empty for a Secret that none writes.
	Certificate string     `json:"certificate,omitempty"`
	Hostnames   []string   `json:"hostnames"`
	Issuer      string     `json:"issuer,omitempty"`
	NotAfter    *time.Time `json:"notAfter,omitempty"`
	// RenewedBy is cert-manager or a copier. It is empty if nothing in sight renews it.
	RenewedBy   string     `json:"renewedBy,omitempty"`
	RenewalTime *time.Time `json:"renewalTime,omitempty"`
	State       State      `json:"state"`

	// These are of its worst cause.
	Verdict finding.Verdict `json:"verdict,omitempty"`
	Reason  finding.Reason  `json:"reason,omitempty"`
	Message string          `json:"message,omitempty"`

	// Copies hold the same certificate, and have no fault of their own.
	Copies []Place `json:"copies,omitempty"`
}

// A Place names a Secret in the fleet.
type Place struct {
	Cluster   string `json:"cluster"`
	Namespace string `json:"namespace"`
	Secret    string `json:"secret"`
}

// A State says what a client would get.
type State string

// The states.
const (
	Valid     State = "Valid"
	Stale     State = "Stale"
	Expired   State = "Expired"
	Invalid   State = "Invalid"
	Missing   State = "Missing"
	NotIssued State = "NotIssued"
	Unknown   State = "Unknown"
)

const certManager = "cert-manager"

// An Inventory is what is kept of one cluster until the whole fleet has been read.
type Inventory struct {
	result *diagnose.Result
	rows   []*Row
	copies []copyOf
}

type copyOf struct{ copied, original Place }

// Examine takes the inventory of a cluster, whose cases gave that result.
func Examine(p *diagnose.Pass, cases []*diagnose.Case, result *diagnose.Result) *Inventory {
	inventory := &Inventory{result: result}
	requested, faulty := map[types.NamespacedName]bool{}, map[types.NamespacedName]bool{}
	for _, c := range cases {
		if c.Certificate.Name != "" {
			inventory.rows = append(inventory.rows, certificateRow(p, c))
			requested[certmanager.SecretOf(c.Certificate)] = true
		}
	}
	for _, problem := range result.Problems {
		faulty[problem.Secret] = faulty[problem.Secret] || problem.Certificate == ""
	}
	for _, s := range p.OtherSecrets() {
		original := s
		for original.Original() != nil {
			original = original.Original()
		}
		switch {
		case faulty[s.Name] || (original == s && (s.Exists || !requested[s.Name])):
			inventory.rows = append(inventory.rows, secretRow(s, p.Now))
		case original != s && s.Exists:
			inventory.copies = append(inventory.copies, copyOf{placeOf(s), placeOf(original)})
		}
	}
	return inventory
}

func placeOf(s *diagnose.Secret) Place { return Place{s.Cluster(), s.Name.Namespace, s.Name.Name} }

func certificateRow(p *diagnose.Pass, c *diagnose.Case) *Row {
	cert := c.Certificate
	s := p.Secret(certmanager.SecretOf(cert))
	row := &Row{Place: placeOf(s), RenewedBy: certManager, State: NotIssued}
	// The Secret may be a copy, or another Certificate's, and then has a row of its own.
	switch {
	case s.Certificate == cert:
		row = secretRow(s, p.Now)
		if row.NotAfter == nil && row.State != Invalid && !certmanager.Ready(cert) {
			row.State = NotIssued
		}
	case certmanager.Ready(cert):
		row.State, row.NotAfter = Valid, diagnose.NotAfter(cert)
		if row.NotAfter != nil && row.NotAfter.Before(p.Now) {
			row.State = Expired
		}
	}
	issuer := certmanager.IssuerOf(cert)
	row.Certificate, row.Issuer = cert.Name, issuer.Kind+"/"+issuer.Name
	row.Hostnames = append([]string{}, certmanager.Names(cert)...)
	return row
}

func secretRow(s *diagnose.Secret, now time.Time) *Row {
	row := &Row{
		Place: placeOf(s), Hostnames: append([]string{}, s.Names()...), NotAfter: s.NotAfter(),
		RenewedBy: s.Copier.Name, State: Valid,
	}
	if len(row.Hostnames) == 0 {
		row.Hostnames = append(row.Hostnames, s.Hostnames()...)
	}
	if s.Parsed && s.Leaf != nil {
		row.Issuer = cmp.Or(s.Leaf.Issuer.CommonName, s.Leaf.Issuer.String())
	}
	if s.Certificate != nil && s.Renewed() {
		row.RenewedBy, row.RenewalTime = certManager, s.RenewalTime()
	}
	switch ca := s.CA(); {
	case s.Expired():
		row.State = Expired
	case s.Missing:
		row.State, row.NotAfter = Missing, nil
	case s.Invalid != nil || (ca != nil && ca.NotAfter.Before(now)):
		row.State = Invalid
	case s.Temporary:
		row.State = NotIssued
	case s.Leaf == nil:
		row.State = Unknown
	case s.Behind():
		row.State = Stale
	}
	return row
}

// Rows returns the fleet's, soonest expiry first. Call it after diagnose.Conclude, with the problems that it returns.
func Rows(inventories []*Inventory, fleetWide []*diagnose.Problem) []*Row {
	type certificate struct{ cluster, namespace, name string }
	rows, problems := []*Row{}, slices.Clone(fleetWide)
	byCertificate, bySecret := map[certificate]*Row{}, map[Place]*Row{}
	for _, inventory := range inventories {
		rows, problems = append(rows, inventory.rows...), append(problems, inventory.result.Problems...)
	}
	for _, row := range rows {
		byCertificate[certificate{row.Cluster, row.Namespace, row.Certificate}] = row
		if bySecret[row.Place] == nil || row.Certificate == "" || row.RenewalTime != nil {
			bySecret[row.Place] = row
		}
	}
	for _, p := range problems {
		row := bySecret[Place{p.Cluster, p.Secret.Namespace, p.Secret.Name}]
		if p.Certificate != "" {
			row = byCertificate[certificate{p.Cluster, p.Object.Namespace, p.Certificate}]
		}
		if row != nil && (row.Reason == "" || p.Verdict.WorseThan(row.Verdict)) {
			row.Verdict, row.Reason, row.Message = p.Verdict, p.Reason, p.Describe()
		}
	}
	for _, inventory := range inventories {
		for _, c := range inventory.copies {
			if row := bySecret[c.original]; row != nil {
				row.Copies = append(row.Copies, c.copied)
			}
		}
	}
	slices.SortStableFunc(rows, func(a, b *Row) int { return SoonestFirst(a.NotAfter, b.NotAfter) })
	return rows
}

// SoonestFirst orders expiry dates, and puts what has none last.
func SoonestFirst(a, b *time.Time) int {
	switch {
	case a != nil && b != nil:
		return a.Compare(*b)
	case a != nil:
		return -1
	case b != nil:
		return 1
	default:
		return 0
	}
}
