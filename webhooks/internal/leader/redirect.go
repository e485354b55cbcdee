package leader

import (
	"context"
	"errors"
	"maps"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/slots"
)

// redirectStuck deletes the stuck Orders that missed their redirect, as one does that is placed during
// a pause or an outage. Their specs are immutable, so only a replacement can be redirected.
// It does so once for each request, in case the mutating webhook misses the replacement too.
func (c *clearer) redirectStuck(ctx context.Context, eng engine.Engine, challenges []*cmacme.Challenge) (acted bool) {
	maps.DeleteFunc(c.redirected, func(key cluster.Key, _ types.UID) bool { return c.Live.Store.Get(key) == nil })
	if eng.Policy.Topology.Action != policy.Redirect {
		return false
	}
	for _, o := range c.stuckOrders(challenges) {
		request := cluster.KeyOf(o.Request)
		if c.redirected[request] == o.Request.UID {
			continue
		}
		checked := eng.Evaluate(ctx, engine.Subject{
			Certificate: certmanager.AsOrdered(o.Certificate, o.Order.Order), Challenge: o.challenge,
			Stage: certmanager.ChallengeCreate, Only: policy.TopologyCheck,
		}, c.Live.BackgroundView(ctx)).Topology
		if checked == nil || checked.Does != policy.Redirect {
			continue
		}
		switch err := slots.Delete(ctx, c.Client, o.Order.Order); {
		case err == nil:
			c.redirected[request], acted = o.Request.UID, true
			c.announceCleared(o, checked.Cause.Reason, "so that the next is redirected to "+checked.RedirectedTo)
		case !errors.Is(err, slots.ErrMovedOn):
			c.pause(ctx, o, err)
			return true
		}
	}
	return acted
}
