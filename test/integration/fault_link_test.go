//go:build integration

package integration

import (
	"strings"
	"testing"
	"time"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/test/lab"
)

func TestSlowAPIServerIsWaitedFor(t *testing.T) {
	s := member(t, enforcing)
	healthy, doomed := s.healthyTenant(t), s.doomedTenant(t)
	s.link.spoil(t, linkFault{delay: 200 * time.Millisecond})

	now(t,
		s.dryRun(healthy.certificate(), admittedSilently),
		s.dryRun(doomed.certificate(), deniedFor(finding.GatewayNotFound)),
	)
}

// The site's own check adds that each answer comes before the API server gives up on it.
func TestAPIServerOutOfReachFailsOpen(t *testing.T) {
	for name, fault := range map[string]linkFault{
		"requests hang":      {delay: time.Hour, silence: true},
		"requests are reset": {reset: true, silence: true},
	} {
		t.Run(name, func(t *testing.T) {
			s := member(t, enforcing)
			shop := s.doomedTenant(t)
			caller, noLeak := s.newCaller(t), s.noLeak(t)
			now(t, s.everyReplica(caller, shop.certificate(), deniedFor(finding.GatewayNotFound)))
			notSynced := lab.Labels{"cause": "not_synced"}
			before := s.metric(t, "certfence_fail_open_total", notSynced)

			// The cache goes on lacking the Gateway, and nothing can confirm that.
			repair := s.link.spoil(t, fault)
			solver := shop.solverGateway()
			s.create(t, solver)
			within(t, liveReadTTL, s.dryRun(shop.certificate(), admittedUnchecked))
			// More are counted if the policy's watch happens to be renewed during the fault.
			if after := s.metric(t, "certfence_fail_open_total", notSynced); after <= before {
				t.Errorf("certfence_fail_open_total went from %v to %v", before, after)
			}

			repair()
			eventually(t, s.everyReplica(caller, shop.certificate(), admittedSilently))
			must(t, s.Delete(t.Context(), solver))
			eventually(t, s.everyReplica(caller, shop.certificate(), deniedFor(finding.GatewayNotFound)), noLeak)
		})
	}
}

func TestSilentWatch(t *testing.T) {
	silence := linkFault{silence: true}

	t.Run("while the Gateway is created", func(t *testing.T) {
		s := member(t, enforcing)
		shop := s.doomedTenant(t)
		now(t, s.dryRun(shop.certificate(), deniedFor(finding.GatewayNotFound)))

		s.link.spoil(t, silence)
		s.create(t, shop.solverGateway())
		within(t, liveReadTTL, s.dryRun(shop.certificate(), admittedSilently))
	})

	t.Run("while a listener is added", func(t *testing.T) {
		s := member(t, enforcing)
		shop := s.doomedTenant(t)
		solver := shop.solverGateway()
		solver.Spec.Listeners[0].Hostname = new(gatewayv1.Hostname("other.example.com"))
		s.create(t, solver)
		certificate := shop.certificate()
		now(t, s.creating(certificate, admitted))
		order := s.orderFor(t, certificate)
		now(t, s.dryRun(order, deniedFor(finding.NoHTTPListener)))
		s.catchUp(t, shop, solver.Name)

		s.link.spoil(t, silence)
		listener := lab.HTTPListener()
		listener.Name = "any-host"
		must(t, s.Edit(t.Context(), solver, func() { solver.Spec.Listeners = append(solver.Spec.Listeners, listener) }))
		within(t, liveReadTTL, s.dryRun(order, admittedSilently))
	})

	t.Run("while the issuer is corrected", func(t *testing.T) {
		s := member(t, enforcing)
		shop := s.doomedTenant(t)
		s.create(t, lab.Gateway(shop.namespace, "sidedoor", lab.HTTPListener()))
		s.catchUp(t, shop, "sidedoor")
		now(t, s.dryRun(shop.certificate(), deniedFor(finding.GatewayNotFound)))

		s.link.spoil(t, silence)
		must(t, s.Edit(t.Context(), shop.issuer, func() { shop.issuer.Spec.ACME.Solvers[0] = lab.GatewaySolver(shop.namespace, "sidedoor") }))
		within(t, liveReadTTL, s.dryRun(shop.certificate(), admittedSilently))
	})

	t.Run("while a whole issuance begins", func(t *testing.T) {
		s := member(t, auditing)
		s.link.spoil(t, silence)
		// Even the chain of owners has to be read live.
		s.beginIssuance(t, s.doomedTenant(t), admittedWith("would reject"))
	})
}

// catchUp waits until each cache holds the tenant's Gateways, so that there is
// something to go stale. A denial lists those that the cache has.
func (s *site) catchUp(t *testing.T, shop *tenant, gateway string) {
	t.Helper()
	issuer := sharedLab.CA.Issuer(shop.namespace, "probe", lab.GatewaySolver(shop.namespace, "missing"))
	s.create(t, issuer)
	listed := expect("to list "+gateway, func(a answer) bool { return strings.Contains(a.denial, gateway) })
	eventually(t, s.everyReplica(s.newCaller(t), lab.ShimCertificate(shop.gateway, issuer, shop.hostname), listed))
}
