package fix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/judge"
	"github.com/certfence/certfence/policy/cluster"
)

var (
	errNoOverride  = errors.New("the override that must come first could not be written")
	errStillWanted = errors.New("the issuer annotation is still on the member, so the shim would make it again")
	errRemade      = errors.New("a Certificate of that name is still there, or is back")
	errLingering   = errors.New("it is gone, but a Challenge of its is not; see that the member's garbage collector and cert-manager are running")
)

// An applier carries a plan out, and notes in it what went wrong.
type applier struct {
	fleet    *fleet.Fleet
	progress *cli.Progress
	// rate limits the writes to each cluster.
	rate rate.Limit
	// timeout limits each wait for a member, and interval spaces the looks at it.
	timeout, interval time.Duration

	deleted atomic.Int64
}

func (a *applier) apply(ctx context.Context, p *plan) {
	p.Applied = true
	limiter := rate.NewLimiter(a.rate, 1)
	for i, o := range p.Overrides {
		a.progress.Show("Writing override %d of %d", i+1, len(p.Overrides))
		err := limiter.Wait(ctx)
		if err == nil {
			err = o.write(ctx, a.fleet.ControlPlane.Client)
		}
		o.Error = describe(err)
	}
	a.progress.Show("Waiting for the overrides to reach the members")
	var members sync.WaitGroup
	for _, member := range a.fleet.Clusters {
		deletions := slices.DeleteFunc(slices.Clone(p.Deletions), func(d *deletion) bool { return d.Cluster != member.Name })
		members.Go(func() {
			a.deleteWhenUnwanted(ctx, member.Client, deletions)
			a.confirm(ctx, member.Client, deletions)
		})
	}
	members.Wait()
}

func describe(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}

// deleteWhenUnwanted deletes each Certificate once the member's shim no longer asks for it.
func (a *applier) deleteWhenUnwanted(ctx context.Context, member client.Client, deletions []*deletion) {
	waiting := slices.DeleteFunc(slices.Clone(deletions), func(d *deletion) bool {
		if d.after != nil && d.after.Error != "" {
			d.Error = describe(errNoOverride)
		}
		return d.Error != ""
	})
	limiter := rate.NewLimiter(a.rate, 1)
	for deadline := time.Now().Add(a.timeout); len(waiting) > 0; {
		last := time.Now().After(deadline)
		wanted, err := wantedByShim(ctx, member)
		// This also gives the shim's cache time to see what we have seen.
		err = errors.Join(err, a.pause(ctx))
		waiting = slices.DeleteFunc(waiting, func(d *deletion) (done bool) {
			if err != nil || wanted.Has(types.NamespacedName{Namespace: d.Namespace, Name: d.Name}) {
				d.Error = describe(cmp.Or(err, errStillWanted))
				return last || ctx.Err() != nil
			}
			err := limiter.Wait(ctx)
			if err == nil {
				err = d.carryOut(ctx, member)
			}
			if d.Deleted, d.Error = err == nil, describe(err); d.Deleted {
				a.progress.Show("Deleted %s", cli.Count(int(a.deleted.Add(1)), "Certificate"))
			}
			return true
		})
	}
}

func wantedByShim(ctx context.Context, member client.Reader) (sets.Set[types.NamespacedName], error) {
	var hosts cluster.Store
	for _, empty := range []client.ObjectList{&gwapi.GatewayList{}, &gwapi.ListenerSetList{}} {
		objects, err := fleet.List(ctx, member, empty)
		if err != nil {
			return nil, fmt.Errorf("looking for the override on the member: %w", err)
		}
		hosts.Add(objects...)
	}
	wanted := sets.New[types.NamespacedName]()
	for _, cert := range judge.Predicted(&hosts) {
		wanted.Insert(client.ObjectKeyFromObject(cert))
	}
	return wanted, nil
}

// confirm waits until the deleted Certificates and their Challenges are gone, and have stayed so.
func (a *applier) confirm(ctx context.Context, member client.Reader, deletions []*deletion) {
	deleted := slices.DeleteFunc(slices.Clone(deletions), func(d *deletion) bool { return !d.Deleted })
	for deadline := time.Now().Add(a.timeout); len(deleted) > 0; {
		err := a.pause(ctx)
		certs, certsErr := fleet.List(ctx, member, &cmapi.CertificateList{})
		challenges, challengesErr := fleet.List(ctx, member, &cmacme.ChallengeList{})
		names, uids := sets.New[types.NamespacedName](), sets.New[types.UID]()
		for _, cert := range certs {
			names.Insert(client.ObjectKeyFromObject(cert))
		}
		for _, challenge := range challenges {
			uids.Insert(challenge.GetUID())
		}
		remaining := 0
		for _, d := range deleted {
			switch err := cmp.Or(err, certsErr, challengesErr); {
			case err != nil:
				d.Error = "it was deleted, but could not be seen to go: " + err.Error()
			case names.Has(types.NamespacedName{Namespace: d.Namespace, Name: d.Name}):
				d.Error = describe(errRemade)
			case uids.HasAny(d.challengeUIDs...):
				d.Error = describe(errLingering)
			default:
				d.Error = ""
				continue
			}
			remaining++
		}
		if remaining == 0 || ctx.Err() != nil || time.Now().After(deadline) {
			return
		}
		a.progress.Show("Waiting for the Challenges of %s to go", cli.Count(remaining, "Certificate"))
	}
}

func (a *applier) pause(ctx context.Context) error {
	select {
	case <-time.After(a.interval):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
