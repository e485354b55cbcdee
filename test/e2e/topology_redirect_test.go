//go:build e2e

package e2e

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/google/go-cmp/cmp"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/certfence/certfence/test/lab"
)

const topologyHeld = "{version: 1, topology: {mode: enforce, action: hold}}"

func topologyRedirected(target string) string {
	return fmt.Sprintf("{version: 1, topology: {mode: enforce, action: redirect, redirect: %s}}", target)
}

func TestTopologyRedirectsToGateway(t *testing.T) {
	s := startSite(t, lab.CertManagerOptions{})
	certfence := startCertfence(t, s.Cluster, lab.CertfenceOptions{Role: lab.Member, Policy: topologyHeld, ReadSecrets: true})
	create(t, s.Cluster, lab.Namespace("edge"), lab.Gateway("edge", "public", lab.HTTPListener()))

	testRedirect(t, s, certfence, "{gateway: {namespace: edge, name: public}}", func(tenant *strandedTenant) cmapi.GenericIssuer { return tenant.issuer })

	t.Run("without the Secrets permission it is a hold", func(t *testing.T) { testRedirectWithoutSecrets(t, s) })
}

func TestTopologyRedirectsToIssuer(t *testing.T) {
	s := startSite(t, lab.CertManagerOptions{})
	certfence := startCertfence(t, s.Cluster, lab.CertfenceOptions{Role: lab.Member, Policy: topologyHeld, ReadSecrets: true})
	local := s.lab.CA.ClusterIssuer("local", lab.GatewaySolver("edge", "public"))
	create(t, s.Cluster, lab.Namespace("edge"), lab.Gateway("edge", "public", lab.HTTPListener()), local)
	eventually(t, s.IssuerReady(local))
	const target = "{issuer: {kind: ClusterIssuer, name: local}}"

	tenants := testRedirect(t, s, certfence, target, func(*strandedTenant) cmapi.GenericIssuer { return local })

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

	t.Run("without the Secrets permission it is a hold", func(t *testing.T) {
		must(t, certfence.SetPolicy(t.Context(), topologyRedirected(target)))
		testRedirectWithoutSecrets(t, s)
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

	t.Run("is issued and then left alone", func(t *testing.T) {
		for name, tenant := range map[string]*strandedTenant{
			"a Gateway's Certificate": gateway, "a ListenerSet's": listenerSet, "one that was held before": held,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				eventually(t, issuedBy(tenant, issuerFor(tenant)))
				expectNoMoreWrites(t, tenant)
				must(t, attemptsToCreate(s.Cluster, "orders", tenant.namespace).succeededOnce(t.Context()))
			})
		}
	})
	return []*strandedTenant{gateway, listenerSet, held}
}

// testRedirectWithoutSecrets takes the permission away for good.
func testRedirectWithoutSecrets(t *testing.T, s *site) {
	role := &rbacv1.ClusterRole{ObjectMeta: lab.Meta("", "certfence")}
	must(t, s.Edit(t.Context(), role, func() {
		role.Rules = slices.DeleteFunc(role.Rules, func(rule rbacv1.PolicyRule) bool { return slices.Contains(rule.Resources, "secrets") })
	}))
	eventually(t, func(ctx context.Context) error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: lab.CertfenceUser, ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "get", Resource: "secrets"},
		}}
		if err := s.Create(ctx, review); err != nil || !review.Status.Allowed {
			return err
		}
		return errors.New("certfence may still read Secrets")
	})

	tenant := newStrandedTenant(t, s).arrive(t)
	orders := attemptsToCreate(s.Cluster, "orders", tenant.namespace)
	eventually(t, orders.allDenied)
	consistently(t, recoveryLimit, orders.allDenied)
	must(t, hasIssuer(tenant, tenant.issuer)(t.Context()))
	expectNoOrderAtCA(t, s.lab, tenant.hostname)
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
