//go:build e2e

package e2e

import (
	"testing"

	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/test/lab"
)

// TestTopologyHoldsAndRejects enforces the default action, reject, with no opt-in permission.
func TestTopologyHoldsAndRejects(t *testing.T) {
	s := startSite(t, lab.CertManagerOptions{})
	stuck := newStrandedTenant(t, s).arrive(t)
	eventually(t, s.ChallengeStuck(stuck.namespace, stuck.hostname, lab.StuckAt404))
	startCertfence(t, s.Cluster, lab.CertfenceOptions{Role: lab.Member, Policy: "{version: 1, topology: {mode: enforce}}"})

	t.Run("a held Certificate places no order and does not spin", func(t *testing.T) {
		t.Parallel()
		tenant := newStrandedTenant(t, s).withUsableSolver().arrive(t)
		attemptsToCreate(s.Cluster, "orders", tenant.namespace).expectCalmHold(t)
		expectNoOrderAtCA(t, s.lab, tenant.hostname)
		eventually(t, s.Has(tenant.certificate), s.HasEvent(tenant.certificate, "GatewayNotFound"))
		if failed := tenant.certificate.Status.LastFailureTime; failed != nil {
			t.Errorf("the hold counted as a failure at %s, which costs an hour's backoff", failed)
		}
	})

	t.Run("one doomed listener does not stall three healthy ones", func(t *testing.T) {
		t.Parallel()
		tenant := newStrandedTenant(t, s)
		healthy := lab.Hostnames("shop%d."+tenant.hostname, 3)
		must(t, s.lab.Point(lab.EdgeAddress, healthy...))
		acme := tenant.issuer.Spec.ACME
		acme.Solvers = append(acme.Solvers, lab.GatewaySolver(tenant.namespace, "solvers", healthy...))
		for _, hostname := range healthy {
			tenant.gateway.Spec.Listeners = append(tenant.gateway.Spec.Listeners, lab.HTTPSListener(hostname))
		}
		create(t, s.Cluster, lab.Gateway(tenant.namespace, "solvers", lab.HTTPListener()))
		tenant.arrive(t)

		for _, hostname := range healthy {
			eventually(t, s.CertificateReady(lab.CertificateFor(tenant.namespace, hostname)))
		}
		// The shim walks its listeners in no order, so it could outrun a denial by luck.
		if err := denied(s.Cluster, "certificates", tenant.namespace)(t.Context()); err == nil {
			t.Error("a Certificate was rejected, which stops the shim's whole sync")
		}
		eventually(t, denied(s.Cluster, "orders", tenant.namespace), s.HasEvent(tenant.certificate, "GatewayNotFound"))
		expectNoOrderAtCA(t, s.lab, tenant.hostname)
	})

	t.Run("a local Gateway that can solve for itself is not blocked", func(t *testing.T) {
		t.Parallel()
		tenant := newStrandedTenant(t, s)
		tenant.gateway.Spec.Listeners = append(tenant.gateway.Spec.Listeners, lab.HTTPListener())
		tenant.arrive(t)
		eventually(t, s.CertificateReady(tenant.certificate), s.HasEvent(tenant.certificate, "OwnerFallback"))
	})

	t.Run("nor is a ListenerSet that can", func(t *testing.T) {
		t.Parallel()
		tenant := newStrandedTenant(t, s)
		tenant.gateway.Spec.Listeners = append(tenant.gateway.Spec.Listeners, lab.HTTPListener())
		tenant.arriveAsListenerSet(t)
		eventually(t, s.CertificateReady(tenant.certificate), s.HasEvent(tenant.certificate, "OwnerFallback"))
	})

	t.Run("a local Gateway is only held, since its Secret may exist", func(t *testing.T) {
		t.Parallel()
		tenant := newStrandedTenant(t, s).arrive(t)
		eventually(t, s.Has(tenant.certificate), denied(s.Cluster, "orders", tenant.namespace))
		expectNoOrderAtCA(t, s.lab, tenant.hostname)
	})

	t.Run("a ListenerSet that cannot is rejected, and told why", func(t *testing.T) {
		t.Parallel()
		tenant := newStrandedTenant(t, s).asIfPropagated()
		set := tenant.arriveAsListenerSet(t)
		eventually(t, s.HasEvent(set, "GatewayNotFound"), attemptsToCreate(s.Cluster, "certificates", tenant.namespace).allDenied)
	})

	t.Run("without the Gateway patch, a rejected Certificate returns at the shim's own retry", func(t *testing.T) {
		t.Parallel()
		tenant := newStrandedTenant(t, s).asIfPropagated().arrive(t)
		eventually(t, attemptsToCreate(s.Cluster, "certificates", tenant.namespace).allDenied)
		create(t, s.Cluster, tenant.missing)
		eventually(t, s.CertificateReady(tenant.certificate))

		current := &gatewayv1.Gateway{ObjectMeta: lab.Meta(tenant.namespace, tenant.gateway.Name)}
		must(t, s.Has(current)(t.Context()))
		if current.ResourceVersion != tenant.gateway.ResourceVersion {
			t.Errorf("the Gateway was written to, and has the annotations %v", current.Annotations)
		}
	})

	t.Run("a Challenge that was stuck before the install can be deleted", func(t *testing.T) {
		t.Parallel()
		challenge, err := s.Challenge(t.Context(), stuck.namespace, stuck.hostname)
		must(t, err)
		if len(challenge.Finalizers) == 0 {
			t.Fatal("the Challenge has no finalizer, so deleting it needs no update")
		}
		must(t, s.Delete(t.Context(), challenge))
		eventually(t, s.Lacks(challenge))
	})
}
