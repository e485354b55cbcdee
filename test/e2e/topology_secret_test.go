//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"fmt"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/test/lab"
)

// longerThanIssuance gives an issuance that slipped through the time to reach the Secret.
const longerThanIssuance = 15 * time.Second

// TestTopologyOrdersNothingForAVisibleCopy has the control plane issue and Karmada deliver, and
// then gives a member that may read Secrets a reason to issue under each action.
// Earlier tenants stay, so they live through the later policies too.
func TestTopologyOrdersNothingForAVisibleCopy(t *testing.T) {
	f := startFleet(t, lab.FleetOptions{})
	issuer := f.shareIssuer(t)
	create(t, f.Member, lab.Namespace("local"), lab.Gateway("local", "public", lab.HTTPListener()), f.lab.CA.ClusterIssuer("local", lab.GatewaySolver("local", "public")))

	steps := []struct {
		name, policy string
		// denies is what the member's cert-manager may not create, and reason is why.
		denies, reason string
		onMember       []client.Object
	}{
		{name: "reject", policy: topologyEnforced, denies: "certificates", reason: "GatewayNotFound"},
		{name: "hold", policy: topologyHeld, denies: "orders", reason: "GatewayNotFound"},
		{name: "redirect to a Gateway", policy: topologyRedirected("{gateway: {namespace: local, name: public}}"), denies: "orders", reason: "GatewayNotFound"},
		{name: "redirect to an issuer", policy: topologyRedirected(toLocalIssuer), denies: "orders", reason: "GatewayNotFound"},
		{
			name: "a solver that would work", policy: topologyEnforced, denies: "orders", reason: "SecretPropagated",
			onMember: []client.Object{lab.Gateway("edge", "public", lab.HTTPListener())},
		},
	}

	hostnames := lab.Hostnames("shop%d.example.com", len(steps))
	must(t, f.lab.Point(lab.EdgeAddress, hostnames...))
	var gateways []client.Object
	for _, hostname := range hostnames {
		gateway := lab.TenantGateway(newNamespace(t, f.ControlPlane), "web", issuer, hostname)
		create(t, f.ControlPlane, gateway)
		must(t, f.Propagate(t.Context(), lab.SecretFor(gateway.Namespace, hostname)))
		gateways = append(gateways, gateway)
	}
	certfence := startCertfence(t, f.Member, lab.CertfenceOptions{Role: lab.Member, ReadSecrets: true, PatchGateways: true})
	var unchanged []lab.Check
	for i, hostname := range hostnames {
		namespace := gateways[i].GetNamespace()
		eventually(t, f.delivered(f.Member, namespace, hostname))
		unchanged = append(unchanged, watchKeyPair(t, f.Member, lab.SecretFor(namespace, hostname)), watchOrdersAtCA(f.lab, hostname))
	}
	allUnchanged := allOf(unchanged...)

	for i, step := range steps {
		t.Run(step.name, func(t *testing.T) {
			gateway, namespace := gateways[i], gateways[i].GetNamespace()
			create(t, f.Member, step.onMember...)
			must(t, certfence.SetPolicy(t.Context(), step.policy))
			must(t, f.Propagate(t.Context(), gateway))
			told := gateway
			if step.denies == "orders" {
				// The delivered certificate suits the member, until it is due for renewal.
				certificate := lab.CertificateFor(namespace, hostnames[i])
				startRenewal(t, f.Member, certificate)
				told = certificate
			}
			eventually(t, attemptsToCreate(f.Member, step.denies, namespace).allDenied, f.Member.HasEvent(told, step.reason))
			// That leaves the waker the time to act on the policy, for every tenant so far.
			consistently(t, recoveryLimit/2, allUnchanged)
		})
	}

	consistently(t, longerThanIssuance, allUnchanged)
}

// watchKeyPair waits for the Secret, and returns a check that its certificate
// and key have never changed since. Polling would miss a write that Karmada undoes.
func watchKeyPair(t *testing.T, c *lab.Cluster, secret *corev1.Secret) lab.Check {
	t.Helper()
	eventually(t, c.Has(secret))
	if len(secret.Data[corev1.TLSCertKey]) == 0 || len(secret.Data[corev1.TLSPrivateKeyKey]) == 0 {
		t.Fatalf("Secret %s holds no key pair", secret.Name)
	}
	versions, err := c.Watch(t.Context(), &corev1.SecretList{}, client.InNamespace(secret.Namespace), client.MatchingFields{"metadata.name": secret.Name})
	must(t, err)
	t.Cleanup(versions.Stop)

	var broken error
	return func(context.Context) error {
		for broken == nil {
			select {
			case event := <-versions.ResultChan():
				version, ok := event.Object.(*corev1.Secret)
				switch {
				case !ok:
					broken = fmt.Errorf("the watch of Secret %s ended: %v", secret.Name, event.Object)
				case event.Type == watch.Deleted:
					broken = fmt.Errorf("Secret %s was deleted", secret.Name)
				case !bytes.Equal(version.Data[corev1.TLSCertKey], secret.Data[corev1.TLSCertKey]),
					!bytes.Equal(version.Data[corev1.TLSPrivateKeyKey], secret.Data[corev1.TLSPrivateKeyKey]):
					broken = fmt.Errorf("version %s of Secret %s has another certificate or key", version.ResourceVersion, secret.Name)
				}
			default:
				return nil
			}
		}
		return broken
	}
}
