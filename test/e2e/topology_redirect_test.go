//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/rand"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/test/lab"
)

const topologyHeld = "{version: 1, topology: {mode: enforce, action: hold}}"

func topologyRedirected(target string) string {
	return fmt.Sprintf("{version: 1, topology: {mode: enforce, action: redirect, redirect: %s}}", target)
}

// These tests run under the chart's default permissions, which include no Secrets.

func TestTopologyRedirectsToGateway(t *testing.T) {
	s := startSite(t, lab.CertManagerOptions{})
	certfence := startCertfence(t, s.Cluster, lab.CertfenceOptions{Role: lab.Member, Policy: topologyHeld})
	create(t, s.Cluster, lab.Namespace("edge"), lab.Gateway("edge", "public", lab.HTTPListener()))

	tenants := testRedirect(t, s, certfence, "{gateway: {namespace: edge, name: public}}", func(tenant *strandedTenant) cmapi.GenericIssuer { return tenant.issuer })
	eventually(t, toldOf(s.Cluster, tenants[0].gateway, "redirected the Challenge of Certificate", " to Gateway edge/public: GatewayNotFound"))

	t.Run("a renewal is redirected too", func(t *testing.T) {
		eventually(t, startRenewal(t, s.Cluster, tenants[0].certificate))
	})
}

func TestTopologyRedirectsToIssuer(t *testing.T) {
	s := startSite(t, lab.CertManagerOptions{})
	certfence := startCertfence(t, s.Cluster, lab.CertfenceOptions{Role: lab.Member, Policy: topologyHeld, Args: stopAtOnce})
	local := s.lab.CA.ClusterIssuer("local", lab.GatewaySolver("edge", "public"))
	create(t, s.Cluster, lab.Namespace("edge"), lab.Gateway("edge", "public", lab.HTTPListener()), local)
	eventually(t, s.IssuerReady(local))
	const target = "{issuer: {kind: ClusterIssuer, name: local}}"

	// This one's Gateway cannot take the route itself, so it fails whenever the solver's is gone.
	healthy := newStrandedTenant(t, s)
	healthy.gateway.Spec.Listeners[0].Protocol = gatewayv1.TLSProtocolType
	create(t, s.Cluster, healthy.missing)
	healthy.arrive(t)

	tenants := testRedirect(t, s, certfence, target, func(*strandedTenant) cmapi.GenericIssuer { return local })
	eventually(t, toldOf(s.Cluster, tenants[0].gateway, "redirected Certificate", ` to ClusterIssuer "local": GatewayNotFound`), issuedBy(healthy, healthy.issuer))

	var checks []lab.Check
	for _, tenant := range append(tenants, healthy) {
		checks = append(checks, watchKeyPair(t, s.Cluster, lab.SecretFor(tenant.namespace, tenant.hostname)), watchOrdersAtCA(s.lab, tenant.hostname))
	}
	undisturbed := allOf(checks...)
	// Each sync of the shim tries to put its own issuer back.
	resyncShim := func(t *testing.T) {
		for _, gateway := range []*gatewayv1.Gateway{tenants[0].gateway, healthy.gateway} {
			must(t, s.Edit(t.Context(), gateway, func() { metav1.SetMetaDataLabel(&gateway.ObjectMeta, "sync", rand.String(5)) }))
		}
	}

	t.Run("a Gateway that is gone for a few seconds changes no Secret and causes no order", func(t *testing.T) {
		for _, gateway := range []*gatewayv1.Gateway{healthy.missing, lab.Gateway("edge", "public")} {
			must(t, s.Delete(t.Context(), gateway))
		}
		resyncShim(t)
		consistently(t, recoveryLimit, undisturbed)
		create(t, s.Cluster, lab.Gateway(healthy.namespace, "public", lab.HTTPListener()), lab.Gateway("edge", "public", lab.HTTPListener()))
		consistently(t, recoveryLimit/2, undisturbed)
	})

	t.Run("nor does a bad policy with a restart", func(t *testing.T) {
		for _, replica := range certfence.Replicas {
			must(t, replica.Stop(t.Context()))
		}
		must(t, s.Update(t.Context(), lab.PolicyConfigMap(lab.PolicyName, "{version: 1, topology: {mode: enforcing}}")))
		must(t, certfence.Start(t.Context()))
		eventually(t, func(ctx context.Context) error {
			metrics, err := certfence.Metrics(ctx)
			if err != nil || (metrics.Sum("certfence_leader", nil) == 1 && metrics.Sum("certfence_policy_invalid_configmaps", nil) > 0) {
				return err
			}
			return errors.New("no leader has seen the invalid policy")
		})
		resyncShim(t)
		consistently(t, recoveryLimit, undisturbed)
		must(t, certfence.SetPolicy(t.Context(), topologyRedirected(target)))
		consistently(t, recoveryLimit, undisturbed)
		must(t, allOf(hasIssuer(tenants[0], local), hasIssuer(healthy, healthy.issuer))(t.Context()))
	})

	t.Run("the original issuer comes back when its Gateway appears", func(t *testing.T) {
		tenant := tenants[0]
		create(t, s.Cluster, tenant.missing)
		expectIssuerSoon(t, tenant, tenant.issuer)
		for _, other := range tenants[1:] {
			must(t, hasIssuer(other, local)(t.Context()))
		}
	})

	t.Run("and when the policy is lifted", func(t *testing.T) {
		must(t, certfence.SetPolicy(t.Context(), topologyAudited))
		for _, tenant := range tenants[1:] {
			expectIssuerSoon(t, tenant, tenant.issuer)
		}
	})

	// The mended tenant is issued once more, now by its own issuer.
	eventually(t, issuedBy(tenants[0], tenants[0].issuer))
}

// testRedirect changes the policy from a hold to a redirect, and returns the
// tenants that were issued under it. issuerFor says who should sign for each.
func testRedirect(t *testing.T, s *site, certfence *lab.Certfence, target string, issuerFor func(*strandedTenant) cmapi.GenericIssuer) []*strandedTenant {
	t.Helper()
	held := newStrandedTenant(t, s).arrive(t)
	heldOrders := attemptsToCreate(s.Cluster, "orders", held.namespace)
	heldOrders.pushBackoff(t, &cmapi.CertificateRequestList{})
	eventually(t, heldOrders.backedOff)
	changed := time.Now()
	must(t, certfence.SetPolicy(t.Context(), topologyRedirected(target)))
	heldOrders.expectRecovery(t, changed)

	gateway, listenerSet := newStrandedTenant(t, s).arrive(t), newStrandedTenant(t, s)
	listenerSet.arriveAsListenerSet(t)
	rekeyed := newStrandedTenant(t, s).arrive(t)
	must(t, s.Delete(t.Context(), privateKeyOf(awaitChallenge(t, s.Cluster, rekeyed.certificate))))

	t.Run("is issued and then left alone", func(t *testing.T) {
		for name, tenant := range map[string]*strandedTenant{
			"a Gateway's Certificate": gateway, "a ListenerSet's": listenerSet, "one that was held before": held,
			"one whose key is replaced in mid-order": rekeyed,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				eventually(t, issuedBy(tenant, issuerFor(tenant)))
				expectNoMoreWrites(t, tenant)
				expectOneOrder(t, s.Cluster, tenant.certificate)
				if changes := tenant.certificate.Generation - 1; changes > 1 {
					t.Errorf("the Certificate's spec changed %d times, want once at most", changes)
				}
			})
		}
	})
	return []*strandedTenant{gateway, listenerSet, held}
}

func hasIssuer(tenant *strandedTenant, issuer cmapi.GenericIssuer) lab.Check {
	return func(ctx context.Context) error {
		if err := tenant.site.Has(tenant.certificate)(ctx); err != nil {
			return err
		}
		if got, want := tenant.certificate.Spec.IssuerRef, lab.IssuerRef(issuer); got.Kind != want.Kind || got.Name != want.Name {
			return fmt.Errorf("the Certificate in %s has the issuer %+v, want %+v", tenant.namespace, got, want)
		}
		return nil
	}
}

func expectIssuerSoon(t *testing.T, tenant *strandedTenant, issuer cmapi.GenericIssuer) {
	t.Helper()
	start := time.Now()
	within(t, recoveryLimit, hasIssuer(tenant, issuer))
	t.Logf("the issuer is %s after %s", issuer.GetName(), time.Since(start).Round(time.Millisecond))
}

// issuedBy checks that the Certificate is Ready, and whose certificate its Secret holds.
func issuedBy(tenant *strandedTenant, issuer cmapi.GenericIssuer) lab.Check {
	return func(ctx context.Context) error {
		if err := issuanceOver(tenant.site.Cluster, tenant.certificate)(ctx); err != nil {
			return err
		}
		return tenant.site.HasAnnotation(lab.SecretFor(tenant.namespace, tenant.hostname), cmapi.IssuerNameAnnotationKey, issuer.GetName())(ctx)
	}
}

// expectNoMoreWrites follows an issuance. It counts attempts too, since an
// update by the shim stores nothing once certfence has redirected it.
func expectNoMoreWrites(t *testing.T, tenant *strandedTenant) {
	t.Helper()
	// The shim answers the issuance's last write with such an update, and after a conflict repeats it in 5 s.
	const echo = 8 * time.Second
	issued, quietFrom := tenant.certificate.DeepCopy(), time.Now().Add(echo)
	consistently(t, echo+loopWindow, func(ctx context.Context) error {
		if err := tenant.site.Has(tenant.certificate)(ctx); err != nil {
			return err
		}
		if diff := cmp.Diff(issued, tenant.certificate); diff != "" {
			return errors.New("the Ready Certificate changed:\n" + diff)
		}
		late, err := tenant.site.Writes(lab.WriteFilter{Resource: "certificates", Namespace: tenant.namespace, Since: quietFrom})
		if err != nil || len(late) == 0 {
			return err
		}
		return fmt.Errorf("%s is still at the Ready Certificate: %s %s", late[0].UserAgent, late[0].Verb, late[0].RequestURI)
	})
}
