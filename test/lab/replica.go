package lab

import (
	"context"
	"net/http"
	"slices"
	"sync/atomic"
	"time"
)

// A Replica stands in for one of certfence's Pods.
type Replica struct {
	*Process

	webhook, metrics, health endpoint
	terminating              atomic.Bool
}

func (l *Lab) newReplica(name, program string, args, env []string) (_ *Replica, err error) {
	r := &Replica{}
	if err := reserve(&r.webhook, &r.metrics, &r.health); err != nil {
		return nil, err
	}
	r.Process, err = l.newProcess(command{
		name: name, program: program, env: env, ready: r.Ready,
		args: slices.Concat(args, []string{
			"--webhook-bind-address=" + r.webhook.String(),
			"--metrics-bind-address=" + r.metrics.String(),
			"--health-probe-bind-address=" + r.health.String(),
		}),
	})
	return r, err
}

// Ready is the replica's readiness probe.
func (r *Replica) Ready(ctx context.Context) error {
	return answers(http.DefaultClient, r.HealthURL()+"/readyz")(ctx)
}

// Stop ends the replica as deleting its Pod would: it gets no new connections,
// and a SIGTERM. It fails unless the replica exits with status 0.
func (r *Replica) Stop(ctx context.Context) error {
	r.terminating.Store(true)
	defer r.terminating.Store(false)
	return r.Process.Stop(ctx)
}

// WebhookURL reaches this replica's webhooks without the balancer.
func (r *Replica) WebhookURL() string { return "https://" + r.webhook.String() }

// HealthURL is the base of /readyz and /healthz.
func (r *Replica) HealthURL() string { return "http://" + r.health.String() }

// serving reports whether a Service would list the replica as an endpoint.
func (r *Replica) serving() bool {
	const probeTimeout = 3 * time.Second
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	return r.Running() && !r.terminating.Load() && r.Ready(ctx) == nil
}
