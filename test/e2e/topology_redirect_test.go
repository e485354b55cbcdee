//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/utils/ptr"

	"github.com/certfence/certfence/test/lab"
)

const (
	topologyHeld   = "{version: 1, topology: {mode: enforce, action: hold}}"
	topologyPaused = "{version: 1, paused: true}"
)

func topologyRedirected(target string) string {
	return fmt.Sprintf("{version: 1, topology: {mode: enforce, action: redirect, redirect: %s}}", target)
}

// These tests run under the chart's default permissions, which include no Secrets.

const (
	toPublicGateway = "{gateway: {namespace: edge, name: public}}"
	toLocalIssuer   = "{issuer: {kind: ClusterIssuer, name: local}}"
)

// A redirectSite has both targets, and a cert-manager that can be restarted.
type redirectSite struct {
	*site
	certManager *lab.Process
}

func startRedirectSite(t *testing.T) redirectSite {
	t.Helper()
	s := redirectSite{site: &site{}}
	s.lab = startLab(t, func(l *lab.Lab) (err error) {
		if s.Cluster, err = l.StartCluster(t.Context(), "site", lab.ClusterOptions{}); err != nil {
			return err
		}
		if s.certManager, err = s.StartCertManager(t.Context(), lab.CertManagerOptions{}); err != nil {
			return err
		}
		_, err = s.StartGarbageCollector(t.Context())
		return err
	})
	local := s.lab.CA.ClusterIssuer("local", lab.GatewaySolver("edge", "public"))
	create(t, s.Cluster, lab.Namespace("edge"), lab.Gateway("edge", "public", lab.HTTPListener()), local)
	eventually(t, s.IssuerReady(local))
	return s
}

// resync restarts cert-manager, so that its shim looks at every Gateway again.
func (s redirectSite) resync(t *testing.T) {
	t.Helper()
	must(t, s.certManager.Kill(t.Context()))
	must(t, s.certManager.Start(t.Context()))
}

func TestTopologyRedirectsToGateway(t *testing.T) {
	testRedirect(t, toPublicGateway, "redirected the Challenge of Certificate", " to Gateway edge/public: GatewayNotFound")
}

func TestTopologyRedirectsToIssuer(t *testing.T) {
	testRedirect(t, toLocalIssuer, "redirected the Order of Certificate", ` to ClusterIssuer "local": GatewayNotFound`)
}

func testRedirect(t *testing.T, target string, event ...string) {
	t.Helper()
	s := startRedirectSite(t)
	certfence := startCertfence(t, s.Cluster, lab.CertfenceOptions{Role: lab.Member, Policy: topologyHeld, Args: append([]string{"--stuck-challenge-wait=2s"}, stopAtOnce...)})

	held := newStrandedTenant(t, s.site).arrive(t)
	heldOrders := attemptsToCreate(s.Cluster, "orders", held.namespace)
	heldOrders.pushBackoff(t, &cmapi.CertificateRequestList{})
	eventually(t, heldOrders.backedOff)
	changed := time.Now()
	must(t, certfence.SetPolicy(t.Context(), topologyRedirected(target)))
	heldOrders.expectRecovery(t, changed)

	local, inSet := newStrandedTenant(t, s.site).arrive(t), newStrandedTenant(t, s.site)
	inSet.arriveAsListenerSet(t)
	propagated := newStrandedTenant(t, s.site).asIfPropagated().arrive(t)
	must(t, s.Delete(t.Context(), privateKeyOf(awaitChallenge(t, s.Cluster, propagated.certificate))))
	tenants := []*strandedTenant{held, local, inSet, propagated}

	var checks []lab.Check
	for _, tenant := range tenants {
		expectOneOrder(t, s.Cluster, tenant.certificate)
		checks = append(checks, undisturbed(t, tenant))
	}
	eventually(t, toldOf(s.Cluster, local.gateway, event...))

	t.Run("a pause causes no order", func(t *testing.T) {
		must(t, certfence.SetPolicy(t.Context(), topologyPaused))
		s.resync(t)
		consistently(t, recoveryLimit, allOf(checks...))
		must(t, certfence.SetPolicy(t.Context(), topologyRedirected(target)))
	})

	t.Run("nor does an outage", func(t *testing.T) {
		must(t, certfence.Replicas[0].Stop(t.Context()))
		s.resync(t)
		consistently(t, recoveryLimit, allOf(checks...))
		must(t, certfence.Start(t.Context()))
	})

	t.Run("nor a restore from backup, which has no status", func(t *testing.T) {
		for _, tenant := range []*strandedTenant{held, propagated} {
			must(t, s.Delete(t.Context(), tenant.certificate))
			eventually(t, s.CertificateReady(tenant.certificate))
			if tenant.certificate.Status.Revision != nil {
				t.Errorf("the new Certificate has revision %d", *tenant.certificate.Status.Revision)
			}
		}
		consistently(t, recoveryLimit, allOf(checks...))
	})

	t.Run("renewals go on, even one begun in a pause, and a new key algorithm is issued", func(t *testing.T) {
		must(t, certfence.SetPolicy(t.Context(), topologyPaused))
		begunInPause := startRenewal(t, s.Cluster, inSet.certificate)
		eventually(t, s.ChallengeStuck(inSet.namespace, inSet.hostname, lab.StuckAt404))
		must(t, certfence.SetPolicy(t.Context(), topologyRedirected(target)))

		must(t, s.Edit(t.Context(), local.gateway, func() { local.gateway.Annotations[cmapi.PrivateKeyAlgorithmAnnotationKey] = "ECDSA" }))
		eventually(t,
			startRenewal(t, s.Cluster, held.certificate), startRenewal(t, s.Cluster, propagated.certificate),
			begunInPause, hasRevision(local, 2))
		for _, tenant := range tenants {
			if got, want := tenant.certificate.Spec.IssuerRef.Name, tenant.issuer.Name; got != want {
				t.Errorf("the Certificate in %s has the issuer %s, want %s", tenant.namespace, got, want)
			}
		}
	})
}

// TestTopologyUpgradesAnIssuerRedirect starts from the release, which rewrote the Certificates' issuers.
func TestTopologyUpgradesAnIssuerRedirect(t *testing.T) {
	s := startRedirectSite(t)
	options := lab.CertfenceOptions{Role: lab.Member, Policy: topologyRedirected(toLocalIssuer), Args: stopAtOnce, Release: true}
	released := startCertfence(t, s.Cluster, options)
	tenants := []*strandedTenant{newStrandedTenant(t, s.site).arrive(t), newStrandedTenant(t, s.site).asIfPropagated().arrive(t)}
	for _, tenant := range tenants {
		eventually(t, hasRevision(tenant, 1))
		if issuer := tenant.certificate.Spec.IssuerRef.Name; issuer != "local" {
			t.Fatalf("the release left the issuer %s", issuer)
		}
	}

	// The lab points the new registrations at the new replica alone, so that one must be up first.
	must(t, s.certManager.Kill(t.Context()))
	options.Release = false
	startCertfence(t, s.Cluster, options)
	must(t, released.Replicas[0].Stop(t.Context()))
	must(t, s.certManager.Start(t.Context()))

	var checks []lab.Check
	for _, tenant := range tenants {
		eventually(t, hasRevision(tenant, 2), s.HasAnnotation(lab.SecretFor(tenant.namespace, tenant.hostname), cmapi.IssuerNameAnnotationKey, tenant.issuer.Name))
		checks = append(checks, undisturbed(t, tenant), hasRevision(tenant, 2))
	}
	s.resync(t)
	consistently(t, recoveryLimit, allOf(checks...))
}

// undisturbed returns a check that the tenant has had no new certificate, and no order at the CA, since this call.
func undisturbed(t *testing.T, tenant *strandedTenant) lab.Check {
	t.Helper()
	s := tenant.site
	return allOf(watchKeyPair(t, s.Cluster, lab.SecretFor(tenant.namespace, tenant.hostname)), watchOrdersAtCA(s.lab, tenant.hostname))
}

// hasRevision checks that the Certificate is at rest, after so many issuances.
func hasRevision(tenant *strandedTenant, want int) lab.Check {
	return func(ctx context.Context) error {
		err := issuanceOver(tenant.site.Cluster, tenant.certificate)(ctx)
		if got := ptr.Deref(tenant.certificate.Status.Revision, 0); err == nil && got != want {
			return fmt.Errorf("the Certificate in %s has revision %d, want %d", tenant.namespace, got, want)
		}
		return err
	}
}
