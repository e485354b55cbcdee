package leader

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/duration"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/slots"
)

const (
	// clearTimeout limits each wait in a round: for DNS, for a replacement, and for Challenges to go.
	clearTimeout = 30 * time.Second
	// forbiddenClearPause keeps refusals from filling the audit log where certfence may not delete Orders.
	forbiddenClearPause = 30 * time.Minute
)

// A clearer keeps half of cert-manager's slots free, by deleting the stuck Orders that have a Fail.
// It also lets those be tried again. One goroutine does both, since both can cost an order at the CA.
type clearer struct {
	*refresher
	// failing has each Challenge that holds a slot and fails its self-check.
	failing map[types.UID]failingChallenge
	// redirected has the requests for which redirectStuck has deleted an Order.
	redirected map[cluster.Key]types.UID
	// nextClear and nextRetry are the earliest times for each.
	nextClear, nextRetry time.Time
}

type failingChallenge struct {
	// since is when this term first saw it fail. The Challenge's own age would count its time in the queue.
	since time.Time
	// clearFailed is when its Order last could not be cleared.
	clearFailed time.Time
}

// A stuckOrder has a Challenge that has failed for long enough.
type stuckOrder struct {
	slots.Order
	challenge *cmacme.Challenge
	candidate slots.Candidate
}

func (c *clearer) run(ctx context.Context) {
	// The last leader may have just made a retry.
	c.nextRetry = time.Now().Add(c.Waits.BetweenRetries())
	wait.UntilWithContext(ctx, func(ctx context.Context) {
		defer c.Auditor.SurvivePanic()
		challenges := cluster.All[*cmacme.Challenge](&c.Live.Store)
		c.track(challenges)
		eng, err := c.Engine()
		if err != nil {
			return
		}
		enforcing := eng.Enforces(policy.TopologyCheck) || eng.Enforces(policy.PreflightCheck)
		// If the API server does not reach the webhooks, no replacement would be held.
		if enforcing && !eng.Now.Before(c.nextClear) && c.synced(cluster.Challenge) && !c.Replica().Bypassed {
			if acted := c.redirectStuck(ctx, eng, challenges); !acted { // or else the slots must be counted again
				c.freeSlots(ctx, eng, challenges)
			}
		}
		if !time.Now().Before(c.nextRetry) && c.totals().AwaitingRetry > 0 {
			c.retryOne(ctx)
		}
	}, c.Waits.Stuck/30)
}

func (c *clearer) track(challenges []*cmacme.Challenge) {
	failing := map[types.UID]failingChallenge{}
	for _, challenge := range challenges {
		if certmanager.FailsSelfCheck(challenge) {
			failing[challenge.UID] = cmp.Or(c.failing[challenge.UID], failingChallenge{since: time.Now()})
		}
	}
	c.failing = failing
}

func (c *clearer) stuck(challenge *cmacme.Challenge) bool {
	f, found := c.failing[challenge.UID]
	return found && time.Since(f.since) >= c.Waits.Stuck
}

// freeSlots clears Orders one at a time, oldest first, until half of the slots are free.
func (c *clearer) freeSlots(ctx context.Context, eng engine.Engine, challenges []*cmacme.Challenge) {
	excess := slots.Used(challenges) - c.slotCount()/2
	if excess <= 0 {
		return
	}
	var freed []*cmacme.Challenge
	for _, o := range c.evaluate(ctx, eng, c.stuckOrders(challenges)) {
		// Those before it took time, in which the policy or the Challenge may have changed.
		if current, err := c.Engine(); err != nil || current.Policy != eng.Policy || slots.Used(freed) >= excess {
			break
		}
		challenge, exists := c.Live.Store.Get(cluster.KeyOf(o.challenge)).(*cmacme.Challenge)
		if !o.candidate.Clearable() || !exists || !certmanager.FailsSelfCheck(challenge) {
			continue
		}
		deleted, err := slots.Clearer{Client: c.Client, Waits: c.Waits, Timeout: clearTimeout}.Clear(ctx, o.candidate)
		if deleted {
			freed = append(freed, o.Challenges...)
			why := "because over half of cert-manager's slots were taken; the next Order is held until the fault is fixed"
			if o.candidate.Unsure {
				why += ", or its turn comes to be tried again"
			}
			c.announceCleared(o, o.candidate.Reason, why)
		}
		if err != nil && !errors.Is(err, slots.ErrMovedOn) {
			c.pause(ctx, o, err)
			break
		}
	}
	// Until the garbage collector has taken them, the next round would count their slots again.
	_ = wait.PollUntilContextTimeout(ctx, time.Second/4, clearTimeout, true, func(context.Context) (bool, error) {
		return !slices.ContainsFunc(freed, func(challenge *cmacme.Challenge) bool {
			return c.Live.Store.Get(cluster.KeyOf(challenge)) != nil
		}), nil
	})
}

// stuckOrders returns them oldest first, but those that could not be cleared last, so that they block no others.
// There is at most one for each slot.
func (c *clearer) stuckOrders(challenges []*cmacme.Challenge) []*stuckOrder {
	var orders []*stuckOrder
	seen := map[types.UID]bool{}
	for _, challenge := range challenges {
		if !c.stuck(challenge) {
			continue
		}
		view := c.Live.CacheView()
		if o, found := slots.Pending(view, cluster.Controller[*cmacme.Order](view, challenge)); found && !seen[o.UID] {
			orders, seen[o.UID] = append(orders, &stuckOrder{Order: o, challenge: challenge}), true
		}
	}
	slices.SortFunc(orders, func(a, b *stuckOrder) int {
		return cmp.Or(c.failing[a.challenge.UID].clearFailed.Compare(c.failing[b.challenge.UID].clearFailed),
			a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.UID, b.UID))
	})
	return orders
}

// evaluate sets each Order's candidate, and returns them.
func (c *clearer) evaluate(ctx context.Context, eng engine.Engine, orders []*stuckOrder) []*stuckOrder {
	ctx, cancel := context.WithTimeout(ctx, clearTimeout)
	defer cancel()
	var evaluating sync.WaitGroup
	for _, o := range orders {
		evaluating.Go(func() {
			defer c.Auditor.SurvivePanic()
			o.candidate = o.Evaluate(ctx, eng, c.Live.BackgroundView(ctx), c.stuck)
		})
	}
	evaluating.Wait()
	return orders
}

// pause counts a failure as a retry, since it may have cost an order at the CA.
func (c *clearer) pause(ctx context.Context, o *stuckOrder, err error) {
	for _, challenge := range o.Challenges {
		if f, found := c.failing[challenge.UID]; found {
			c.failing[challenge.UID] = failingChallenge{since: f.since, clearFailed: time.Now()}
		}
	}
	c.nextClear = time.Now().Add(c.Waits.BetweenRetries())
	switch {
	case ctx.Err() != nil:
	case apierrors.IsForbidden(err):
		c.nextClear = time.Now().Add(forbiddenClearPause)
		c.Auditor.Log.Info("may not clear stuck Orders; apply the chart's ClusterRole", "cause", err.Error())
	default:
		c.nextRetry = c.nextClear
		if c.totals().AwaitingRetry > 0 { // a retry has the next turn, or repeated failures would take them all
			c.nextClear = c.nextClear.Add(c.Waits.BetweenRetries())
		}
		c.Auditor.Log.Error(err, "cannot clear a stuck Order", "namespace", o.Namespace, "order", o.Name)
	}
}

func (c *clearer) announceCleared(o *stuckOrder, reason finding.Reason, why string) {
	c.Auditor.Metrics.OrdersCleared.Inc()
	c.Auditor.Log.Info("cleared a stuck Order",
		"namespace", o.Namespace, "certificate", o.Certificate.Name, "order", o.Name, "reason", reason)
	note := fmt.Sprintf("%s: certfence deleted Order %s, whose Challenge for %s had failed its self-check for %s, %s",
		reason, o.Name, certmanager.ChallengeName(o.challenge), duration.HumanDuration(c.Waits.Stuck), why)
	c.Auditor.Tell(warning(o.Certificate, "OrderCleared", note), o.Certificate)
}
