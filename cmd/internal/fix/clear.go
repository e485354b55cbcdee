package fix

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/policy/slots"
)

var errStopped = errors.New("not tried, since an earlier replacement on this cluster was not seen to be held")

// clearOrders deletes one cluster's Orders one at a time, and stops unless each replacement is held.
// So a run costs at most one new order at the CA for each cluster.
func (a *applier) clearOrders(ctx context.Context, c client.Client, orders []*order) {
	clearer := slots.Clearer{Client: c, Waits: slots.DefaultWaits, Timeout: a.timeout}
	writes, stopped := a.newThrottle(), false
	for _, o := range orders {
		if stopped {
			o.Error = errStopped.Error()
			continue
		}
		err := writes.run(ctx, func() (err error) {
			o.Deleted, err = clearer.Clear(ctx, o.candidate)
			return err
		})
		o.Held, o.Error = err == nil, errorText(err)
		// After any other error the deletion may have happened, with its replacement unseen.
		stopped = err != nil && !errors.Is(err, slots.ErrMovedOn)
		if o.Held {
			a.progress.Show("Cleared %s", cli.Count(int(a.deleted.Add(1)), "Order"))
		}
	}
	held := filter(orders, func(o *order) bool { return o.Held })
	if len(held) > 0 {
		a.poll(ctx, listInterval, func() bool { return a.confirmCleared(ctx, c, held) })
	}
}

// confirmCleared reports whether the Challenges of the deleted Orders are gone, which frees their slots.
func (a *applier) confirmCleared(ctx context.Context, c client.Reader, orders []*order) bool {
	challenges, err := a.listChallengeUIDs(ctx, c)
	cleared := true
	for _, o := range orders {
		switch {
		case err != nil:
			o.Error = unconfirmed(err)
		case challenges.HasAny(o.challengeUIDs...):
			o.Error = errLingering.Error()
		default:
			o.Error = ""
		}
		cleared = cleared && o.Error == ""
	}
	return cleared
}
