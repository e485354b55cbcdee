//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/test/lab"
)

const (
	platformDomain    = "proxy.example.net"
	platformNamespace = "platform"
	wildcardSecret    = "wildcard-proxy-example-net"
	projectLabel      = "platform.example/project"
)

// platformPolicies send what is labelled, and put the issuer annotation on the members' Gateways.
const platformPolicies = `
apiVersion: policy.karmada.io/v1alpha1
kind: ClusterOverridePolicy
metadata: {name: edge-issuer}
spec:
  resourceSelectors: [{apiVersion: gateway.networking.k8s.io/v1, kind: Gateway}]
  overrideRules:
  - overriders:
      annotationsOverrider:
      - {operator: add, value: {cert-manager.io/cluster-issuer: acme, cert-manager.io/private-key-algorithm: ECDSA}}
---
apiVersion: policy.karmada.io/v1alpha1
kind: ClusterPropagationPolicy
metadata: {name: edge}
spec:
  conflictResolution: Overwrite
  placement: {clusterAffinities: [{affinityName: edge}]}
  resourceSelectors:
  - {apiVersion: cert-manager.io/v1, kind: ClusterIssuer, name: acme}
  - {apiVersion: v1, kind: Secret, labelSelector: {matchExpressions: [{key: platform.example/project, operator: Exists}]}}
  - {apiVersion: gateway.networking.k8s.io/v1, kind: Gateway, labelSelector: {matchExpressions: [{key: platform.example/project, operator: Exists}]}}
`

// TestOperatorFleet has the incident on a platform whose operator writes the Certificates and answers their
// Challenges, and whose Gateways share a cloned wildcard. Stand-ins play the operator and the cloner.
func TestOperatorFleet(t *testing.T) {
	f := startFleet(t, lab.FleetOptions{})
	issuer := f.lab.CA.ClusterIssuer("acme", lab.GatewaySolver(platformNamespace, "verifier"))
	must(t, f.ControlPlane.ApplyYAML(t.Context(), platformPolicies))
	elsewhere := lab.SelfSignedIssuer("another-cluster")
	wildcard := lab.Certificate(platformNamespace, elsewhere, "*."+platformDomain)
	wildcard.Spec.SecretTemplate = &cmapi.CertificateSecretTemplate{Labels: map[string]string{projectLabel: "platform"}}
	create(t, f.ControlPlane, lab.Namespace(platformNamespace), lab.Gateway(platformNamespace, "operator", lab.HTTPListener()), issuer, elsewhere, wildcard)
	original := lab.SecretFor(platformNamespace, "*."+platformDomain)
	eventually(t, f.Member.Has(original), f.Member.IssuerReady(issuer), f.ControlPlane.IssuerReady(issuer))

	tenants := []string{"shop", "blog"}
	var restored atomic.Int32
	for _, tenant := range tenants {
		create(t, f.ControlPlane, lab.Namespace(tenant))
		eventually(t, f.Member.Has(lab.Namespace(tenant)))
		clone := standInCloner(f.Member, original, tenant, &restored)
		must(t, clone(t.Context()))
		keepRunning(t, clone)
		must(t, f.lab.Point(lab.EdgeAddress, tenant+"."+platformDomain, tenant+".example.com"))
		create(t, f.ControlPlane, platformGateway(tenant))
	}
	// As in the incident, the Gateways reach the member before their Secrets do.
	eventually(t, countChallenges(f.Member, "", 4, 4))
	keepRunning(t, standInOperator(f.ControlPlane, issuer))
	for _, tenant := range tenants {
		eventually(t, f.delivered(f.Member, tenant, tenant+".example.com"))
	}

	const served = "topology: {mode: enforce, externallySolvedIssuers: [ClusterIssuer/acme]}"
	policy := writePolicy(t, served+"\npreflight: {edge: {addresses: ["+lab.EdgeAddress+"]}}")
	scan := []string{"scan", "--all", "--resolver", f.lab.DNS.Addr(), "--policy", policy}
	report := f.certfence(t, 1, scan...)
	t.Log(report)
	mentions(t, report, "on member1", "stop ClusterOverridePolicy edge-issuer from adding the annotation")
	for _, harmful := range []string{`run "certfence fix"`, "create the Gateway", "topology.redirect"} {
		if strings.Contains(unwrapped(report), harmful) {
			t.Errorf("scan advises: %s", harmful)
		}
	}
	mentions(t, f.certfence(t, 0, "fix", "--apply"), "OtherOverride", "no change to make")

	startCertfence(t, f.Member, lab.CertfenceOptions{Role: lab.Member, Policy: "topology: {mode: enforce}"})
	must(t, f.ControlPlane.Delete(t.Context(), &policyv1alpha1.ClusterOverridePolicy{ObjectMeta: lab.Meta("", "edge-issuer")}))
	for _, tenant := range tenants {
		eventually(t, lacksTriggers(f.Member, platformGateway(tenant)))
	}
	mentions(t, f.certfence(t, 1, scan...), `run "certfence fix"`)
	mentions(t, f.certfence(t, 0, "fix", "--apply"), "Done: 0 overrides, and 4 deletions with 4 Challenges")

	must(t, countChallenges(f.Member, "", 0, 0)(t.Context()))
	if causes := f.scan(t, 0, "--policy", policy).causes(); len(causes) > 0 {
		t.Errorf("the healthy fleet has the causes %q", causes)
	}
	for _, tenant := range tenants {
		clone := lab.SecretFor(tenant, "*."+platformDomain)
		must(t, f.Member.Has(clone)(t.Context()))
		if !bytes.Equal(clone.Data[corev1.TLSCertKey], original.Data[corev1.TLSCertKey]) || restored.Load() > 0 {
			t.Errorf("the wildcard in %s has changed, and the cloner restored %d", tenant, restored.Load())
		}
	}
}

// platformGateway serves its own name under the platform's domain, and its tenant's name.
func platformGateway(tenant string) *gatewayv1.Gateway {
	own := lab.HTTPSListener(tenant + "." + platformDomain)
	own.TLS.CertificateRefs[0].Name = wildcardSecret
	gateway := lab.Gateway(tenant, "web", own, lab.HTTPSListener(tenant+".example.com"))
	gateway.Labels = map[string]string{projectLabel: tenant}
	return gateway
}

// standInOperator makes a Certificate for each custom listener, and answers each Challenge with a route of its own.
// That goes through a Gateway that stays on the control plane, since the lab's edge would serve a member's routes too.
func standInOperator(c *lab.Cluster, issuer cmapi.GenericIssuer) func(context.Context) error {
	return func(ctx context.Context) error {
		var gateways gatewayv1.GatewayList
		var challenges cmacme.ChallengeList
		if err := errors.Join(c.List(ctx, &gateways), c.List(ctx, &challenges)); err != nil {
			return err
		}
		var failed error
		ensure := func(owner, object client.Object) {
			failed = errors.Join(failed, controllerutil.SetControllerReference(owner, object, lab.Scheme), c.Ensure(ctx, object))
		}
		for i, gateway := range gateways.Items {
			for _, listener := range gateway.Spec.Listeners {
				if listener.TLS != nil && listener.TLS.CertificateRefs[0].Name != wildcardSecret {
					cert := lab.Certificate(gateway.Namespace, issuer, string(*listener.Hostname))
					cert.Spec.SecretTemplate = &cmapi.CertificateSecretTemplate{Labels: map[string]string{projectLabel: gateway.Namespace}}
					ensure(&gateways.Items[i], cert)
				}
			}
		}
		for i, challenge := range challenges.Items {
			route := &gatewayv1.HTTPRoute{ObjectMeta: lab.Meta(challenge.Namespace, challenge.Name)}
			route.Spec.ParentRefs = []gatewayv1.ParentReference{{Namespace: new(gatewayv1.Namespace(platformNamespace)), Name: "operator"}}
			route.Spec.Hostnames = []gatewayv1.Hostname{gatewayv1.Hostname(challenge.Spec.DNSName)}
			ensure(&challenges.Items[i], route)
		}
		return failed
	}
}

// standInCloner keeps a copy of a Secret in a namespace, marked as Kyverno marks it, and counts how often it restores it.
func standInCloner(c *lab.Cluster, original *corev1.Secret, namespace string, restored *atomic.Int32) func(context.Context) error {
	return func(ctx context.Context) error {
		clone := &corev1.Secret{ObjectMeta: lab.Meta(namespace, original.Name), Type: original.Type}
		result, err := controllerutil.CreateOrUpdate(ctx, c, clone, func() error {
			metav1.SetMetaDataLabel(&clone.ObjectMeta, "generate.kyverno.io/policy-name", "clone-wildcard")
			clone.Data = original.Data
			return nil
		})
		if result == controllerutil.OperationResultUpdated {
			restored.Add(1)
		}
		return err
	}
}

// keepRunning repeats a stand-in controller's work until the test ends.
func keepRunning(t *testing.T, reconcile func(context.Context) error) {
	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	running.Go(func() {
		wait.UntilWithContext(t.Context(), func(ctx context.Context) {
			if err := reconcile(ctx); err != nil && ctx.Err() == nil {
				t.Logf("a stand-in will try again: %v", err)
			}
		}, 250*time.Millisecond)
	})
}

func writePolicy(t *testing.T, text string) (path string) {
	t.Helper()
	path = filepath.Join(t.TempDir(), "policy.yaml")
	must(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}
