//go:build integration

package integration

import (
	"time"
)

// What docs/limits.md promises.
const (
	policyTakes    = 2 * time.Second
	liveReadTTL    = time.Second
	policyWatchTTL = 10 * time.Second

	rechecksPerSecond, recheckBurst  = 10, 100
	eventWritesPerSecond, eventBurst = 5, 100
	eventsPerObject, maxSeries       = 64, 2048
	logLinesPerSecond, logSampling   = 100, 100

	maxNames       = 1000
	maxPolicyBytes = 256 << 10
	maxDetailBytes = 4200 // 4 KiB of names, and the JSON around them
)
