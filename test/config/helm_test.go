//go:build integration

package config

import (
	"fmt"
	"strings"
	"testing"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"

	"github.com/certfence/certfence/certs"
)

// claimed keeps Karmada from propagating an object: here, Helm's records of the release.
const claimed = "resourcetemplate.karmada.io/claimed-by=certfence"

func helmInstall(t *testing.T, values string) {
	t.Helper()
	t.Cleanup(func() {
		run(t, "helm", "uninstall", "certfence", "-n", namespace, "--ignore-not-found")
		finishUninstall(t)
	})
	// Writing a policy calls a webhook, and the shipped URL's name must not be looked up.
	values += ",controlPlane.url=https://" + freeAddress(t)
	run(t, "helm", "install", "certfence", chart, "-n", namespace, "--set", values, "--labels", claimed)
}

func TestHelmInstallsUpgradesAndUninstalls(t *testing.T) {
	const kinds = "mutatingwebhookconfigurations,validatingwebhookconfigurations,validatingadmissionpolicies," +
		"validatingadmissionpolicybindings,clusterroles,clusterrolebindings,roles,rolebindings,serviceaccounts," +
		"deployments,services,poddisruptionbudgets,configmaps,secrets"
	installed := func() string {
		return run(t, "kubectl", "get", kinds, "-A", "-l", "app.kubernetes.io/name=certfence", "-o", "name")
	}

	for _, values := range []string{"role=member", "role=control-plane,controlPlane.part=karmada"} {
		t.Run(values, func(t *testing.T) {
			helmInstall(t, values)
			// The replica is gone by the upgrade, so it cannot repair what Helm breaks.
			t.Run("inject", func(t *testing.T) { awaitReady(t, startSource(t, certs.Options{})) })
			before := mutating(t).Webhooks[0]

			// Helm writes the policy before it restores the Service, so the API server has no address to dial.
			run(t, "kubectl", "delete", "service", "certfence", "-n", namespace, "--ignore-not-found")
			run(t, "helm", "upgrade", "certfence", chart, "-n", namespace, "--reuse-values", "--set", "timeoutSeconds=4,policy.paused=true")
			after := mutating(t).Webhooks[0]
			if *after.TimeoutSeconds != 4 || !strings.Contains(installed(), "configmap/50-chart") {
				t.Errorf("the upgrade did not apply: the timeout is %d, and there are\n%s", *after.TimeoutSeconds, installed())
			}
			if bundle := string(after.ClientConfig.CABundle); bundle == "" || bundle != string(before.ClientConfig.CABundle) {
				t.Errorf("the upgrade changed the CA bundle to %q", bundle)
			}

			if records := strings.Fields(run(t, "kubectl", "get", "secrets", "-n", namespace, "-l", "owner=helm,"+claimed, "-o", "name")); len(records) != 2 {
				t.Errorf("want both revisions claimed, got %q", records)
			}

			run(t, "helm", "uninstall", "certfence", "-n", namespace)
			if left := installed(); left != "secret/certfence-ca\n" {
				t.Errorf("only the CA's Secret should be left, but there are\n%s", left)
			}
		})
	}
}

func TestHelmReplacesAnInjectedBundleWithYourOwn(t *testing.T) {
	helmInstall(t, "role=member")
	awaitReady(t, startSource(t, certs.Options{}))
	run(t, "helm", "upgrade", "certfence", chart, "-n", namespace, "--reuse-values", "--set", "tls.secretName=own,tls.caBundle=pem")
	if bundle := string(mutating(t).Webhooks[0].ClientConfig.CABundle); bundle != "pem" {
		t.Errorf("the CA bundle is %q", bundle)
	}
}

func TestPermissions(t *testing.T) {
	type request = authorizationv1.ResourceAttributes
	const gateway, acme, admission = "gateway.networking.k8s.io", "acme.cert-manager.io", "admissionregistration.k8s.io"
	var (
		readSecret   = request{Verb: "get", Resource: "secrets", Namespace: "shop", Name: "web"}
		readCA       = request{Verb: "get", Resource: "secrets", Namespace: namespace, Name: "certfence-ca"}
		patchGateway = request{Verb: "patch", Group: gateway, Resource: "gateways", Namespace: "shop"}
		patchIngress = request{Verb: "patch", Group: "networking.k8s.io", Resource: "ingresses", Namespace: "shop"}
		publish      = request{Verb: "patch", Resource: "configmaps", Namespace: namespace, Name: "certfence-status"}
		patchOrder   = request{Verb: "patch", Group: acme, Resource: "orders", Namespace: "shop"}
		deleteOrder  = request{Verb: "delete", Group: acme, Resource: "orders", Namespace: "shop"}
		listPods     = request{Verb: "list", Resource: "pods"}
		inject       = request{Verb: "patch", Group: admission, Resource: "mutatingwebhookconfigurations", Name: "certfence"}
	)
	never := []request{
		{Verb: "list", Resource: "secrets", Namespace: namespace},
		{Verb: "create", Resource: "secrets", Namespace: namespace},
		{Verb: "get", Resource: "configmaps", Namespace: "shop"},
		{Verb: "update", Resource: "configmaps", Namespace: namespace},
		{Verb: "create", Resource: "configmaps", Namespace: namespace},
		{Verb: "patch", Resource: "configmaps", Namespace: namespace, Name: "00-fleet"},
		{Verb: "create", Group: "cert-manager.io", Resource: "certificates", Namespace: "shop"},
		{Verb: "delete", Group: "cert-manager.io", Resource: "certificates", Namespace: "shop"},
		{Verb: "update", Group: "coordination.k8s.io", Resource: "leases", Namespace: namespace, Name: "other"},
		{Verb: "patch", Group: admission, Resource: "mutatingwebhookconfigurations", Name: "other"},
	}

	for values, test := range map[string]struct{ allowed, denied []request }{
		"role=member": {[]request{readCA, inject, patchOrder, deleteOrder, publish, listPods}, []request{readSecret, patchGateway, patchIngress}},
		"rbac.patchIngresses=true,rbac.readWorkloads=false": {[]request{patchIngress}, []request{patchGateway, listPods}},
		"role=control-plane,controlPlane.part=karmada":      {[]request{readCA, inject, deleteOrder}, []request{readSecret, patchGateway, patchOrder, listPods}},
		"rbac.readSecrets=true,rbac.patchGateways=true":     {[]request{readSecret, patchGateway}, nil},
		"tls.secretName=own,tls.caBundle=pem":               {[]request{patchOrder}, []request{readCA, inject}},
	} {
		t.Run(values, func(t *testing.T) {
			helmInstall(t, values)
			expect := func(want bool, requests []request) {
				for _, request := range requests {
					eventually(t, 5*time.Second, func() error {
						review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
							User: "system:serviceaccount:certfence:certfence", ResourceAttributes: &request,
						}}
						must(t, admin.Create(t.Context(), review))
						if review.Status.Allowed != want {
							return fmt.Errorf("allowed is %t for %v", !want, &request)
						}
						return nil
					})
				}
			}
			expect(true, test.allowed)
			expect(false, append(test.denied, never...))
		})
	}
}
