//go:build integration

package integration

import (
	"testing"

	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/test/lab"
)

// rejectingUnread rejects a local Gateway's Certificate without having to know whether its Secret exists.
const rejectingUnread = "{version: 1, topology: {mode: enforce, ownerFallback: false}, preflight: {mode: enforce, budget: 3s}}"

func TestCRDsThatComeAndGo(t *testing.T) {
	// The site is not returned until its replica is ready.
	s := ownSite(t, lab.Member, lab.ClusterOptions{WithoutCRDs: true})
	s.setPolicy(t, rejectingUnread)
	ctx, noLeak := t.Context(), s.noLeak(t)
	now(t, s.unsynced("Certificate"), s.unsynced("Gateway"))

	t.Log("cert-manager arrives first. That no Gateway can be read does not mean that one is missing.")
	must(t, s.InstallCRDs(ctx, lab.CertManagerCRDs))
	shop := newTenant(s.newNamespace(t))
	shop.gateway.UID = "of-a-kind-yet-to-come"
	s.create(t, shop.issuer)
	eventually(t, s.dryRun(shop.certificate(), admittedWith("Gateways cannot be listed")))

	t.Log("Gateway API arrives.")
	must(t, s.InstallCRDs(ctx, lab.GatewayCRDs))
	eventually(t, s.synced)
	now(t, s.dryRun(shop.certificate(), deniedFor(finding.GatewayNotFound)))
	s.create(t, shop.solverGateway())
	within(t, liveReadTTL, s.dryRun(shop.certificate(), admittedSilently))

	t.Log("Gateway API is removed, unseen by the watches.")
	doomed := s.doomedTenant(t)
	s.catchUp(t, doomed, doomed.gateway.Name)
	repair := s.link.spoil(t, linkFault{silence: true})
	must(t, s.RemoveCRDs(ctx, lab.GatewayCRDs))
	eventually(t, s.dryRun(doomed.certificate(), admittedUnchecked))
	repair()
	eventually(t, s.unsynced("Gateway"))
	now(t, s.dryRun(shop.certificate(), admittedUnchecked))

	t.Log("It is put back, with a Gateway that the cache has yet to see.")
	must(t, s.InstallCRDs(ctx, lab.GatewayCRDs))
	s.create(t, shop.solverGateway())
	now(t, s.dryRun(shop.certificate(), admitted))
	eventually(t, s.synced)
	now(t, s.dryRun(shop.certificate(), admittedSilently), s.dryRun(doomed.certificate(), deniedFor(finding.GatewayNotFound)))

	t.Log("cert-manager is removed and put back. Its old issuers must be forgotten.")
	must(t, s.RemoveCRDs(ctx, lab.CertManagerCRDs))
	eventually(t, s.unsynced("Issuer"))
	must(t, s.InstallCRDs(ctx, lab.CertManagerCRDs))
	eventually(t, s.synced)
	now(t, s.dryRun(doomed.certificate(), admittedSilently))
	s.create(t, newTenant(doomed.namespace).issuer)
	eventually(t, s.dryRun(doomed.certificate(), deniedFor(finding.GatewayNotFound)), noLeak)
}
