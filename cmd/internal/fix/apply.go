package fix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

var (
	errNoOverride  = errors.New("the override that must come first could not be written")
	errStillWanted = errors.New("the issuer annotation is still on the member, so the shim would make it again")
	errRemade      = errors.New("a Certificate of that name is still there, or is back")
	errLingering   = errors.New("it is gone, but one of its Challenges is not; " +
		"check that the cluster's garbage collector and cert-manager are running")
)

// An applier carries a plan out, and records in it what went wrong.
type applier struct {
	// rate limits the writes to each cluster, and timeout each wait for one.
	rate     rate.Limit
	timeout  time.Duration
	fleet    *fleet.Fleet
	progress *cli.Progress

	deleted atomic.Int64
}

func (a *applier) apply(ctx context.Context, p *plan) {
	p.Applied = true
	writes := a.newThrottle(ctx)
	for i, r := range p.Removals {
		a.progress.Show("Removing override %d of %d", i+1, len(p.Removals))
		err := writes(func() error { return r.carryOut(ctx, a.fleet.ControlPlane.Client) })
		r.Removed, r.Error = err == nil, errorText(err)
	}
	for i, o := range p.Overrides {
		a.progress.Show("Writing override %d of %d", i+1, len(p.Overrides))
		o.Error = errorText(writes(func() error { return o.write(ctx, a.fleet.ControlPlane.Client) }))
	}

	a.progress.Show("Waiting for the clusters")
	var running sync.WaitGroup
	runs := make([]*memberRun, len(a.fleet.Clusters))
	for i, c := range a.fleet.Clusters {
		runs[i] = a.newMemberRun(ctx, c, p)
		orders := filter(p.Orders, func(o *order) bool { return o.Cluster == c.Name })
		running.Go(func() {
			runs[i].run(ctx)
			a.clearOrders(ctx, c.Client, orders)
		})
	}
	running.Wait()
	for _, o := range p.Overrides {
		a.takeBackUnseen(ctx, writes, o, runs)
	}
}

// takeBackUnseen undoes an override on the members where it was not seen to take effect.
// Left in place, it could be what keeps Karmada from updating the object.
func (a *applier) takeBackUnseen(ctx context.Context, writes throttle, o *override, runs []*memberRun) {
	var members []string
	var readErr error
	for _, run := range runs {
		if run.unseen.Has(o) {
			members, readErr = append(members, run.member.KarmadaName), cmp.Or(readErr, run.readErr)
		}
	}
	if len(members) == 0 {
		return
	}
	o.Error = "it was not seen to take effect on " + strings.Join(members, ", ")
	err := writes(func() error { return takeBack(ctx, a.fleet.ControlPlane.Client, o.owner(), members) })
	switch {
	case err != nil:
		o.Error += fmt.Sprintf(", and could not be taken back: %v", err)
	case readErr != nil:
		o.TakenBack = members
		o.Error += fmt.Sprintf(", so it was taken back: %v", readErr)
	default:
		o.TakenBack = members
		o.Error += fmt.Sprintf(", so it was taken back; see the Events of %s on the control plane", o.owner())
	}
}

// A memberRun is one member's share of the overrides and deletions.
type memberRun struct {
	*applier
	member     *fleet.Cluster
	ownerKinds []cluster.Kind
	writes     throttle
	// unseen are the overrides that have not been seen to take effect here.
	unseen    sets.Set[*override]
	deletions []*deletion
	// waiting are the deletions that have not been tried.
	waiting []*deletion
	// readErr is that of the latest look at the member.
	readErr error
}

func (a *applier) newMemberRun(ctx context.Context, member *fleet.Cluster, p *plan) *memberRun {
	m := &memberRun{
		applier: a, member: member, ownerKinds: p.ownerKinds[member.Name],
		writes: a.newThrottle(ctx), unseen: sets.New[*override](),
	}
	for _, o := range p.Overrides {
		if o.Error == "" && slices.Contains(o.Members, member.KarmadaName) {
			m.unseen.Insert(o)
		}
	}
	m.deletions = filter(p.Deletions, func(d *deletion) bool { return d.Cluster == member.Name })
	for _, d := range m.deletions {
		if d.after != nil && d.after.Error != "" {
			d.Error = errNoOverride.Error()
		} else {
			m.waiting = append(m.waiting, d)
		}
	}
	return m
}

func (m *memberRun) run(ctx context.Context) {
	if m.unseen.Len()+len(m.waiting) > 0 {
		m.poll(ctx, func() bool { return m.deleteUnwanted(ctx) })
	}
	var deleted []*outcome
	for _, d := range filter(m.deletions, func(d *deletion) bool { return d.Deleted }) {
		deleted = append(deleted, &d.outcome)
	}
	if len(deleted) > 0 {
		m.confirm(ctx, m.member.Client, deleted)
		m.confirmNotRemade(ctx)
	}
}

// deleteUnwanted deletes the Certificates that the member's shims no longer ask for.
// It returns true when nothing is left.
func (m *memberRun) deleteUnwanted(ctx context.Context) bool {
	owners, err := readOwners(ctx, m.member.Client, m.ownerKinds, m.fleet.Namespace)
	if err == nil {
		err = sleep(ctx, listInterval) // lets the shim's cache see what we have seen
	}
	m.readErr = err
	if err != nil {
		for _, d := range m.waiting {
			d.Error = "looking for the override on the member: " + err.Error()
		}
		return false
	}
	for o := range m.unseen {
		copied := owners.Get(o.owner())
		if copied == nil || !annotated(o.Kind, copied) {
			m.unseen.Delete(o)
		}
	}
	wanted := wantedByShims(owners)
	var stillWaiting []*deletion
	for _, d := range m.waiting {
		if m.unseen.Has(d.after) || wanted.Has(types.NamespacedName{Namespace: d.Namespace, Name: d.Name}) {
			d.Error = errStillWanted.Error()
			stillWaiting = append(stillWaiting, d)
			continue
		}
		err := m.writes(func() error { return d.carryOut(ctx, m.member.Client) })
		d.Deleted, d.Error = err == nil, errorText(err)
		if d.Deleted {
			m.progress.Show("Deleted %s", finding.Count(int(m.deleted.Add(1)), "Certificate"))
		}
	}
	m.waiting = stillWaiting
	return m.unseen.Len()+len(m.waiting) == 0
}

// confirmNotRemade records an error for each deleted Certificate that a shim has made again.
func (m *memberRun) confirmNotRemade(ctx context.Context) {
	sleepErr := sleep(ctx, listInterval) // the time that a shim needs
	certs, err := cluster.ListNow(ctx, m.member.Client, cluster.Certificate, client.InNamespace(m.fleet.Namespace))
	names := sets.New[types.NamespacedName]()
	for _, cert := range certs {
		names.Insert(client.ObjectKeyFromObject(cert))
	}
	for _, d := range filter(m.deletions, func(d *deletion) bool { return d.Deleted }) {
		if err := cmp.Or(sleepErr, err); err != nil {
			d.Error = unconfirmed(err)
		} else if names.Has(types.NamespacedName{Namespace: d.Namespace, Name: d.Name}) {
			d.Error = errRemade.Error()
		}
	}
}

// confirm waits for the Challenges of deleted objects to go, which frees their slots.
func (a *applier) confirm(ctx context.Context, c client.Reader, deleted []*outcome) {
	a.poll(ctx, func() bool {
		if len(deleted) == 0 {
			return true
		}
		a.progress.Show("Waiting for the Challenges of %s to go", finding.Count(len(deleted), "object"))
		challenges, err := cluster.ListNow(ctx, c, cluster.Challenge, client.InNamespace(a.fleet.Namespace))
		left := sets.New[types.UID]()
		for _, challenge := range challenges {
			left.Insert(challenge.GetUID())
		}
		deleted = filter(deleted, func(o *outcome) bool {
			if o.Error = ""; err != nil {
				o.Error = unconfirmed(err)
			} else if left.HasAny(o.challengeUIDs...) {
				o.Error = errLingering.Error()
			}
			return o.Error != ""
		})
		return len(deleted) == 0
	})
}

func unconfirmed(err error) string {
	return "it was deleted, but could not be seen to go: " + err.Error()
}

func filter[T any](items []T, keep func(T) bool) []T {
	return slices.DeleteFunc(slices.Clone(items), func(item T) bool { return !keep(item) })
}
