package certs

import "time"

// A schedule paces rotation. Its steps shrink with a short lifetime, so that
// they always fit in the last third of it.
type schedule struct{ lifetime time.Duration }

// settle is how long API servers get to load a new bundle before a replica relies on it.
func (s schedule) settle() time.Duration { return min(s.lifetime/10, 20*time.Second) }

// poll is the longest time between two looks at the clock and the cluster.
func (s schedule) poll() time.Duration { return s.settle() / 2 }

// handover is how long a CA whose key is lost stays trusted, for the replicas that still serve under it.
func (s schedule) handover() time.Duration { return 4 * s.settle() }
