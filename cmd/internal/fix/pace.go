package fix

import (
	"context"
	"time"

	"golang.org/x/time/rate"
)

// listInterval is the time between reads of a whole kind.
const listInterval = time.Second

// A throttle runs the writes to one cluster, at the applier's rate.
type throttle func(write func() error) error

func (a *applier) newThrottle(ctx context.Context) throttle {
	limiter := rate.NewLimiter(a.rate, 1)
	return func(write func() error) error {
		if err := limiter.Wait(ctx); err != nil {
			return err
		}
		return write()
	}
}

// poll calls step until it returns true or the context ends. Its last call starts after
// the timeout, so a slow step cannot use up the time of the things that it waits for.
func (a *applier) poll(ctx context.Context, step func() (done bool)) {
	deadline := time.Now().Add(a.timeout)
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
