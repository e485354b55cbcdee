//go:build e2e

package e2e

import (
	"testing"

	"github.com/certfence/certfence/test/lab"
)

// TestPredictions compares policy/issuance with what cert-manager creates. No certfence runs.
func TestPredictions(t *testing.T) {
	// A Challenge need only exist, and costs less while it has no slot.
	s := startSite(t, lab.CertManagerOptions{ChallengeSlots: 1})

	t.Run("solvers and parents", func(t *testing.T) {
		t.Parallel()
		testSolverPredictions(t, s)
	})
	t.Run("the shim's Certificates", func(t *testing.T) {
		t.Parallel()
		testShimPredictions(t, s)
	})
}
