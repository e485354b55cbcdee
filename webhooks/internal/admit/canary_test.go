package admit

import (
	"testing"
)

func TestTheCanaryAllowsForAFreshInstall(t *testing.T) {
	ready := false
	c := &Canary{ready: func() bool { return ready }}
	for _, step := range []struct {
		what               string
		ready, answered    bool
		probes             int
		starting, bypassed bool
	}{
		{what: "the pod is not ready", probes: 100},
		{what: "the Service has no endpoint yet", ready: true, probes: startupThreshold - 1, starting: true},
		{what: "it never gets one", ready: true, probes: 1, bypassed: true},
		{what: "it does", ready: true, answered: true, probes: 1},
		{what: "one slow call", ready: true, probes: 1},
		{what: "an outage", ready: true, probes: 1, bypassed: true},
	} {
		ready = step.ready
		for range step.probes {
			c.count(step.answered)
		}
		if c.Starting() != step.starting || c.Bypassed() != step.bypassed {
			t.Errorf("%s: starting is %t and bypassed is %t", step.what, c.Starting(), c.Bypassed())
		}
	}
}
