package lab

import (
	"context"
	"fmt"
	"time"
)

const pollInterval = 100 * time.Millisecond

// A Check returns nil if some condition holds, and otherwise what it saw instead.
type Check func(context.Context) error

// Eventually waits for the check to pass. On timeout it returns the check's last complaint.
func Eventually(ctx context.Context, timeout time.Duration, check Check) error {
	ctx, cancel := context.WithTimeoutCause(ctx, timeout, fmt.Errorf("timed out after %s", timeout))
	defer cancel()
	var last error
	for {
		err := check(ctx)
		if err == nil {
			return nil
		}
		// A check cut short by the deadline has nothing useful to say.
		if last == nil || ctx.Err() == nil {
			last = err
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("%w: %w", context.Cause(ctx), last)
		case <-time.After(pollInterval):
		}
	}
}

// Consistently fails as soon as the check does, and passes if it never does for the whole period.
func Consistently(ctx context.Context, period time.Duration, check Check) error {
	start := time.Now()
	for {
		if err := check(ctx); err != nil {
			return fmt.Errorf("after %s: %w", time.Since(start).Round(time.Millisecond), err)
		}
		if time.Since(start) >= period {
			return nil
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(5 * pollInterval):
		}
	}
}
