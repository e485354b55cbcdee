package scan

import (
	"context"
	"slices"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/list"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/diagnose"
	"github.com/certfence/certfence/policy/finding"
)

// An examined cluster is all that is kept of it until the whole fleet has been read.
type examined struct {
	*diagnose.Result
	counts       *Counts
	certificates []certificate
	// served is taken only for the page. To save memory it leaves out what a Certificate's status already says.
	served []*list.Row
}

func (o *options) examine(p *diagnose.Pass) *examined {
	cases := p.Cases(p.Subjects())
	certificates := describeCertificates(p)
	e := &examined{Result: p.Result(cases), counts: count(p, certificates, cases), certificates: certificates}
	if o.output.String() == cli.HTML {
		rows := list.Rows([]*list.Inventory{list.Examine(p, cases, e.Result)}, nil)
		e.served = slices.DeleteFunc(rows, func(row *list.Row) bool {
			cert := cluster.Get[*cmapi.Certificate](p.View(), row.Namespace, row.Certificate)
			return cert != nil && list.SoonestFirst(row.NotAfter, diagnose.NotAfter(cert)) == 0
		})
	}
	return e
}

// conclude makes the report from the examined clusters, which are in the fleet's order.
func conclude(ctx context.Context, f *fleet.Fleet, clusters []*examined) *report {
	var results []*diagnose.Result
	total := 0
	for _, c := range clusters {
		if c != nil {
			results, total = append(results, c.Result), total+len(c.certificates)
		}
	}
	edge, fleetWide := diagnose.Conclude(ctx, results)

	r := &report{
		Time: f.Now.UTC().Truncate(time.Second), Certificates: make([]certificate, 0, total),
		NotLookedAt: f.NotLookedAt(), readFailed: f.ReadFailed(),
	}
	var problems []*diagnose.Problem
	var underway []string
	for i, c := range f.Clusters {
		if c.Err != nil {
			r.Clusters = append(r.Clusters, summary{Name: c.Name, Role: c.Role, Unknown: c.Err.Error()})
			continue
		}
		e := clusters[i]
		for _, cert := range e.Underway {
			underway = append(underway, cert.Namespace+"/"+cert.Name+" on "+c.Name)
		}
		r.served = append(r.served, e.served...)
		problems = append(problems, e.Problems...)
		e.counts.addStuck(e.Problems)
		r.Clusters = append(r.Clusters, summary{Name: c.Name, Role: c.Role, Counts: e.counts})
		r.Certificates, e.certificates = append(r.Certificates, e.certificates...), nil
	}
	slices.SortStableFunc(r.served, func(a, b *list.Row) int { return list.SoonestFirst(a.NotAfter, b.NotAfter) })
	r.Causes = group(append(problems, fleetWide...), r.Time)
	if len(underway) > 0 {
		r.Notes = []string{"Not Ready yet, but only just requested: " + finding.Abridge(underway, 5) + "."}
	}
	r.Notes = append(r.Notes, f.Notes(edge)...)
	return r
}
