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
	)
	s := startCrowdedSite(t, lab.CertManagerOptions{QPS: 50})
	s.install(t, lab.CertfenceOptions{Args: stopAtOnce})
	namespace := newNamespace(t, s.Cluster)
	hostnames := lab.Hostnames("departed%d."+namespace+".example.com", departed)
	s.point(t, lab.ElsewhereAddress, lab.ElsewhereAddress, hostnames...)
	for _, hostname := range hostnames {
		s.renewing(t, namespace, hostname, life, left)
	}
	within(t, 2*patience, distinctAttempts(attemptsToCreate(s.Cluster, "challenges", namespace), departed))
	eventually(t, s.slotsInUse(slots, slots), s.statusSays(1, "60 of cert-manager's 60 challenge slots are taken"))

	others := newNamespace(t, s.Cluster)
	good, behindCDN := "good."+others+".example.com", "cdn."+others+".example.com"
	s.point(t, lab.EdgeAddress, lab.EdgeAddress, good)
	s.point(t, lab.EdgeAddress, lab.ElsewhereAddress, behindCDN)
	first, renewal := lab.Certificate(others, s.issuer, good), s.renewing(t, others, behindCDN, life, left)
	create(t, s.Cluster, first)
	must(t, carriesVerdict(renewal, "Fail", "PointsElsewhere"))
	eventually(t, s.waitsForSlot(others, good), s.waitsForSlot(others, behindCDN))

	// The queue is complete, so shorten the waits from 5 minutes and 1 hour. These allow one retry a second.
	const stuckWait, retryWait = 5 * time.Second, 30 * time.Second
	must(t, s.certfence.Replicas[0].Stop(t.Context()))
	restarted := time.Now()
	s.install(t, lab.CertfenceOptions{
		Args: append([]string{fmt.Sprint("--stuck-challenge-wait=", stuckWait), fmt.Sprint("--order-retry-wait=", retryWait)}, stopAtOnce...),
	})
	within(t, 2*patience, s.CertificateReady(first))
	t.Logf("a good certificate issued %s after the restart", time.Since(restarted).Round(time.Second))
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
	if most := int(time.Since(restarted) / (retryWait / 30)); cleared < departed-slots/2 || retried > most {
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

func (s *crowdedSite) waitsForSlot(namespace, hostname string) lab.Check {
	return func(ctx context.Context) error {
		challenge, err := s.Challenge(ctx, namespace, hostname)
		if err == nil && (challenge.Status.Processing || challenge.Status.State != "") {
			return fmt.Errorf("%s got a slot: %+v", hostname, challenge.Status)
		}
		return err
	}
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
