//go:build integration

package integration

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	networkingv1 "k8s.io/api/networking/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/test/lab"
)

func TestPermissionOnGatewaysWithdrawn(t *testing.T) {
	s := member(t, enforcing)
	shop := s.doomedTenant(t)
	caller, noLeak := s.newCaller(t), s.noLeak(t)
	rejected := s.everyReplica(caller, shop.certificate(), deniedFor(finding.GatewayNotFound))
	now(t, rejected)

	// An open watch outlives its permission, so at first only the confirmation fails.
	restore := s.withdraw(t, gatewayv1.Resource("gateways"))
	eventually(t, s.everyReplica(caller, shop.certificate(), admittedWith("forbidden")))
	s.link.hangUp()
	eventually(t, s.unsynced("Gateway"))
	now(t, s.dryRun(shop.certificate(), admittedUnchecked), s.certfence.Replicas[0].Ready)

	must(t, restore(t.Context()))
	eventually(t, s.synced, rejected, noLeak)
}

func TestPermissionOnThePolicyWithdrawn(t *testing.T) {
	s := member(t, enforcing)
	shop := s.doomedTenant(t)

	// The policy that it can no longer read might pause it.
	restore := s.withdraw(t, corev1.Resource("configmaps"))
	s.link.hangUp()
	eventually(t, s.unsynced("ConfigMap"))
	now(t, s.dryRun(shop.certificate(), admittedUnchecked))

	must(t, restore(t.Context()))
	eventually(t, s.synced, s.dryRun(shop.certificate(), deniedFor(finding.GatewayNotFound)))
}

func TestPermissionOnSecretsWithdrawn(t *testing.T) {
	s := member(t, enforcing)
	shop := s.healthyTenant(t)
	secret := lab.SecretFor(shop.namespace, shop.hostname)
	secret.Annotations = map[string]string{"work.karmada.io/name": "propagated"}
	s.create(t, secret)
	now(t, s.dryRun(shop.certificate(), admittedWith(string(finding.SecretPropagated))))

	// This permission is optional, so its check is skipped without a warning.
	s.withdraw(t, corev1.Resource("secrets"))
	eventually(t, s.dryRun(shop.certificate(), admittedSilently))
}

func TestPermissionOnIngressesWithdrawn(t *testing.T) {
	s := member(t, enforcing)
	shop := s.doomedTenant(t)
	// The permission is asked for only once a minute.
	s.restartAfterwards(t)
	s.withdraw(t, networkingv1.Resource("ingresses"))
	s.withdraw(t, networkingv1.Resource("ingressclasses"))
	s.link.hangUp()
	eventually(t, s.unsynced("Ingress"), s.unsynced("IngressClass"), s.synced)
	eventually(t, s.dryRun(shop.certificate(), deniedFor(finding.GatewayNotFound)))

	// This period also covers a renewal of the policy's watch.
	calls, logged := s.link.countCalls(), s.logFromNow(t)
	consistently(t, policyWatchTTL+2*time.Second, s.synced)
	atMost(t, "requests about Ingresses", calls("/ingress"), 4)
	for line := range strings.Lines(logged()) {
		if strings.Contains(line, "Ingress") || strings.Contains(line, "watch ended") {
			t.Errorf("logged %s", line)
		}
	}
}

func TestPermissionOnEventsWithdrawn(t *testing.T) {
	s := member(t, enforcing)
	shop := s.doomedTenant(t)
	const dropped = "certfence_events_dropped_total"
	before := s.metric(t, dropped, nil)
	s.withdraw(t, eventsv1.Resource("events"))

	calls := s.link.countCalls()
	now(t, s.creating(shop.certificate(), deniedFor(finding.GatewayNotFound)))
	eventually(t, s.metricAtLeast(dropped, before+1))
	consistently(t, eventsSettle, s.eventsAre(shop.namespace, 0, 0))
	atMost(t, "attempts at the Event", calls(shop.namespace+"/events"), 1)
}

// withdraw takes a resource out of the shipped roles, until restore is called or the test ends.
func (s *site) withdraw(t *testing.T, resource schema.GroupResource) (restore func(context.Context) error) {
	t.Helper()
	clusterRole := &rbacv1.ClusterRole{ObjectMeta: lab.Meta("", "certfence")}
	role := &rbacv1.Role{ObjectMeta: lab.Meta(lab.CertfenceNamespace, "certfence")}
	now(t, s.Has(clusterRole), s.Has(role))
	shippedForCluster, shippedForNamespace := clusterRole.Rules, role.Rules

	grant := func(ctx context.Context, allowed bool) error {
		rules := func(shipped []rbacv1.PolicyRule) []rbacv1.PolicyRule {
			return slices.DeleteFunc(slices.Clone(shipped), func(rule rbacv1.PolicyRule) bool {
				return !allowed && slices.Contains(rule.Resources, resource.Resource) && len(rule.ResourceNames) == 0
			})
		}
		return errors.Join(
			s.Edit(ctx, clusterRole, func() { clusterRole.Rules = rules(shippedForCluster) }),
			s.Edit(ctx, role, func() { role.Rules = rules(shippedForNamespace) }),
			lab.Eventually(ctx, patience, s.mayGet(resource, allowed)),
		)
	}
	restore = func(ctx context.Context) error { return grant(ctx, true) }
	afterwards(t, restore)
	must(t, grant(t.Context(), false))
	return restore
}

// mayGet asks the authorizer, which takes a moment to see a changed role.
func (s *site) mayGet(resource schema.GroupResource, want bool) lab.Check {
	return func(ctx context.Context) error {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User:               lab.CertfenceUser,
			ResourceAttributes: &authorizationv1.ResourceAttributes{Verb: "get", Group: resource.Group, Resource: resource.Resource, Namespace: lab.CertfenceNamespace},
		}}
		err := s.Create(ctx, review)
		if err == nil && review.Status.Allowed != want {
			return fmt.Errorf("certfence may get %s: %t, want %t", resource, review.Status.Allowed, want)
		}
		return err
	}
}
