//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/certfence/certfence/test/lab"
)

// TestPreflightFreesSlots has more departed tenants renew at once than cert-manager has slots.
// Each looks like a tenant behind an undeclared CDN, so each is let through.
func TestPreflightFreesSlots(t *testing.T) {
	const (
		departed   = 80
		slots      = 60
		life, left = 90 * 24 * time.Hour, 25 * 24 * time.Hour
		// The waits are 5 minutes and 1 hour by default. These allow one retry a second.
		stuckWait, retryWait = 30 * time.Second, 30 * time.Second
	)
	s := startCrowdedSite(t, lab.CertfenceOptions{
		Args: []string{fmt.Sprint("--stuck-challenge-wait=", stuckWait), fmt.Sprint("--order-retry-wait=", retryWait)},
	})
	namespace := newNamespace(t, s.Cluster)
	hostnames := lab.Hostnames("departed%d."+namespace+".example.com", departed)
	s.point(t, lab.ElsewhereAddress, lab.ElsewhereAddress, hostnames...)
	for _, hostname := range hostnames {
		s.renewing(t, namespace, hostname, life, left)
	}
	eventually(t, s.slotsInUse(slots, slots), s.hasChallenges(namespace, departed), s.statusSays(1, "challenge slots are taken"))
	filled := time.Now()

	others := newNamespace(t, s.Cluster)
	good, behindCDN := "good."+others+".example.com", "cdn."+others+".example.com"
	s.point(t, lab.EdgeAddress, lab.EdgeAddress, good)
	s.point(t, lab.EdgeAddress, lab.ElsewhereAddress, behindCDN)
	first, renewal := lab.Certificate(others, s.issuer, good), s.renewing(t, others, behindCDN, life, left)
	create(t, s.Cluster, first)
	must(t, carriesVerdict(renewal, "Fail", "PointsElsewhere"))
	within(t, stuckWait+patience, s.CertificateReady(first))
	t.Logf("a good certificate issued %s after the slots filled", time.Since(filled).Round(time.Second))
	eventually(t, s.hasRenewed(renewal), s.slotsInUse(0, slots/2), s.metricAtLeast("certfence_orders_retried_total", 2))

	ordered := 0
	for _, hostname := range hostnames {
		ordered += s.lab.CA.Orders(hostname)
	}
	cleared, retried := s.metric(t, "certfence_orders_cleared_total"), s.metric(t, "certfence_orders_retried_total")
	t.Logf("%d Orders were cleared and %d tried again, with %d orders at the CA", cleared, retried, ordered)
	// With a stale cache, cert-manager now and then places one Order twice. So the exact count is that of Orders.
	if placed := s.ordersPlaced(t, namespace); placed > departed+s.metric(t, "certfence_orders_retried_total") || ordered > 2*placed {
		t.Errorf("%d Orders were placed, want one for each tenant and each retry", placed)
	}
	if most := int(time.Since(filled) / (retryWait / 30)); cleared < departed-slots/2 || retried > most {
		t.Errorf("want at least %d cleared, and at most %d tried again", departed-slots/2, most)
	}
}

func (s *crowdedSite) slotsInUse(least, most int) lab.Check {
	return func(ctx context.Context) error {
		metrics, err := s.certfence.Metrics(ctx)
		if used := int(metrics.Sum("certfence_challenge_slots_used", nil)); err == nil && (used < least || used > most) {
			return fmt.Errorf("%d Challenges hold a slot, want %d to %d", used, least, most)
		}
		return err
	}
}

// hasChallenges checks that cert-manager has made so many Challenges, whether or not they are still there.
func (s *crowdedSite) hasChallenges(namespace string, want int) lab.Check {
	return distinctAttempts(attemptsToCreate(s.Cluster, "challenges", namespace), want)
}

func (s *crowdedSite) ordersPlaced(t *testing.T, namespace string) (placed int) {
	attempts, err := attemptsToCreate(s.Cluster, "orders", namespace).list()
	must(t, err)
	for _, attempt := range attempts {
		if attempt.Status.Code == http.StatusCreated {
			placed++
		}
	}
	return placed
}
