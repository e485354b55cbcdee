package leader

import (
	"context"
	"maps"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
)

// redirectStuck deletes the stuck Orders that missed their redirect, as one does that is placed during
// a pause or an outage. Their specs are immutable, so only a replacement can be redirected.
// It does so once for each request, in case the mutating webhook misses the replacement too.
func (c *clearer) redirectStuck(ctx context.Context, eng engine.Engine, challenges []*cmacme.Challenge) {
	maps.DeleteFunc(c.redirected, func(key cluster.Key, _ types.UID) bool { return c.Live.Store.Get(key) == nil })
	if eng.Policy.Topology.Action != policy.Redirect {
		return
	}
	for _, o := range c.stuckOrders(eng.Now, challenges) {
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
		if err := c.Client.Delete(ctx, o.Order.Order, client.Preconditions{UID: &o.UID}); err != nil {
			c.pause(ctx, o, err)
			return
		}
		c.redirected[request] = o.Request.UID
		c.announceCleared(o, checked.Cause.Reason, "so that the next is redirected to "+checked.RedirectedTo)
	}
}
