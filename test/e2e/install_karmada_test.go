//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	workv1alpha1 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/yaml"

	"github.com/certfence/certfence/test/lab"
)

func TestInstallOnKarmada(t *testing.T) {
	f := startFleet(t, lab.FleetOptions{})
	kubectl := func(t *testing.T, c *lab.Cluster, args ...string) {
		t.Helper()
		_, err := c.Kubectl(t.Context(), args...)
		must(t, err)
	}
	controlPlane := startCertfence(t, f.ControlPlane, lab.CertfenceOptions{Role: lab.ControlPlane})

	// This comes before the member's install, whose objects of the same names would keep strays out.
	t.Run("a policy that selects the control plane's whole install takes none of it", func(t *testing.T) {
		ours := map[string]string{"app.kubernetes.io/name": "certfence"}
		everything := &policyv1alpha1.ClusterPropagationPolicy{ObjectMeta: lab.Meta("", "everything")}
		for apiVersion, kinds := range map[string][]string{
			"v1":                              {"Namespace", "Secret", "ServiceAccount"},
			"rbac.authorization.k8s.io/v1":    {"ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"},
			"admissionregistration.k8s.io/v1": {"MutatingWebhookConfiguration", "ValidatingWebhookConfiguration", "ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"},
		} {
			for _, kind := range kinds {
				everything.Spec.ResourceSelectors = append(everything.Spec.ResourceSelectors,
					policyv1alpha1.ResourceSelector{APIVersion: apiVersion, Kind: kind, LabelSelector: &metav1.LabelSelector{MatchLabels: ours}})
			}
		}
		// These show that the policy works.
		unprotected := []client.Object{
			&rbacv1.ClusterRole{ObjectMeta: metav1.ObjectMeta{Name: "unprotected", Labels: ours}},
			&admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: metav1.ObjectMeta{Name: "unprotected", Labels: ours}},
		}
		create(t, f.ControlPlane, append(unprotected, everything)...)
		eventually(t, f.Member.Has(unprotected[0]), f.Member.Has(unprotected[1]))

		consistently(t, 2*time.Second, func(ctx context.Context) error {
			var works workv1alpha1.WorkList
			must(t, f.ControlPlane.List(ctx, &works))
			for _, work := range works.Items {
				for _, manifest := range work.Spec.Workload.Manifests {
					var object metav1.PartialObjectMetadata
					must(t, yaml.Unmarshal(manifest.Raw, &object))
					if strings.HasPrefix(object.Name, "certfence") {
						return fmt.Errorf("%s %s is on its way to a member", object.Kind, object.Name)
					}
				}
			}
			return f.Member.Lacks(lab.Namespace(lab.CertfenceNamespace))(ctx)
		})
		must(t, f.ControlPlane.Delete(t.Context(), everything))
	})

	t.Run("the chart refuses to install a member on the control plane", func(t *testing.T) {
		_, err := f.ControlPlane.Helm(t.Context(), "install", "member", "config/chart", "--set", "role=member")
		if err == nil || !strings.Contains(err.Error(), "this is a Karmada API server") {
			t.Errorf("got %v", err)
		}
	})

	t.Run("the fleet's policy, an override and a local pause", func(t *testing.T) {
		member := startCertfence(t, f.Member, lab.CertfenceOptions{Role: lab.Member, Policy: "{version: 1, topology: {scope: all}}"})
		// The example names ClusterIssuer/acme as the control plane's, so enforcing members reject this.
		issuer := lab.SelfSignedIssuer("acme")
		create(t, f.Member, issuer)
		certificate := func() *cmapi.Certificate { return lab.Certificate("default", issuer, "shop.example.com") }
		admits := func(ctx context.Context) error { return f.Member.Create(ctx, certificate(), client.DryRunAll) }
		rejects := func(ctx context.Context) error {
			if err := admits(ctx); err == nil || !strings.Contains(err.Error(), "IssuedByControlPlane") {
				return fmt.Errorf("want a rejection, got %w", err)
			}
			return nil
		}

		kubectl(t, f.ControlPlane, "apply", "-k", "config/examples/karmada")
		eventually(t, f.Member.Has(lab.PolicyConfigMap("00-fleet", "")), member.PolicyInForce, controlPlane.PolicyInForce)
		must(t, admits(t.Context()))

		override := &policyv1alpha1.OverridePolicy{ObjectMeta: lab.Meta(lab.CertfenceNamespace, "enforce-early")}
		enforceEarlyOn := func(name string) {
			must(t, f.ControlPlane.Edit(t.Context(), override, func() { override.Spec.OverrideRules[0].TargetCluster.ClusterNames = []string{name} }))
		}
		enforceEarlyOn(f.Member.Name)
		eventually(t, rejects)
		enforceEarlyOn("another-member")
		eventually(t, admits)

		editFleetPolicy := func(change func(string) string) {
			fleetPolicy := lab.PolicyConfigMap("00-fleet", "")
			must(t, f.ControlPlane.Edit(t.Context(), fleetPolicy, func() { fleetPolicy.Data["policy.yaml"] = change(fleetPolicy.Data["policy.yaml"]) }))
		}
		editFleetPolicy(func(text string) string { return strings.Replace(text, "mode: audit", "mode: enforce", 1) })
		eventually(t, rejects)

		kubectl(t, f.Member, "apply", "-f", "config/examples/99-local.yaml")
		eventually(t, admits)
		editFleetPolicy(func(text string) string { return text + "paused: false\n" })
		eventually(t, func(ctx context.Context) error {
			delivered := &corev1.ConfigMap{ObjectMeta: lab.Meta(lab.CertfenceNamespace, "00-fleet")}
			if err := f.Member.Has(delivered)(ctx); err != nil || !strings.Contains(delivered.Data["policy.yaml"], "paused: false") {
				return fmt.Errorf("the member has %q: %w", delivered.Data, err)
			}
			return nil
		})
		consistently(t, 3*time.Second, admits)

		kubectl(t, f.Member, "delete", "-f", "config/examples/99-local.yaml")
		eventually(t, rejects)
	})
}
