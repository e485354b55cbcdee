package app_test

import (
	"strings"
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/test/lab"
)

// addListenerSet gives the member's Gateway a ListenerSet, for a name that the control plane knows nothing of.
func (w *world) addListenerSet() *gwapi.ListenerSet {
	set := &gwapi.ListenerSet{ObjectMeta: lab.Meta("other", "extra"), Spec: gwapi.ListenerSetSpec{
		ParentRef: gwapi.ParentGatewayReference{Namespace: new(gwapi.Namespace(namespace)), Name: "web"},
		Listeners: []gwapi.ListenerEntry{gwapi.ListenerEntry(lab.HTTPSListener("extra.example.com"))},
	}}
	w.east = append(w.east, set)
	return set
}

func TestFixPlans(t *testing.T) {
	const all = "override web, delete " + secret
	withPolicy := func(text string) func(*world) {
		return func(w *world) { w.east = append(w.east, lab.PolicyConfigMap("local", text)) }
	}
	unissued := func(change func(*policyv1alpha1.PropagationSpec)) func(*world) {
		return func(w *world) { w.unissue(); change(&w.propagation.Spec) }
	}
	for name, tt := range map[string]struct {
		change func(*world)
		want   string
	}{
		"the incident":                      {func(*world) {}, all},
		"all is mended":                     {(*world).mend, ""},
		"the webhook has kept the copy out": {func(w *world) { w.remove(w.copied) }, "override web"},
		"an earlier run was cut short": {
			func(w *world) { delete(w.gateway.Annotations, cmapi.IngressClusterIssuerNameAnnotationKey) }, "delete " + secret,
		},
		"another operator's Certificate is kept": {func(w *world) { w.copied.ManagedFields[0].Manager = "operator" }, "override web"},
		"a Secret that is awaited":               {(*world).unissue, all},
		"a Secret that is awaited elsewhere": {
			unissued(func(s *policyv1alpha1.PropagationSpec) {
				s.Placement.ClusterAffinity = &policyv1alpha1.ClusterAffinity{ClusterNames: []string{"west"}}
			}), "leave web SecretNotPropagated",
		},
		"a Secret that no selector will match": {
			unissued(func(s *policyv1alpha1.PropagationSpec) {
				s.ResourceSelectors[0].LabelSelector = &metav1.LabelSelector{MatchLabels: map[string]string{"send": "yes"}}
			}), "leave web SecretNotPropagated",
		},
		"an issued Secret has no Work":       {func(w *world) { w.remove(w.secretWork, w.delivered) }, "leave web SecretNotPropagated"},
		"the member serves its own Secret":   {func(w *world) { w.delivered.Annotations = nil }, "leave web SecretNotPropagated"},
		"the control plane does not issue":   {func(w *world) { w.remove(w.issued) }, "leave web NotIssuedByControlPlane"},
		"it issues for another name":         {func(w *world) { w.issued.Spec.DNSNames = []string{"old.example.com"} }, "leave web NotIssuedByControlPlane"},
		"the member can issue":               {func(w *world) { w.remove(w.delivered); w.east = append(w.east, w.public) }, "leave web IssuesLocally"},
		"the Gateway is the member's own":    {func(w *world) { delete(w.gateway.Annotations, workv1alpha2.WorkNameAnnotation) }, "leave web NotFromControlPlane"},
		"it is another control plane's":      {func(w *world) { w.gateway.Annotations[workv1alpha2.ResourceTemplateUIDAnnotation] = "x" }, "leave web NotFromControlPlane"},
		"it was annotated on the member":     {func(w *world) { w.gateway.Annotations[workv1alpha2.ManagedAnnotation] = "a,b" }, "leave web NotFromControlPlane"},
		"it is exempt":                       {withPolicy("exemptions: [{namespaces: [shop]}]"), "leave web SparedByPolicy"},
		"the policy is paused":               {withPolicy("paused: true"), "leave web SparedByPolicy"},
		"the policy is invalid":              {withPolicy("exemptions: 1"), "leave  Unreadable"},
		"a ListenerSet needs the annotation": {func(w *world) { w.addListenerSet() }, "leave web NotIssuedByControlPlane"},
		"a ListenerSet has its own": {
			func(w *world) {
				w.addListenerSet().Annotations = map[string]string{cmapi.IngressClusterIssuerNameAnnotationKey: "local"}
				w.east = append(w.east, lab.SelfSignedIssuer("local"))
			}, all + ", leave extra IssuesLocally",
		},
		"one listener of two is not covered": {
			func(w *world) {
				w.gateway.Spec.Listeners = append(w.gateway.Spec.Listeners, lab.HTTPSListener("new.example.com"))
			},
			"leave web NotIssuedByControlPlane",
		},
		"a local Gateway would make it again": {
			func(w *world) { w.east = append(w.east, lab.TenantGateway(namespace, "zlocal", w.issuer, hostname)) },
			"leave web SharedCertificate, leave zlocal NotFromControlPlane",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			tt.change(w)
			var plan struct {
				Overrides, Deletions, LeftAlone []struct{ Name, Reason string }
			}
			status := w.decode(t, &plan, "fix")
			var steps []string
			for _, o := range plan.Overrides {
				steps = append(steps, "override "+o.Name)
			}
			for _, d := range plan.Deletions {
				steps = append(steps, "delete "+d.Name)
			}
			for _, l := range plan.LeftAlone {
				steps = append(steps, "leave "+l.Name+" "+l.Reason)
			}
			if got := strings.Join(steps, ", "); got != tt.want || status != 0 {
				t.Errorf("got %q with status %d, want %q", got, status, tt.want)
			}
		})
	}
}

func TestFixInOneNamespaceMindsTheOthers(t *testing.T) {
	w := newWorld()
	w.addListenerSet()
	text, _ := w.run(t, "fix", "-n", namespace)
	mentions(t, text, "no Certificate on the control plane issues Secret other/extra-example-com", "Nothing to fix.")
}
