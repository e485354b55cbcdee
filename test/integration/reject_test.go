//go:build integration

package integration

import (
	"testing"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/test/lab"
)

func TestMemberRejectsTheShimsDoomedCertificate(t *testing.T) {
	s := member(t, enforcing)
	shop := s.doomedTenant(t)
	now(t, s.creating(shop.certificate(), deniedFor(finding.GatewayNotFound)), s.Lacks(shop.certificate()))

	s.create(t, shop.solverGateway())
	within(t, liveReadTTL, s.dryRun(shop.certificate(), admittedSilently))
}

func TestMemberAdmitsEverythingElse(t *testing.T) {
	s := member(t, enforcing)

	t.Run("a healthy issuance, from Certificate to Challenge", func(t *testing.T) {
		s.beginIssuance(t, s.healthyTenant(t), admittedSilently)
	})
	t.Run("a Certificate that a person wrote", func(t *testing.T) {
		shop := s.doomedTenant(t)
		certificate := lab.Certificate(shop.namespace, shop.issuer, shop.hostname)
		now(t, s.creating(certificate, admittedSilently))
		now(t, s.creating(s.orderFor(t, certificate), admittedSilently))
	})
	t.Run("another operator's Certificate with the same owner", func(t *testing.T) {
		certificate := s.doomedTenant(t).certificate()
		certificate.ManagedFields[0].Manager = "another-operator"
		now(t, s.creating(certificate, admittedSilently))
	})
	t.Run("an issuer that has yet to arrive", func(t *testing.T) {
		certificate := s.doomedTenant(t).certificate()
		certificate.Spec.IssuerRef.Name = "later"
		now(t, s.creating(certificate, admittedSilently))
	})
	t.Run("an issuer that needs no solver", func(t *testing.T) {
		shop := s.doomedTenant(t)
		issuer := lab.SelfSignedIssuer(shop.namespace)
		s.create(t, issuer)
		now(t, s.creating(lab.ShimCertificate(shop.gateway, issuer, shop.hostname), admittedSilently))
	})
	t.Run("an Order that leads to no Certificate", func(t *testing.T) {
		certificate := s.doomedTenant(t).certificate()
		order := lab.OrderOf(certificate, lab.RequestOf(certificate))
		order.OwnerReferences[0].UID = "of-a-deleted-request"
		now(t, s.creating(order, admittedSilently))
	})
}

func TestIssuanceThatPredatesEnforcement(t *testing.T) {
	s := member(t, auditing)
	certificate, order, challenge := s.beginIssuance(t, s.doomedTenant(t), admittedWith("would reject"))
	s.setPolicy(t, enforcing)
	ctx := t.Context()

	t.Run("gets no new Order or Challenge", func(t *testing.T) {
		now(t, s.creating(successor(order), deniedFor(finding.GatewayNotFound)))
		now(t, s.creating(successor(challenge), deniedFor(finding.GatewayNotFound)))
	})
	t.Run("can be updated", func(t *testing.T) {
		must(t, s.Edit(ctx, certificate, func() { certificate.Spec.DNSNames = append(certificate.Spec.DNSNames, "more.example.com") }))
		for _, object := range []client.Object{certificate, order, challenge} {
			must(t, s.Edit(ctx, object, func() {
				object.SetLabels(map[string]string{"edited": "true"})
				object.SetFinalizers([]string{cmacme.ACMEDomainQualifiedFinalizer})
			}))
		}
	})
	t.Run("can have its status written", func(t *testing.T) {
		certificate.Status = cmapi.CertificateStatus{LastFailureTime: new(metav1.Now())}
		order.Status.State, challenge.Status.State = cmacme.Pending, cmacme.Pending
		for _, object := range []client.Object{certificate, order, challenge} {
			// A patch with no version, since the leader may annotate the Certificate at any moment.
			object.SetResourceVersion("")
			must(t, s.Status().Patch(ctx, object, client.Merge))
		}
	})
	t.Run("can be deleted, finalizers and all", func(t *testing.T) {
		for _, object := range []client.Object{challenge, order, certificate} {
			must(t, s.Delete(ctx, object))
			must(t, s.Edit(ctx, object, func() { object.SetFinalizers(nil) }))
			now(t, s.Lacks(object))
		}
	})
}

// beginIssuance creates the tenant's Certificate, Order and Challenge, and expects the same answer to each.
func (s *site) beginIssuance(t *testing.T, shop *tenant, want expectation) (*cmapi.Certificate, *cmacme.Order, *cmacme.Challenge) {
	t.Helper()
	certificate := shop.certificate()
	now(t, s.creating(certificate, want))
	order := s.orderFor(t, certificate)
	now(t, s.creating(order, want))
	challenge := lab.ChallengesOf(t.Context(), order, shop.issuer.Spec.ACME.Solvers)[0]
	now(t, s.creating(challenge, want))
	return certificate, order, challenge
}

// successor is the like of an object that exists, yet to be created.
func successor(object client.Object) client.Object {
	next := copyOf(object)
	next.SetName(object.GetName() + "-next")
	next.SetResourceVersion("")
	return next
}
