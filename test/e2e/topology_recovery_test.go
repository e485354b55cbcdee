//go:build e2e

package e2e

import (
	"slices"
	"testing"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/test/lab"
)

const (
	topologyAudited  = "{version: 1, topology: {mode: audit}}"
	topologyEnforced = "{version: 1, topology: {mode: enforce}}"
)

// A blockedTenant waits for one of cert-manager's creates to be admitted.
type blockedTenant struct {
	*strandedTenant
	how      string
	attempts createAttempts
}

// A topologyRepair takes away the reason for a denial.
type topologyRepair struct {
	name string
	// issues is false where the solver stays doomed, and is only let through.
	issues bool
	apply  func(*testing.T, *strandedTenant)
}

// TestTopologyRecovers blocks tenants in each way, lets cert-manager back off,
// and repairs them in each way.
func TestTopologyRecovers(t *testing.T) {
	s := startSite(t, lab.CertManagerOptions{})
	create(t, s.Cluster, lab.Namespace("edge"), lab.Gateway("edge", "public", lab.HTTPListener()))
	certfence := startCertfence(t, s.Cluster, lab.CertfenceOptions{Role: lab.Member, PatchGateways: true, Args: stopAtOnce})

	repairs := []topologyRepair{
		{"the Gateway appears", true, func(t *testing.T, tenant *strandedTenant) {
			create(t, s.Cluster, tenant.missing)
		}},
		{"the issuer is fixed", true, func(t *testing.T, tenant *strandedTenant) {
			must(t, s.Edit(t.Context(), tenant.issuer, func() { tenant.issuer.Spec.ACME.Solvers[0] = lab.GatewaySolver("edge", "public") }))
		}},
		{"an exemption is added", false, func(t *testing.T, tenant *strandedTenant) {
			exemptNamespace(t, s.Cluster, tenant.namespace)
		}},
	}
	var repaired []*strandedTenant

	for _, round := range []struct {
		name, liftedPolicy string
		restart            bool
	}{
		{"in the process that denied", "{version: 1, paused: true, topology: {mode: enforce}}", false},
		{"after a restart", topologyAudited, true},
	} {
		t.Run(round.name, func(t *testing.T) {
			groups := blockTenants(t, s, certfence, len(repairs)+1)
			if round.restart {
				restartCertfence(t, certfence)
			}
			for i, repair := range repairs {
				t.Run(repair.name, func(t *testing.T) {
					repairedAt := map[*blockedTenant]time.Time{}
					for _, tenant := range groups[i] {
						repairedAt[tenant] = time.Now()
						repair.apply(t, tenant.strandedTenant)
						if repair.issues {
							repaired = append(repaired, tenant.strandedTenant)
						}
					}
					for _, tenant := range groups[i] {
						t.Run(tenant.how, func(t *testing.T) { tenant.attempts.expectRecovery(t, repairedAt[tenant]) })
					}
				})
			}
			// This frees every tenant, so it comes last.
			t.Run("the policy is lifted", func(t *testing.T) {
				lifted := time.Now()
				must(t, certfence.SetPolicy(t.Context(), round.liftedPolicy))
				for _, tenant := range groups[len(repairs)] {
					t.Run(tenant.how, func(t *testing.T) { tenant.attempts.expectRecovery(t, lifted) })
				}
			})
		})
	}

	for _, tenant := range repaired {
		expectOneOrder(t, s.Cluster, tenant.certificate)
	}
}

// blockTenants enforces the policy, and returns groups that each have a tenant
// blocked in every way. cert-manager has backed off from them all.
func blockTenants(t *testing.T, s *site, certfence *lab.Certfence, count int) (groups [][]*blockedTenant) {
	t.Helper()
	// A Challenge is rejected only if its Order is from before the enforcement.
	must(t, certfence.SetPolicy(t.Context(), topologyAudited))
	early := make([]*strandedTenant, count)
	for i := range early {
		early[i] = newStrandedTenant(t, s).arrive(t)
	}
	for _, tenant := range early {
		eventually(t, s.ChallengeStuck(tenant.namespace, tenant.hostname, lab.StuckAt404))
	}
	must(t, certfence.SetPolicy(t.Context(), topologyEnforced))

	block := func(how string, tenant *strandedTenant, resource string, causes client.ObjectList, provoke func()) *blockedTenant {
		attempts := attemptsToCreate(s.Cluster, resource, tenant.namespace).fromNow()
		provoke()
		attempts.pushBackoff(t, causes)
		return &blockedTenant{strandedTenant: tenant, how: how, attempts: attempts}
	}
	for _, stuck := range early {
		rejected, inSet := newStrandedTenant(t, s).asIfPropagated(), newStrandedTenant(t, s).asIfPropagated()
		held := newStrandedTenant(t, s).withUsableSolver()
		groups = append(groups, []*blockedTenant{
			block("a rejected Certificate", rejected, "certificates", &gatewayv1.GatewayList{}, func() { rejected.arrive(t) }),
			block("a ListenerSet's rejected Certificate", inSet, "certificates", &gatewayv1.ListenerSetList{}, func() { inSet.arriveAsListenerSet(t) }),
			block("a held Order", held, "orders", &cmapi.CertificateRequestList{}, func() { held.arrive(t) }),
			block("a rejected Challenge", stuck, "challenges", &cmacme.OrderList{}, func() {
				must(t, s.DeleteAllOf(t.Context(), &cmacme.Challenge{}, client.InNamespace(stuck.namespace)))
			}),
		})
	}
	for _, tenant := range slices.Concat(groups...) {
		eventually(t, tenant.attempts.backedOff)
	}
	return groups
}
