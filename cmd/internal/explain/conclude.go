package explain

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/certfence/certfence/cmd/internal/diagnosis"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy/certmanager"
)

// conclude makes the report from the traced clusters, which are in the fleet's order.
func conclude(f *fleet.Fleet, clusters []*traced, target target, now time.Time) (*report, error) {
	readable := slices.DeleteFunc(slices.Clone(clusters), func(c *traced) bool { return c == nil })
	var evidence []diagnosis.EdgeEvidence
	var drawings []*drawing
	for _, c := range readable {
		evidence, drawings = append(evidence, c.edge), append(drawings, c.certificates...)
	}
	edge := diagnosis.InferEdge(evidence)

	r := &report{Hostname: target.hostname, Notes: diagnosis.Notes(f, edge)}
	standing := diagnosis.Standing{Now: now, Requested: len(drawings) > 0}
	switch home := readable[0]; {
	case target.hostname == "" && !standing.Requested:
		return nil, fmt.Errorf("no cluster has or asks for Certificate %s", target.certificate)
	case target.hostname == "":
		r.Certificate = target.certificate.String()
		r.Hostname = cmp.Or(drawings[0].names...)
	case !standing.Requested && home.assumedErr != nil:
		return nil, home.assumedErr
	case !standing.Requested:
		home.links, drawings = append(home.links, home.assumed.root), []*drawing{home.assumed}
	}
	standing.Hostname = cmp.Or(r.Hostname, r.Certificate)

	for _, d := range drawings {
		causes, stuck := d.settle(edge)
		standing.Causes, standing.Stuck = append(standing.Causes, causes...), standing.Stuck || stuck
		if !standing.Issued && (d.issued || standing.NotAfter == nil) {
			standing.Issued, standing.NotAfter = d.issued, d.notAfter
		}
	}
	for i, c := range f.Clusters {
		root := &link{Kind: clusterKind, Name: c.Name, State: string(c.Role)}
		if c.Err != nil {
			root.judged(certmanager.Unreadable(c.Err))
			standing.Causes = append(standing.Causes,
				diagnosis.NewCause(diagnosis.FromFleet, "", certmanager.Unreadable(c.Err)))
		} else {
			root.add(clusters[i].links...)
			standing.Causes = append(standing.Causes, clusters[i].listenerCauses...)
		}
		r.Chain = append(r.Chain, root)
	}
	r.markFirstBroken()
	r.ForTenant = standing.ForTenant()
	for _, c := range standing.Causes {
		r.Remedy = cmp.Or(r.Remedy, c.Remedy)
	}
	return r, nil
}
