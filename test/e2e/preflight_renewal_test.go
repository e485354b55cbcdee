//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/test/lab"
)

// TestPreflightEvaluatesRenewals changes DNS after the issuance, which no admission of the Certificate sees.
func TestPreflightEvaluatesRenewals(t *testing.T) {
	s := startSolvingSite(t)
	certfence := startCertfence(t, s.Cluster, lab.CertfenceOptions{Role: lab.Standalone, Policy: preflightEnforced})

	tried, triedName := s.certificateAt(t, lab.EdgeAddress)
	moved, movedName := s.certificateAt(t, lab.EdgeAddress)
	parked, parkedName := s.certificateAt(t, lab.EdgeAddress)
	healthy, _ := s.certificateAt(t, lab.EdgeAddress)
	create(t, s.Cluster, tried, moved, parked, healthy)
	eventually(t, issuanceOver(s.Cluster, tried), issuanceOver(s.Cluster, moved), issuanceOver(s.Cluster, parked))
	must(t, s.lab.Point(lab.ElsewhereAddress, triedName, movedName))
	must(t, s.lab.DNS.Add(parkedName+". TXT parked"))
	s.lab.DNS.Remove(parkedName, "A")
	time.Sleep(dnsExpiry)

	t.Run("by default, a name that points elsewhere may renew", func(t *testing.T) {
		startRenewal(t, s.Cluster, tried)
		eventually(t, s.ChallengeStuck(tried.Namespace, triedName, lab.StuckAt404))
	})

	t.Run("but one that has lost its address is held", func(t *testing.T) {
		expectHeldRenewal(t, s, parked, "NoAddress")
	})

	must(t, certfence.SetPolicy(t.Context(), "{version: 1, preflight: {mode: enforce, holdRenewals: true}}"))

	t.Run("with holdRenewals, a healthy name renews", func(t *testing.T) {
		eventually(t, startRenewal(t, s.Cluster, healthy))
	})

	t.Run("and one that points elsewhere is held, until that is turned off", func(t *testing.T) {
		orders := expectHeldRenewal(t, s, moved, "PointsElsewhere")
		turnedOff := time.Now()
		must(t, certfence.SetPolicy(t.Context(), preflightEnforced))
		orders.expectRecovery(t, turnedOff)
	})
}

// expectHeldRenewal starts a renewal, and expects the Certificate to go on serving from an untouched Secret.
func expectHeldRenewal(t *testing.T, s *solvingSite, certificate *cmapi.Certificate, reason string) createAttempts {
	t.Helper()
	hostname := certificate.Spec.DNSNames[0]
	secret := lab.SecretFor(certificate.Namespace, hostname)
	must(t, s.Has(secret)(t.Context()))
	serving, noMoreOrders := secret.ResourceVersion, watchOrdersAtCA(s.lab, hostname)

	orders := s.ordersOf(certificate).fromNow()
	startRenewal(t, s.Cluster, certificate)
	eventually(t, orders.allDenied, s.HasEvent(certificate, reason))
	within(t, recoveryLimit, s.hasVerdict(certificate, "Fail", reason))
	consistently(t, pastFirstRetry, func(ctx context.Context) error {
		if err := s.Has(secret)(ctx); err != nil {
			return err
		}
		if secret.ResourceVersion != serving {
			return fmt.Errorf("the serving Secret %s was written to", secret.Name)
		}
		return s.CertificateReady(certificate)(ctx)
	})
	must(t, orders.allDenied(t.Context()))
	must(t, noMoreOrders(t.Context()))
	return orders
}
