package fix

import (
	"context"
	"time"

	"golang.org/x/time/rate"
)

// A pace limits how fast a plan is carried out, and how long it waits.
type pace struct {
	// rate limits the writes to each cluster.
	rate rate.Limit
	// timeout limits each wait for a cluster.
	timeout time.Duration
}

// listInterval is the time between reads of a whole kind.
const listInterval = time.Second

// A throttle runs the writes to one cluster.
type throttle struct{ limiter *rate.Limiter }

func (p pace) newThrottle() throttle { return throttle{rate.NewLimiter(p.rate, 1)} }

func (t throttle) run(ctx context.Context, write func() error) error {
	if err := t.limiter.Wait(ctx); err != nil {
		return err
	}
	return write()
}

// poll calls step until it returns true or the context ends. Its last call starts after
// the timeout, so a slow step cannot use up the time of the things that it waits for.
func (p pace) poll(ctx context.Context, step func() (done bool)) {
	deadline := time.Now().Add(p.timeout)
	for {
		last := time.Now().After(deadline)
		if step() || last || sleep(ctx, listInterval) != nil {
			return
		}
	}
}

func sleep(ctx context.Context, duration time.Duration) error {
	select {
	case <-time.After(duration):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
