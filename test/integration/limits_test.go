//go:build integration

package integration

import "time"

// What docs/limits.md promises.
const (
	policyTakes        = 2 * time.Second
	confirmationServes = time.Second

	rechecksPerSecond, recheckBurst  = 10, 100
	eventWritesPerSecond, eventBurst = 5, 100
	eventsPerObject                  = 64
	logLinesPerSecond, logSampling   = 100, 100

	maxNames        = 1000
	maxPolicyBytes  = 256 << 10
	maxMessageBytes = 1024
)
