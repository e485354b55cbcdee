package app_test

import (
	"slices"
	"strings"
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/google/go-cmp/cmp"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"

	"github.com/certfence/certfence/test/lab"
)

// addOverride adds an OverridePolicy for one Gateway on the member.
func (w *world) addOverride(name, gateway string, overriders policyv1alpha1.Overriders) *policyv1alpha1.OverridePolicy {
	p := &policyv1alpha1.OverridePolicy{ObjectMeta: lab.Meta(namespace, name), Spec: policyv1alpha1.OverrideSpec{
		ResourceSelectors: []policyv1alpha1.ResourceSelector{{APIVersion: gwapi.GroupVersion.String(), Kind: "Gateway", Name: gateway}},
		OverrideRules: []policyv1alpha1.RuleWithCluster{{
			TargetCluster: &policyv1alpha1.ClusterAffinity{ClusterNames: []string{member}}, Overriders: overriders,
		}},
	}}
	w.controlPlane = append(w.controlPlane, p)
	return p
}

func (w *world) addOtherOverride() *policyv1alpha1.OverridePolicy {
	return w.addOverride("east-issuer", "web", patching("/metadata/annotations/cert-manager.io~1cluster-issuer"))
}

func (w *world) addOwnOverride(gateway string) *policyv1alpha1.OverridePolicy {
	p := w.addOverride("certfence-gateway-"+gateway, gateway, annotating(policyv1alpha1.OverriderOpRemove))
	p.Labels = map[string]string{"app.kubernetes.io/managed-by": "certfence"}
	return p
}

// template returns the control plane's original of the tenant's Gateway.
func (w *world) template() *gwapi.Gateway {
	i := slices.IndexFunc(w.controlPlane, func(object client.Object) bool { return object.GetName() == "web" })
	return w.controlPlane[i].(*gwapi.Gateway)
}

// annotateByOverride leaves the issuer annotation on the member's copy alone.
func (w *world) annotateByOverride() {
	w.template().Annotations = nil
	w.addOverride("edge-issuer", "web", annotating(policyv1alpha1.OverriderOpAdd))
}

func patching(path string) policyv1alpha1.Overriders {
	return policyv1alpha1.Overriders{Plaintext: []policyv1alpha1.PlaintextOverrider{{Path: path, Operator: policyv1alpha1.OverriderOpReplace}}}
}

func annotating(operator policyv1alpha1.OverriderOperator) policyv1alpha1.Overriders {
	return policyv1alpha1.Overriders{AnnotationsOverrider: []policyv1alpha1.LabelAnnotationOverrider{{
		Operator: operator, Value: map[string]string{cmapi.IngressClusterIssuerNameAnnotationKey: "acme"},
	}}}
}

func TestFixMindsStoredOverrides(t *testing.T) {
	const conflict = "leave web OtherOverride"
	for name, tt := range map[string]struct {
		change        func(*world)
		want, message string
	}{
		"another replaces the annotation": {
			func(w *world) { w.addOtherOverride() }, conflict,
			"OverridePolicy shop/east-issuer also overrides the annotation cert-manager.io/cluster-issuer; take that out of it first",
		},
		"another adds it":            {func(w *world) { w.addOverride("o", "web", annotating(policyv1alpha1.OverriderOpAdd)) }, conflict, ""},
		"another replaces them all":  {func(w *world) { w.addOverride("o", "web", patching("/metadata/annotations")) }, conflict, ""},
		"another selects everything": {func(w *world) { w.addOtherOverride().Spec.ResourceSelectors = nil }, conflict, ""},
		"another has the deprecated form": {
			func(w *world) {
				spec := &w.addOtherOverride().Spec
				spec.Overriders, spec.OverrideRules = spec.OverrideRules[0].Overriders, nil //nolint:staticcheck // Karmada still applies it.
			}, conflict, "",
		},
		"another is cluster-wide": {
			func(w *world) {
				p := w.addOtherOverride()
				w.remove(p)
				w.controlPlane = append(w.controlPlane, &policyv1alpha1.ClusterOverridePolicy{ObjectMeta: lab.Meta("", "all"), Spec: p.Spec})
			}, conflict, "ClusterOverridePolicy all also overrides",
		},
		"another removes it too": {func(w *world) { w.addOverride("o", "web", annotating(policyv1alpha1.OverriderOpRemove)) }, fixesAll, ""},
		"another is for another field": {func(w *world) {
			w.addOverride("o", "web", patching("/metadata/annotations/cert-manager.io~1issuer-kind"))
		}, fixesAll, ""},
		"another is for another Gateway": {func(w *world) { w.addOtherOverride().Spec.ResourceSelectors[0].Name = "blog" }, fixesAll, ""},
		"another is for Istio's Gateway": {func(w *world) { w.addOtherOverride().Spec.ResourceSelectors[0].APIVersion = "networking.istio.io/v1" }, fixesAll, ""},
		"another is for another member": {
			func(w *world) { w.addOtherOverride().Spec.OverrideRules[0].TargetCluster.ClusterNames[0] = "west" }, fixesAll, "",
		},

		"ours is on its way": {func(w *world) { w.addOwnOverride("web") }, fixesAll, ""},
		"ours is in force":   {func(w *world) { w.applyFix(); w.addOwnOverride("web") }, "", ""},
		"ours never took effect beside another": {
			func(w *world) { w.addOwnOverride("web"); w.addOtherOverride() }, "remove certfence-gateway-web NoEffect east, " + conflict, "",
		},
		"another came after ours": {
			func(w *world) { w.applyFix(); w.addOwnOverride("web"); w.addOtherOverride() }, "", "Karmada may fail to update Gateway shop/web on east",
		},
		"ours has outlived its Gateway": {func(w *world) { w.applyFix(); w.addOwnOverride("old") }, "remove certfence-gateway-old OwnerGone", ""},
		"ours is owned by an earlier Gateway": {
			func(w *world) {
				w.applyFix()
				w.addOwnOverride("web").OwnerReferences = []metav1.OwnerReference{{Kind: "Gateway", Name: "web", UID: "earlier"}}
			}, "remove certfence-gateway-web OwnerGone", "",
		},
		"ours is owned by this Gateway": {func(w *world) { w.applyFix(); controlledBy(w.template(), w.addOwnOverride("web")) }, "", ""},
		"ours is older than its Gateway": {
			func(w *world) {
				w.applyFix()
				w.addOwnOverride("web").CreationTimestamp, w.template().CreationTimestamp = metav1.Unix(1, 0), metav1.Unix(2, 0)
			}, "remove certfence-gateway-web OwnerGone", "",
		},
		"another is what adds it": {
			func(w *world) { w.annotateByOverride() }, conflict,
			"stop OverridePolicy shop/edge-issuer from adding the annotation cert-manager.io/cluster-issuer",
		},
		"another selects a version that Karmada does not watch": {
			func(w *world) { w.addOtherOverride().Spec.ResourceSelectors[0].APIVersion += "beta1" }, fixesAll, "",
		},
		"one only has our name":  {func(w *world) { w.applyFix(); w.addOwnOverride("old").Labels = nil }, "", ""},
		"one only has our label": {func(w *world) { w.applyFix(); w.addOwnOverride("old").Name = "copy" }, "", ""},
		"ours is for an Ingress, and the dump has none": {
			func(w *world) {
				w.applyFix()
				p := w.addOwnOverride("old")
				p.Name, p.Spec.ResourceSelectors[0].Kind = "certfence-ingress-old", "Ingress"
			}, "", "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			tt.change(w)
			mentions(t, w.plans(t, tt.want), tt.message)
		})
	}
}

// lasting labels the tenant's Gateway with tier=tenant, and runs fix --lasting.
func (w *world) lasting(t *testing.T, args ...string) (stdout, stderr string, status int) {
	t.Helper()
	for _, object := range slices.Concat(w.controlPlane, w.east) {
		if gateway, ok := object.(*gwapi.Gateway); ok && gateway.Name == "web" {
			gateway.Labels = map[string]string{"tier": "tenant"}
		}
	}
	dumps := []string{"fix", "-f", writeDump(t, "hub.json", w.controlPlane), "-f", writeDump(t, member+".json", w.east), "--lasting"}
	return certfence(t, append(dumps, args...)...)
}

func TestALastingFixIsOnePolicy(t *testing.T) {
	const want = `# The control plane issues these Gateways' certificates, so members must not.
# Propagate each of their Secrets; "certfence scan" reports any that is not delivered.
apiVersion: policy.karmada.io/v1alpha1
kind: ClusterOverridePolicy
metadata:
  name: certfence-gateways-0215723c
spec:
  overrideRules:
  - overriders:
      annotationsOverrider:
      - operator: remove
        value:
          cert-manager.io/cluster-issuer: ""
          cert-manager.io/issuer: ""
  resourceSelectors:
  - apiVersion: gateway.networking.k8s.io/v1
    kind: Gateway
    labelSelector:
      matchLabels:
        tier: tenant
`
	for _, selector := range []string{"tier=tenant", " tier == tenant ", "tier in (tenant)"} {
		stdout, stderr, status := newWorld().lasting(t, selector)
		if diff := cmp.Diff(want, stdout); diff != "" || stderr != "" || status != 0 {
			t.Errorf("%q: status %d, %s (-want +got):\n%s", selector, status, stderr, diff)
		}
	}
}

func TestALastingFixCoversOnlyWhatWasExamined(t *testing.T) {
	w := newWorld()
	w.register("west")
	stdout, stderr, _ := w.lasting(t, "tier,zone!=lab", "-n", namespace, "-o", "json")
	var p policyv1alpha1.ClusterOverridePolicy
	must(t, yaml.UnmarshalStrict([]byte(stdout), &p))
	selector := p.Spec.ResourceSelectors[0]
	if got := metav1.FormatLabelSelector(selector.LabelSelector); got != "tier,zone notin (lab)" || selector.Namespace != namespace {
		t.Errorf("it selects %q in %q", got, selector.Namespace)
	}
	if target := p.Spec.OverrideRules[0].TargetCluster; target == nil || !slices.Equal(target.ClusterNames, []string{member}) {
		t.Errorf("it targets %v", target)
	}
	mentions(t, stderr, "covers only the members that were examined: east.")
}

func TestALastingFixIsRefused(t *testing.T) {
	for want, change := range map[string]func(*world){
		"Gateway shop/web  SecretNotPropagated":     func(w *world) { w.remove(w.secretWork, w.delivered) },
		"Gateway shop/web  IssuesLocally":           func(w *world) { w.remove(w.delivered); w.east = append(w.east, w.public) },
		"Gateway shop/web  NotIssuedByControlPlane": func(w *world) { w.addListenerSet() },
		"Gateway shop/web  OtherOverride": func(w *world) {
			w.applyFix()
			w.addOtherOverride().Spec.OverrideRules[0].Overriders.Plaintext[0].Operator = policyv1alpha1.OverriderOpRemove
		},
		"everything  Unreadable": func(w *world) { w.east = append(w.east, lab.PolicyConfigMap("local", "exemptions: 1")) },
	} {
		w := newWorld()
		change(w)
		stdout, stderr, status := w.lasting(t, "tier=tenant")
		if stdout != "" || status != 1 || !strings.Contains(stderr, want) {
			t.Errorf("want %q; got status %d, %q and:\n%s", want, status, stdout, stderr)
		}
	}
}

func TestALastingFixIgnoresGatewaysThatDoNotMatch(t *testing.T) {
	w := newWorld()
	w.remove(w.secretWork, w.delivered)
	stdout, stderr, _ := w.lasting(t, "tier=other")
	mentions(t, stdout, "kind: ClusterOverridePolicy")
	mentions(t, stderr, "No Gateway has these labels yet")
}
