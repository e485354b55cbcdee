package explain

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/diagnose"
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

	diagnosis  diagnose.Diagnosis
	challenges []drawnChallenge

	names []string
	// read is true if notAfter comes from the Secret, and not from the status.
	issued, read bool
	notAfter     *time.Time
}

type drawnChallenge struct {
	link      *link
	diagnosis diagnose.Diagnosis
}

func newDrawing(c *diagnose.Case, root *link) *drawing {
	cert := c.Certificate
	d := &drawing{
		root: root, dns: map[string]*link{}, diagnosis: c.Diagnosis,
		names: certmanager.Names(cert), issued: certmanager.Ready(cert),
	}
	// A temporary certificate has an expiry too.
	if status := cert.Status; status.NotAfter != nil && (d.issued || status.Revision != nil) {
		d.notAfter = new(status.NotAfter.UTC())
	}
	return d
}

// settle marks the causes that scan gives: those of the stuck Challenges, or else the Certificate's.
// It returns what the tenant is told of.
func (d *drawing) settle(ctx context.Context, edge diagnose.Edge) (told []diagnose.Cause, stuck bool) {
	whole, compared := edge.Recheck(ctx, d.diagnosis)
	for _, name := range compared {
		if name.Verdict != finding.Pass || d.dns[name.Name] != nil {
			d.linkOfName(name.Name).showing(name.Finding)
		}
	}
	for _, challenge := range d.challenges {
		one, _ := edge.Recheck(ctx, challenge.diagnosis)
		if faults := one.Faults(); len(faults) > 0 {
			d.mark(faults[0], challenge.link)
			told, stuck = append(told, worthTelling(faults)...), stuck || one.Stuck
		}
	}
	if len(told) > 0 {
		return told, stuck
	}
	faults := whole.Faults()
	if len(faults) > 0 {
		d.mark(faults[0], d.root)
	}
	if whole.Harmless {
		return nil, false
	}
	return worthTelling(whole.Causes()), whole.Stuck && len(faults) > 0
}

// worthTelling keeps the first cause, and the others that are the tenant's. The rest are mostly its symptoms.
func worthTelling(causes []diagnose.Cause) (kept []diagnose.Cause) {
	for i, c := range causes {
		if i == 0 || c.Who() == finding.Tenant {
			kept = append(kept, c)
		}
	}
	return kept
}

// mark puts a cause on the link that it is about, or else on the one whose diagnosis it comes from.
func (d *drawing) mark(cause diagnose.Cause, diagnosed *link) {
	links := slices.Collect(d.root.all())
	i := slices.IndexFunc(links, func(l *link) bool {
		return l.Reason == cause.Reason && (l.Kind != dnsKind || cause.Name == "" || l.Name == cause.Name)
	})
	bearer := diagnosed
	switch {
	case cause.Reason == finding.IssuerNotReady:
		bearer = cmp.Or(d.issuer, diagnosed)
	case cause.Source == diagnose.FromStatus:
	case i >= 0:
		bearer = links[i]
	case cause.Source == diagnose.FromPreflight && cause.Name != "":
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
