package lab

import (
	"testing"
)

// ForTest starts a lab that is closed when the test and its subtests end. If
// the test fails, the logs are kept and their place is logged.
func ForTest(tb testing.TB) *Lab {
	tb.Helper()
	l, err := Start()
	if err != nil {
		tb.Fatalf("starting the lab: %v", err)
	}
	tb.Cleanup(func() {
		if tb.Failed() {
			if dir, err := l.SaveLogs(); err != nil {
				tb.Error(err)
			} else {
				tb.Logf("the lab's logs are in %s", dir)
			}
		}
		if err := l.Close(); err != nil {
			tb.Errorf("closing the lab: %v", err)
		}
	})
	return l
}
