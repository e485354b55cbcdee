package leader

import (
	"context"
	"encoding/json"
	"reflect"
	"time"

	"github.com/go-logr/logr"
	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/certfence/certfence/policy/stored"
	"github.com/certfence/certfence/webhooks/internal/policies"
)

const (
	// publishInterval bounds the rate of writes while the counts keep changing.
	publishInterval = time.Second
	// statusRecheck is how soon a deleted or edited status is restored.
	statusRecheck = 20 * time.Second
	statusRetry   = 10 * time.Second
)

// A publisher keeps the stored status current for one leader's term.
type publisher struct {
	Store policies.Store
	// Leader returns the Lease's holder.
	Leader func(context.Context) (string, error)
	// Current returns the status, or false if it is not known yet.
	Current func() (stored.Status, bool)

	// last is what Current gave for the last successful write or check.
	last      stored.Status
	failing   bool
	nextCheck time.Time
}

func newPublisher(o *Options, current func() (stored.Status, bool)) *publisher {
	lease := &heartbeat{Client: o.Own.CoordinationV1().Leases(o.Namespace)}
	if !o.Elect {
		lease.SoleReplica = o.Instance
	}
	store := policies.ConfigMap{Client: o.Own, Namespace: o.Namespace, Name: stored.StatusConfigMap}
	return &publisher{Store: store, Leader: lease.Holder, Current: current}
}

// run publishes until the context ends.
func (p *publisher) run(ctx context.Context) {
	wait.UntilWithContext(ctx, func(ctx context.Context) { p.step(ctx, time.Now()) }, publishInterval)
}

func (p *publisher) step(ctx context.Context, now time.Time) {
	if p.failing && now.Before(p.nextCheck) {
		return
	}
	err := p.publish(ctx, now)
	if err != nil && !p.failing && ctx.Err() == nil {
		logr.FromContextOrDiscard(ctx).Info("cannot publish the status; retrying", "cause", err.Error())
	}
	p.failing = err != nil
	if p.failing {
		p.nextCheck = now.Add(statusRetry)
	}
}

func (p *publisher) publish(ctx context.Context, now time.Time) error {
	leader, err := p.Leader(ctx)
	if err != nil {
		return err
	}
	current, known := p.Current()
	current.Leader = leader
	if !known || (now.Before(p.nextCheck) && reflect.DeepEqual(current, p.last)) {
		return nil
	}
	if err := p.write(ctx, current); err != nil {
		return err
	}
	p.last, p.nextCheck = current, now.Add(statusRecheck)
	return nil
}

func (p *publisher) write(ctx context.Context, current stored.Status) error {
	data, err := p.Store.Read(ctx)
	if err != nil {
		return err
	}
	encoded, err := json.Marshal(current)
	if err != nil || string(encoded) == data[stored.StatusKey] {
		return err
	}
	return p.Store.Write(ctx, map[string]string{stored.StatusKey: string(encoded)})
}
