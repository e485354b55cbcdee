//go:build integration

package integration

import (
	"context"
	"testing"
	"time"

	"github.com/certfence/certfence/test/lab"
)

// patience is for steps whose speed is not under test.
const patience = time.Minute

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// now gives each check one chance.
func now(t *testing.T, checks ...lab.Check) {
	t.Helper()
	for _, check := range checks {
		must(t, check(t.Context()))
	}
}

// eventually waits for each check in turn.
func eventually(t *testing.T, checks ...lab.Check) {
	t.Helper()
	for _, check := range checks {
		must(t, lab.Eventually(t.Context(), patience, check))
	}
}

// within fails only on an attempt that began after the limit, so that a busy
// machine's slow answer is not taken for a late one.
func within(t *testing.T, limit time.Duration, check lab.Check) {
	t.Helper()
	for deadline := time.Now().Add(limit); time.Now().Before(deadline); time.Sleep(limit / 40) {
		if check(t.Context()) == nil {
			return
		}
	}
	if err := check(t.Context()); err != nil {
		t.Fatalf("after %s: %v", limit, err)
	}
}

func consistently(t *testing.T, period time.Duration, check lab.Check) {
	t.Helper()
	must(t, lab.Consistently(t.Context(), period, check))
}

// afterwards is t.Cleanup for a step that needs a context and can fail.
func afterwards(t *testing.T, step func(context.Context) error) {
	t.Helper()
	t.Cleanup(func() {
		t.Helper()
		if err := step(context.WithoutCancel(t.Context())); err != nil {
			t.Error(err)
		}
	})
}
