//go:build integration

package integration

import (
	"context"
	"fmt"
	"math/bits"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"golang.org/x/sync/errgroup"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/test/lab"
)

const stormSize = 10_000

// storm has one replica reject stormSize Certificates, as fast as it can.
func (s *site) storm(t *testing.T, certificate func(attempt int) *cmapi.Certificate) {
	t.Helper()
	caller, began := s.newCaller(t), time.Now()
	group, ctx := errgroup.WithContext(t.Context())
	group.SetLimit(8)
	for attempt := range stormSize {
		group.Go(func() error {
			return ask(ctx, caller, s.certfence.Replicas[0], certificate(attempt), deniedFor(finding.GatewayNotFound))
		})
	}
	must(t, group.Wait())
	t.Logf("%d rejections took %s", stormSize, time.Since(began).Round(time.Millisecond))
}

func TestStormOfRetriesFromOneOwner(t *testing.T) {
	s := member(t, enforcing)
	shop := s.doomedTenant(t)
	noLeak, calls, began := s.noLeak(t), s.link.countCalls(), time.Now()

	s.storm(t, func(int) *cmapi.Certificate { return shop.certificate() })

	// The issuer, the owner and the missing Gateway are each confirmed once a second, and anew when a watch shows them.
	atMost(t, "reads of the tenant's objects", calls(shop.namespace)-calls(shop.namespace+"/events"), 4*(secondsSince(began)+2))
	lines := logLinesPerSecond*(secondsSince(began)+1) + stormSize/logSampling
	atMost(t, "log lines", len(s.decisionsLogged(t, shop.namespace)), lines)
	eventually(t, s.eventsAre(shop.namespace, 1, stormSize), noLeak)
	// The intervals between writes double from 1 s.
	atMost(t, "writes of the Event", len(s.eventWrites(t, shop)), 2+bits.Len(uint(secondsSince(began))))
}

func TestChangesToAnOwnerLeaveItsConfirmationsAtOneASecond(t *testing.T) {
	s := member(t, enforcing)
	shop := s.doomedTenant(t)
	rejected := s.everyReplica(s.newCaller(t), shop.certificate(), deniedFor(finding.GatewayNotFound))
	retryFor := func(period time.Duration) {
		for began := time.Now(); time.Since(began) < period; time.Sleep(5 * time.Millisecond) {
			now(t, rejected)
		}
	}
	// Each change ends a confirmation early.
	for change := range 8 {
		retryFor(100 * time.Millisecond)
		must(t, s.Edit(t.Context(), shop.gateway, func() { shop.gateway.Labels = map[string]string{"change": fmt.Sprint(change)} }))
	}
	retryFor(liveReadTTL / 2)

	calls, began := s.link.countCalls(), time.Now()
	retryFor(2 * liveReadTTL)
	atMost(t, "reads of the owner", calls(shop.namespace+"/gateways/"+shop.gateway.Name), len(s.certfence.Replicas)*(secondsSince(began)+1))
}

func TestStormFromManyOwners(t *testing.T) {
	s := member(t, rejectingUnread)
	s.restartAfterwards(t)
	shop, bystander := s.doomedTenant(t), s.healthyTenant(t)
	// There are more of them than either burst allows for.
	var owners []*gatewayv1.Gateway
	for _, hostname := range lab.Hostnames("shop%d.example.com", 3*max(eventBurst, recheckBurst)) {
		owners = append(owners, lab.TenantGateway(shop.namespace, lab.NameFor(hostname), shop.issuer, hostname))
		s.create(t, owners[len(owners)-1])
	}
	afterwards(t, func(ctx context.Context) error {
		return s.DeleteAllOf(ctx, &gatewayv1.Gateway{}, client.InNamespace(shop.namespace))
	})
	noLeak, calls, began := s.noLeak(t), s.link.countCalls(), time.Now()

	// No two attempts are alike, so none folds into another's Event.
	s.storm(t, func(attempt int) *cmapi.Certificate {
		return lab.ShimCertificate(owners[attempt%len(owners)], shop.issuer, fmt.Sprintf("attempt%d.example.com", attempt))
	})

	now(t, s.dryRun(bystander.certificate(), admittedSilently))
	eventually(t, s.HasEvent(owners[0], string(finding.GatewayNotFound)), s.metricAtLeast("certfence_events_dropped_total", stormSize-maxSeries), noLeak)
	eventCalls, eventWrites := calls(shop.namespace+"/events"), len(s.eventWrites(t, shop))
	reads := calls(shop.namespace+"/gateways") + calls(shop.namespace+"/issuers")
	seconds := secondsSince(began)
	atMost(t, "Event writes", eventWrites, eventBurst+eventWritesPerSecond*seconds)
	atMost(t, "calls about Events", eventCalls, 2*(eventBurst+eventWritesPerSecond*seconds))
	// The missing Gateway is confirmed outside the allowance for rechecks.
	atMost(t, "reads of the tenant's objects", reads, recheckBurst+(rechecksPerSecond+2)*seconds)
}

func (s *site) eventWrites(t *testing.T, shop *tenant) []lab.Write {
	t.Helper()
	return s.writes(t, lab.WriteFilter{User: lab.CertfenceUser, Resource: "events", Namespace: shop.namespace})
}
