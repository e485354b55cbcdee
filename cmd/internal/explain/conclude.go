package explain

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/diagnose"
)

// conclude makes the report from the traced clusters, which are in the fleet's order.
func (t target) conclude(ctx context.Context, f *fleet.Fleet, clusters []*traced) (*report, error) {
	readable := slices.DeleteFunc(slices.Clone(clusters), func(c *traced) bool { return c == nil })
	var evidence []diagnose.EdgeEvidence
	var drawings []*drawing
	var served served
	for _, c := range readable {
		served.add(c.served)
		evidence, drawings = append(evidence, c.edge), append(drawings, c.certificates...)
	}
	edge := diagnose.InferEdge(evidence)

	r := &report{Hostname: t.hostname, Notes: f.Notes(edge), NotLookedAt: f.NotLookedAt()}
	status := diagnose.TenantStatus{Now: f.Now, Requested: len(drawings) > 0}
	switch home := readable[0]; {
	case t.hostname == "" && !status.Requested:
		return nil, fmt.Errorf("no cluster has or asks for Certificate %s", t.certificate)
	case t.hostname == "":
		r.Certificate = t.certificate.String()
		r.Hostname = cmp.Or(drawings[0].names...)
	case !status.Requested && (served.notAfter != nil || served.copied):
		status.Issued = true
	case !status.Requested && home.assumedErr != nil:
		return nil, home.assumedErr
	case !status.Requested:
		home.links, drawings = append(home.links, home.assumed.root), []*drawing{home.assumed}
	}
	status.Hostname = cmp.Or(r.Hostname, r.Certificate)

	for _, d := range drawings {
		causes, stuck := d.settle(ctx, edge)
		status.Causes, status.Stuck = append(status.Causes, causes...), status.Stuck || stuck
		if !status.Issued && (d.issued || status.NotAfter == nil) {
			status.Issued, status.NotAfter = d.issued, d.notAfter
			status.Unchecked = d.issued && !d.read && served.notAfter == nil
		}
	}
	served.correct(&status)
	membersUnseen := f.ControlPlane != nil && len(f.Clusters) == 1
	status.Unchecked = status.Unchecked || f.ReadFailed() || (status.Issued && membersUnseen)
	for i, c := range f.Clusters {
		root := &link{Kind: clusterKind, Name: c.Name, State: string(c.Role)}
		if c.Err != nil {
			root.showing(certmanager.Unreadable(c.Err))
			status.Causes = append(status.Causes,
				diagnose.NewCause(diagnose.FromFleet, "", certmanager.Unreadable(c.Err)))
		} else {
			root.add(clusters[i].links...)
			status.Causes = append(status.Causes, clusters[i].otherCauses...)
		}
		r.Chain = append(r.Chain, root)
	}
	r.markFirstBroken()
	r.failing = r.FirstBroken != nil || status.Stuck || status.Expired() || f.ReadFailed()
	if status.Issued && !status.Unchecked && len(status.Causes) == 0 {
		r.Notes = append(r.Notes, "If clients get an older certificate than this, the server has not reloaded its Secret.")
	}
	r.ForTenant = status.Message()
	for _, c := range status.Causes {
		r.Remedy = cmp.Or(r.Remedy, c.Remedy)
	}
	return r, nil
}
