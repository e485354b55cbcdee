package slots

import "time"

// Waits pace the clearing and retrying of Orders.
type Waits struct {
	// Stuck is how long a Challenge must hold a slot and fail its self-check to confirm a Fail.
	Stuck time.Duration
	// Retry is the wait before a cleared Order is first tried again. The other waits are in proportion to it.
	Retry time.Duration
}

// DefaultWaits keep a cluster's retries to 30 an hour, far below Let's Encrypt's 300 orders in 3 hours.
var DefaultWaits = Waits{Stuck: 5 * time.Minute, Retry: time.Hour}

// BetweenRetries is the least time between two of a cluster's retries: 2 minutes by default.
func (w Waits) BetweenRetries() time.Duration { return w.Retry / 30 }

// backoff is the wait after a request's Order has been cleared so many times. By default it doubles from 1 hour
// to 24. It is at most a quarter of the life that a valid certificate has left, and at least 10 minutes.
func (w Waits) backoff(cleared int, left time.Duration) time.Duration {
	wait := min(w.Retry<<min(max(cleared-1, 0), 5), 24*w.Retry)
	if left > 0 {
		wait = min(wait, left/4)
	}
	return max(wait, w.Retry/6)
}
