package explain

import (
	"cmp"
	"slices"
	"time"

	"github.com/certfence/certfence/cmd/internal/diagnosis"
	"github.com/certfence/certfence/cmd/internal/history"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

const (
	clusterKind = "Cluster"
	dnsKind     = "DNS"
)

// A drawing is one Certificate's links, with the diagnoses that are put on them once the fleet's edge is known.
type drawing struct {
	root, issuer *link
	// dns has the link of each name.
	dns map[string]*link

	diagnosis  diagnosis.Diagnosis
	challenges []drawnChallenge

	names    []string
	issued   bool
	notAfter *time.Time
}

type drawnChallenge struct {
	link      *link
	diagnosis diagnosis.Diagnosis
}

func newDrawing(c *diagnosis.Case, root *link) *drawing {
	cert := c.Certificate
	d := &drawing{
		root: root, dns: map[string]*link{}, diagnosis: c.Diagnosis,
		names: certmanager.Names(cert), issued: history.Ready(cert),
	}
	// A temporary certificate has an expiry too.
	if status := cert.Status; status.NotAfter != nil && (d.issued || status.Revision != nil) {
		d.notAfter = new(status.NotAfter.UTC())
	}
	return d
}

// settle marks the causes that scan gives: those of the stuck Challenges, or else the Certificate's.
// It returns what the tenant is told of.
func (d *drawing) settle(edge diagnosis.Edge) (told []diagnosis.Cause, stuck bool) {
	for _, placed := range d.diagnosis.Placed(edge) {
		if placed.Verdict != finding.Pass || d.dns[placed.Name] != nil {
			d.linkOfName(placed.Name).judged(placed.Finding)
		}
	}
	for _, challenge := range d.challenges {
		if faults := challenge.diagnosis.Faults(edge); len(faults) > 0 {
			d.mark(faults[0], challenge.link)
			told, stuck = append(told, worthTelling(faults)...), stuck || challenge.diagnosis.Stuck
		}
	}
	if len(told) > 0 {
		return told, stuck
	}
	if faults := d.diagnosis.Faults(edge); len(faults) > 0 {
		d.mark(faults[0], d.root)
	}
	if d.diagnosis.Harmless() {
		return nil, false
	}
	return worthTelling(d.diagnosis.Causes(edge)), d.diagnosis.Stuck
}

// worthTelling keeps the first cause, and the others that are the tenant's. The rest are mostly its symptoms.
func worthTelling(causes []diagnosis.Cause) (kept []diagnosis.Cause) {
	for i, c := range causes {
		if i == 0 || c.Who() == finding.Tenant {
			kept = append(kept, c)
		}
	}
	return kept
}

// mark puts a cause on the link that it is about, or else on the one whose diagnosis it comes from.
func (d *drawing) mark(cause diagnosis.Cause, diagnosed *link) {
	links := slices.Collect(d.root.all())
	i := slices.IndexFunc(links, func(l *link) bool {
		return l.Reason == cause.Reason && (l.Kind != dnsKind || cause.Name == "" || l.Name == cause.Name)
	})
	bearer := diagnosed
	switch {
	case cause.Reason == finding.IssuerNotReady:
		bearer = cmp.Or(d.issuer, diagnosed)
	case cause.Source == diagnosis.FromHistory:
	case i >= 0:
		bearer = links[i]
	case cause.Source == diagnosis.FromPreflight && cause.Name != "":
		bearer = d.linkOfName(cause.Name)
	}
	if !bearer.isCause || cause.Verdict.WorseThan(bearer.Verdict) {
		bearer.bear(cause)
	}
}

// linkOfName adds a link for a name that has none yet.
func (d *drawing) linkOfName(name string) *link {
	if d.dns[name] == nil {
		d.dns[name] = &link{Kind: dnsKind, Name: name}
		if len(d.names) > 1 {
			d.dns[name].State = "on the same certificate"
		}
		d.root.add(d.dns[name])
	}
	return d.dns[name]
}
