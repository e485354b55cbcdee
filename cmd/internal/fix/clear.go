package fix

import (
	"context"
	"errors"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/slots"
)

var errStopped = errors.New("not tried, since an earlier replacement on this cluster was not seen to be held")

// clearOrders deletes one cluster's Orders one at a time, and stops unless each replacement is held.
// So a run costs at most one new order at the CA for each cluster.
func (a *applier) clearOrders(ctx context.Context, c client.Client, orders []*order) {
	clearer := slots.Clearer{Client: c, Waits: slots.DefaultWaits, Timeout: a.timeout}
	writes, stopped := a.newThrottle(ctx), false
	for _, o := range orders {
		if stopped {
			o.Error = errStopped.Error()
			continue
		}
		err := writes(func() (err error) {
			o.Deleted, err = clearer.Clear(ctx, o.candidate)
			return err
		})
		o.Held, o.Error = err == nil, errorText(err)
		// After any other error the deletion may have happened, with its replacement unseen.
		stopped = err != nil && !errors.Is(err, slots.ErrMovedOn)
		if o.Held {
			a.progress.Show("Cleared %s", finding.Count(int(a.deleted.Add(1)), "Order"))
		}
	}
	var held []*outcome
	for _, o := range filter(orders, func(o *order) bool { return o.Held }) {
		held = append(held, &o.outcome)
	}
	a.confirm(ctx, c, held)
}
