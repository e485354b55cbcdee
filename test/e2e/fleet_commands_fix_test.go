//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/google/go-cmp/cmp"
	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	networkingv1 "k8s.io/api/networking/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/test/lab"
)

const (
	tlsACMEAnnotation = "kubernetes.io/tls-acme"
	memberSlots       = 4
)

// A fixFleet has certfence on its control plane and its push-mode member, and none on its pull-mode member.
type fixFleet struct {
	*fleet
	issuer                   *cmapi.ClusterIssuer
	onControlPlane, onMember *lab.Certfence
	// contexts are the flags that reach every cluster directly.
	contexts []string
}

// TestFix has fix work beside the webhooks, on a push-mode and a pull-mode member.
func TestFix(t *testing.T) {
	f := &fixFleet{fleet: startFleet(t, lab.FleetOptions{
		Member: lab.CertManagerOptions{ChallengeSlots: memberSlots}, SecondMember: clusterv1alpha1.Pull,
	})}
	f.issuer = f.shareIssuer(t)
	kubeconfig, err := f.Kubeconfig()
	must(t, err)
	f.contexts = []string{"--kubeconfig", kubeconfig, "--context", "control-plane,member1,member2"}
	f.onMember = startCertfence(t, f.Member, lab.CertfenceOptions{Role: lab.Member, Policy: "{paused: true, topology: {mode: enforce}}"})
	f.onControlPlane = startCertfence(t, f.ControlPlane, lab.CertfenceOptions{
		Role: lab.ControlPlane, Policy: "{paused: true, preflight: {mode: enforce}}",
	})

	// The incident, through an Ingress. Its Secret is not propagated yet.
	old := f.addIngress(t, "old.example.com", false)
	eventually(t,
		f.Member.ChallengeStuck(old.Namespace, "old.example.com", lab.StuckAt404),
		issuanceOver(f.ControlPlane, lab.CertificateFor(old.Namespace, "old.example.com")))

	if !t.Run("clear-orders frees every slot after a pause", f.testClearOrders) {
		return // the others need the pause to have ended
	}
	t.Run("tenants", func(t *testing.T) {
		for name, test := range map[string]func(*testing.T){
			"an Ingress is fixed on both members":             func(t *testing.T) { f.testIngressIsFixed(t, old) },
			"a new Ingress is stopped":                        f.testIngressIsStopped,
			"a new tenant needs nothing after a lasting fix":  f.testLasting,
			"other overrides are minded, and ours cleaned up": f.testOverrides,
			"members get what check predicts":                 f.testModel,
			"a Work is no proof of delivery":                  f.testDeliveryStopped,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t)
			})
		}
	})
	t.Run("the manual's commands run, and its undo works", func(t *testing.T) {
		f.runManual(t)
		eventually(t, f.SecondMember.HasAnnotation(old, cmapi.IngressClusterIssuerNameAnnotationKey, f.issuer.Name))
	})
}

// runManual runs each command in docs/fix.md, on the member that the cluster proxy reaches.
func (f *fixFleet) runManual(t *testing.T) {
	root, err := lab.Root()
	must(t, err)
	page, err := os.ReadFile(filepath.Join(root, "docs", "fix.md"))
	must(t, err)
	commands := regexp.MustCompile(`(?m)^(certfence fix|kubectl) --context karmada([^#>\n]*)`).FindAllStringSubmatch(string(page), -1)
	if len(commands) == 0 {
		t.Fatal("the page has no commands")
	}
	for _, command := range commands {
		args := strings.Fields(strings.ReplaceAll(command[2], "--member east", ""))
		switch {
		case command[1] == "kubectl":
			_, err := f.ControlPlane.Kubectl(t.Context(), args...)
			must(t, err)
		case slices.Contains(args, "--lasting"):
			f.certfence(t, 0, slices.Concat([]string{"fix"}, args, f.contexts)...)
		default:
			f.certfence(t, 0, slices.Concat([]string{"fix", "--member", f.Member.Name}, args)...)
		}
	}
}

// fix runs on one namespace of all three clusters.
func (f *fixFleet) fix(t *testing.T, status int, namespace string, args ...string) string {
	t.Helper()
	output := f.certfence(t, status, slices.Concat([]string{"fix", "-n", namespace}, f.contexts, args)...)
	t.Logf("fix %v:\n%s", args, output)
	return output
}

// prints checks that a command on all three clusters prints a phrase.
func (f *fixFleet) prints(phrase string, args ...string) lab.Check {
	return f.commandPrints(phrase, slices.Concat(args, f.contexts, []string{"--resolver", f.lab.DNS.Addr()})...)
}

func (f *fixFleet) testClearOrders(t *testing.T) {
	hostnames := lab.Hostnames("paused%d.example.com", memberSlots+1)
	must(t, f.lab.Point(lab.ElsewhereAddress, hostnames...))
	namespace := f.addTenant(t, f.issuer, hostnames...).Namespace
	eventually(t,
		countChallenges(f.Member, "", len(hostnames)+1, memberSlots),
		countChallenges(f.SecondMember, "", len(hostnames)+1, memberSlots),
		countChallenges(f.ControlPlane, namespace, len(hostnames), len(hostnames)),
		f.prints("certfence is paused here", "fix", "--clear-orders", "-n", namespace))
	mentions(t, f.fix(t, 0, namespace, "--clear-orders", "--apply"), "NotEnforcing", "no change to make")

	must(t, f.onMember.SetPolicy(t.Context(), "topology: {mode: enforce, shims: [gateway, ingress]}"))
	must(t, f.onControlPlane.SetPolicy(t.Context(), "preflight: {mode: enforce}"))
	eventually(t, f.prints("Plan: 11 Orders", "fix", "--clear-orders"))
	countOrders := func() (total int) {
		for _, hostname := range append(hostnames, "old.example.com") {
			total += f.lab.CA.Orders(hostname)
		}
		return total
	}
	before, start := countOrders(), time.Now()

	done := f.certfence(t, 0, slices.Concat([]string{"fix", "--clear-orders", "--apply"}, f.contexts)...)
	t.Logf("in %s:\n%s", time.Since(start), done)
	mentions(t, done, "✓ GatewayNotFound", "✓ PointsElsewhere", "certfence is absent here", "Done: 11 Orders")
	must(t, countChallenges(f.Member, "", 0, 0)(t.Context()))
	must(t, countChallenges(f.ControlPlane, namespace, 0, 0)(t.Context()))
	must(t, countChallenges(f.SecondMember, "", len(hostnames)+1, memberSlots)(t.Context()))
	if after := countOrders(); after != before {
		t.Errorf("the CA got %d new orders", after-before)
	}
	if written := writes(t, f.Member, lab.WriteFilter{Resource: "secrets", Since: start}); len(written) > 0 {
		t.Errorf("Secrets were written: %+v", written)
	}
}

func (f *fixFleet) testIngressIsFixed(t *testing.T, ingress *networkingv1.Ingress) {
	const hostname = "old.example.com"
	namespace := ingress.Namespace
	must(t, f.Propagate(t.Context(), lab.SecretFor(namespace, hostname)))
	for _, member := range f.members() {
		eventually(t, f.delivered(member, namespace, hostname), member.Has(lab.CertificateFor(namespace, hostname)))
	}
	// The cluster proxy cannot reach the pull-mode member.
	mentions(t, f.certfence(t, 0, "fix", "-n", namespace), "on member1, by certfence-ingress-web", "Unreadable")

	before := servingSecrets(t, f.SecondMember, client.InNamespace(namespace))
	mentions(t, f.fix(t, 0, namespace, "--apply"), "✓ on member1, member2", "2 deletions")
	for _, member := range f.members() {
		must(t, lacksTriggers(member, ingress)(t.Context()))
		must(t, member.Lacks(lab.CertificateFor(namespace, hostname))(t.Context()))
		must(t, countChallenges(member, namespace, 0, 0)(t.Context()))
	}
	if diff := cmp.Diff(before, servingSecrets(t, f.SecondMember, client.InNamespace(namespace))); diff != "" || len(before) != 1 {
		t.Errorf("of %d serving Secrets (-before +after):\n%s", len(before), diff)
	}
}

func (f *fixFleet) testIngressIsStopped(t *testing.T) {
	const hostname = "new.example.com"
	ingress := f.addIngress(t, hostname, true)
	namespace := ingress.Namespace
	eventually(t,
		denied(f.Member, "certificates", namespace),
		f.Member.HasEvent(ingress, "GatewayNotFound"),
		f.Member.Has(lab.SecretFor(namespace, hostname)))
	if orders := writes(t, f.Member, lab.WriteFilter{Resource: "orders", Namespace: namespace}); len(orders) > 0 {
		t.Errorf("the member tried to place Orders: %v", orders)
	}
	// This goes through the proxy, and trusts a Secret that is sent only as a dependency.
	mentions(t, f.certfence(t, 0, "fix", "-n", namespace, "--member", f.Member.Name, "--apply"), "Done: 1 override, and 0 deletions")
	must(t, lacksTriggers(f.Member, ingress)(t.Context()))
}

func (f *fixFleet) testLasting(t *testing.T) {
	first := f.addGateway(t, "first.example.com", "tenant")
	eventually(t, f.Member.Has(first.DeepCopy()), f.SecondMember.Has(first.DeepCopy()))
	lasting := append([]string{"fix", "--lasting", "tier=tenant"}, f.contexts...)
	eventually(t, f.commandPrints("SecretNotPropagated", lasting...))

	f.deliver(t, first, "first.example.com")
	must(t, f.ControlPlane.ApplyYAML(t.Context(), f.certfence(t, 0, lasting...)))
	eventually(t, lacksTriggers(f.Member, first), lacksTriggers(f.SecondMember, first))
	mentions(t, f.fix(t, 0, first.Namespace, "--apply"), "Done: 0 overrides, and 1 deletion")

	const hostname = "later.example.com"
	later := f.addGateway(t, hostname, "tenant")
	eventually(t, f.prints("SecretNotPropagated", "scan", "-n", later.Namespace))
	f.deliver(t, later, hostname)
	for _, member := range f.members() {
		for _, resource := range []string{"certificates", "orders"} {
			if tried := writes(t, member, lab.WriteFilter{Resource: resource, Namespace: later.Namespace}); len(tried) > 0 {
				t.Errorf("%s tried to write %s: %+v", member.Name, resource, tried)
			}
		}
	}
}

func (f *fixFleet) testOverrides(t *testing.T) {
	const hostname = "overridden.example.com"
	gateway := f.addGateway(t, hostname, "other")
	namespace := gateway.Namespace
	f.deliver(t, gateway, hostname)
	ours := &policyv1alpha1.OverridePolicy{ObjectMeta: lab.Meta(namespace, "certfence-gateway-web")}
	other := &policyv1alpha1.OverridePolicy{ObjectMeta: lab.Meta(namespace, "member1-issuer"), Spec: policyv1alpha1.OverrideSpec{
		ResourceSelectors: []policyv1alpha1.ResourceSelector{{APIVersion: gatewayv1.GroupVersion.String(), Kind: "Gateway", Name: gateway.Name}},
		OverrideRules: []policyv1alpha1.RuleWithCluster{{Overriders: policyv1alpha1.Overriders{Plaintext: []policyv1alpha1.PlaintextOverrider{{
			Path: "/metadata/annotations/cert-manager.io~1cluster-issuer", Operator: policyv1alpha1.OverriderOpReplace,
			Value: apiextensionsv1.JSON{Raw: []byte(`"acme"`)},
		}}}}},
	}}
	create(t, f.ControlPlane, other)
	mentions(t, f.fix(t, 0, namespace, "--apply"), "OtherOverride", other.Name, "no change to make")

	// An override that fails for a reason of its own keeps Karmada from applying ours.
	must(t, f.ControlPlane.Edit(t.Context(), other, func() { other.Spec.OverrideRules[0].Overriders.Plaintext[0].Path = "/spec/absent/field" }))
	mentions(t, f.fix(t, 1, namespace, "--apply", "--timeout", "2s"), "✗ it was not seen to take effect on member1, member2")
	must(t, f.ControlPlane.Lacks(ours)(t.Context()))
	must(t, f.SecondMember.Has(lab.CertificateFor(namespace, hostname))(t.Context()))

	must(t, f.ControlPlane.Delete(t.Context(), other))
	mentions(t, f.fix(t, 0, namespace, "--apply"), "Done: 1 override")
	must(t, f.ControlPlane.Delete(t.Context(), gateway))
	eventually(t, f.Member.Lacks(gateway), f.SecondMember.Lacks(gateway))
	eventually(t, f.ControlPlane.Lacks(ours)) // by the garbage collector, so a new Gateway of that name is not affected
}

func (f *fixFleet) testDeliveryStopped(t *testing.T) {
	const hostname = "stopped.example.com"
	gateway := f.addGateway(t, hostname, "other")
	namespace := gateway.Namespace
	f.deliver(t, gateway, hostname)

	p := &policyv1alpha1.PropagationPolicy{ObjectMeta: lab.Meta(namespace, "secret-"+lab.NameFor(hostname))}
	must(t, f.ControlPlane.Edit(t.Context(), p, func() { p.Spec.Suspension = &policyv1alpha1.Suspension{Dispatching: new(true)} }))
	eventually(t, f.prints("is suspended", "fix", "-n", namespace))
	mentions(t, f.fix(t, 0, namespace, "--apply"), "DeliveryStopped", "no change to make")

	must(t, f.ControlPlane.Edit(t.Context(), p, func() { p.Spec.Suspension = nil }))
	eventually(t, f.prints("Plan: 1 override", "fix", "-n", namespace))
	must(t, f.ControlPlane.Delete(t.Context(), p))
	eventually(t,
		f.prints("no propagation policy selects it", "fix", "-n", namespace),
		f.prints("DeliveryStopped", "scan", "-n", namespace))

	// Karmada does indeed leave the Secret on the member, and no longer updates it.
	secret := lab.SecretFor(namespace, hostname)
	must(t, f.ControlPlane.Edit(t.Context(), secret, func() { secret.Data["renewed"] = []byte("yes") }))
	consistently(t, 3*time.Second, func(ctx context.Context) error {
		copied := lab.SecretFor(namespace, hostname)
		if err := f.Member.Has(copied)(ctx); err != nil || copied.Data["renewed"] == nil {
			return err
		}
		return fmt.Errorf("the change to Secret %s arrived", copied.Name)
	})
}

func (f *fixFleet) members() []*lab.Cluster { return []*lab.Cluster{f.Member, f.SecondMember} }

// addGateway propagates an annotated Gateway with a tier label, but not its Secret.
func (f *fixFleet) addGateway(t *testing.T, hostname, tier string) *gatewayv1.Gateway {
	t.Helper()
	must(t, f.lab.Point(lab.EdgeAddress, hostname))
	gateway := lab.TenantGateway(newNamespace(t, f.ControlPlane), "web", f.issuer, hostname)
	gateway.Labels = map[string]string{"tier": tier}
	gateway.Annotations[cmapi.PrivateKeyAlgorithmAnnotationKey] = string(cmapi.ECDSAKeyAlgorithm) // RSA keys are slow to make
	create(t, f.ControlPlane, gateway)
	must(t, f.Propagate(t.Context(), gateway))
	return gateway
}

// deliver propagates a Gateway's Secret, and waits until both members have both.
func (f *fixFleet) deliver(t *testing.T, gateway *gatewayv1.Gateway, hostname string) {
	t.Helper()
	must(t, f.Propagate(t.Context(), lab.SecretFor(gateway.Namespace, hostname)))
	for _, member := range f.members() {
		eventually(t, member.Has(lab.Gateway(gateway.Namespace, gateway.Name)), f.delivered(member, gateway.Namespace, hostname))
	}
}

// addIngress propagates an Ingress that has both triggers and, if asked, its Secret as a dependency.
func (f *fixFleet) addIngress(t *testing.T, hostname string, withSecret bool) *networkingv1.Ingress {
	t.Helper()
	must(t, f.lab.Point(lab.EdgeAddress, hostname))
	ingress := &networkingv1.Ingress{ObjectMeta: lab.Meta(newNamespace(t, f.ControlPlane), "web"), Spec: networkingv1.IngressSpec{
		Rules: []networkingv1.IngressRule{{Host: hostname}},
		TLS:   []networkingv1.IngressTLS{{Hosts: []string{hostname}, SecretName: lab.NameFor(hostname)}},
	}}
	ingress.Annotations = map[string]string{cmapi.IngressClusterIssuerNameAnnotationKey: f.issuer.Name, tlsACMEAnnotation: "true"}
	create(t, f.ControlPlane, ingress, &policyv1alpha1.PropagationPolicy{
		ObjectMeta: lab.Meta(ingress.Namespace, "ingress"),
		Spec: policyv1alpha1.PropagationSpec{
			ResourceSelectors: []policyv1alpha1.ResourceSelector{{APIVersion: networkingv1.SchemeGroupVersion.String(), Kind: "Ingress"}},
			PropagateDeps:     withSecret,
		},
	})
	return ingress
}

// lacksTriggers checks that a member has a copy of the object, with no annotation that starts a shim.
func lacksTriggers(member *lab.Cluster, template client.Object) lab.Check {
	return func(ctx context.Context) error {
		copied := template.DeepCopyObject().(client.Object)
		copied.SetAnnotations(nil)
		if err := member.Has(copied)(ctx); err != nil {
			return err
		}
		for _, key := range []string{cmapi.IngressClusterIssuerNameAnnotationKey, tlsACMEAnnotation} {
			if _, found := copied.GetAnnotations()[key]; found {
				return fmt.Errorf("%s on %s still has %s", copied.GetName(), member.Name, key)
			}
		}
		return nil
	}
}
