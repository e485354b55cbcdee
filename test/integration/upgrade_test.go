//go:build integration

package integration

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/test/lab"
)

func releasedFile(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("../compat/testdata/" + name)
	must(t, err)
	return data
}

// keepReleasedPermissions takes away what the chart has granted since release 0.1.0.
func (s *site) keepReleasedPermissions(t *testing.T) {
	t.Helper()
	added := func(rule rbacv1.PolicyRule) bool {
		return slices.Contains(rule.APIGroups, "networking.k8s.io") || slices.Contains(rule.ResourceNames, "certfence-status")
	}
	role := &rbacv1.Role{ObjectMeta: lab.Meta(lab.CertfenceNamespace, "certfence")}
	must(t, s.Edit(t.Context(), role, func() { role.Rules = slices.DeleteFunc(role.Rules, added) }))
	clusterRole := &rbacv1.ClusterRole{ObjectMeta: lab.Meta("", "certfence")}
	must(t, s.Edit(t.Context(), clusterRole, func() { clusterRole.Rules = slices.DeleteFunc(clusterRole.Rules, added) }))
	for _, name := range []string{"certfence-status", lastGoodPolicy} {
		must(t, client.IgnoreNotFound(s.Delete(t.Context(), &corev1.ConfigMap{ObjectMeta: lab.Meta(lab.CertfenceNamespace, name)})))
	}
}

// TestUpgradeFromTheFirstRelease starts this binary among what that release stored, and under its permissions.
func TestUpgradeFromTheFirstRelease(t *testing.T) {
	t.Parallel()
	s, err := startSite(t.Context(), lab.ClusterOptions{}, lab.CertfenceOptions{Role: lab.ControlPlane, Policy: enforcing})
	must(t, err)
	must(t, s.certfence.Replicas[0].Stop(t.Context()))
	s.keepReleasedPermissions(t)
	ca := &corev1.Secret{ObjectMeta: lab.Meta(lab.CertfenceNamespace, "certfence-ca")}
	must(t, s.Edit(t.Context(), ca, func() { ca.Data = map[string][]byte{"ca.pem": releasedFile(t, "ca.pem")} }))

	var held struct {
		Annotations map[string]string
		OrderDenial string
	}
	must(t, yaml.Unmarshal(releasedFile(t, "held.yaml"), &held))
	shop := newTenant("released")
	must(t, sharedLab.Point(lab.ElsewhereAddress, shop.hostname))
	s.create(t, lab.Namespace(shop.namespace), shop.issuer, shop.gateway)
	certificate := shop.certificate()
	certificate.Annotations = held.Annotations
	s.create(t, certificate)
	request := lab.RequestOf(certificate)
	s.create(t, request)
	request.Status.Conditions = []cmapi.CertificateRequestCondition{{
		Type: cmapi.CertificateRequestConditionReady, Status: cmmeta.ConditionFalse, Reason: cmapi.CertificateRequestReasonPending,
		Message: "Failed create new order resource: " + held.OrderDenial,
	}}
	must(t, s.Status().Update(t.Context(), request))

	began := time.Now()
	must(t, s.startReplicas(t.Context()))
	written := func(t *testing.T, resource string) []lab.Write {
		filter := lab.WriteFilter{User: lab.CertfenceUser, Resource: resource, Since: began}
		return slices.DeleteFunc(s.writes(t, filter), lab.Write.DryRun)
	}
	untouched := func(t *testing.T, resource string) {
		t.Helper()
		if writes := written(t, resource); len(writes) > 0 {
			t.Errorf("certfence wrote %+v", writes)
		}
	}

	t.Run("its CA goes on signing", func(t *testing.T) {
		registration := &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: lab.Meta("", "certfence")}
		now(t, s.Has(registration), s.certfence.Admitting)
		if bundle := registration.Webhooks[0].ClientConfig.CABundle; !bytes.HasPrefix(releasedFile(t, "ca.pem"), bundle) {
			t.Errorf("the bundle is\n%s", bundle)
		}
		untouched(t, "secrets")
	})

	t.Run("its verdict and its hold stand", func(t *testing.T) {
		eventually(t, s.metricIs("certfence_issuance_held", nil, 1),
			s.metricIs("certfence_certificates", lab.Labels{"reason": "PointsElsewhere"}, 1),
			s.dryRun(lab.OrderOf(certificate, request), deniedFor(finding.PointsElsewhere)))
		untouched(t, "certificaterequests")
	})

	t.Run("one write adds the remedy to its verdict, and one its problem", func(t *testing.T) {
		eventually(t, func(ctx context.Context) error {
			err := s.Has(certificate)(ctx)
			if detail := certificate.Annotations["certfence.io/preflight-detail"]; err == nil && (!strings.Contains(detail, `"remedy"`) ||
				certificate.Annotations["certfence.io/problem"] == "") {
				return fmt.Errorf("the annotations are %v", certificate.Annotations)
			}
			return err
		})
		now(t, s.HasAnnotation(certificate, "certfence.io/preflight-reason", "PointsElsewhere"))
		if got := written(t, "certificates"); len(got) > 2 {
			t.Errorf("certfence wrote %+v", got)
		}
	})

	t.Run("status gives the state, and says why it knows no more", func(t *testing.T) {
		output, err := sharedLab.Run(t.Context(), "certfence", "status", "--kubeconfig", s.Kubeconfig)
		if err != nil || !strings.Contains(output, " running ") || !strings.Contains(output, "may not write ConfigMap") {
			t.Errorf("got %v and\n%s", err, output)
		}
	})

	t.Run("its held request is woken", func(t *testing.T) {
		s.setPolicy(t, auditing)
		eventually(t, func(ctx context.Context) error {
			if err := s.Has(request)(ctx); err != nil || request.Annotations["certfence.io/wake"] != "" {
				return err
			}
			return fmt.Errorf("the request has the annotations %v", request.Annotations)
		})
	})
}
