package app_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/cmd/internal/app"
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

// plans runs fix, compares its steps with those wanted, and returns the messages of what it leaves alone and its notes.
func (w *world) plans(t *testing.T, want string, args ...string) (messages string) {
	t.Helper()
	type step struct {
		Name, Policy, Reason, Message string
		Members                       []string
	}
	var plan struct {
		Removals, Overrides, Deletions, Orders, LeftAlone []step
		Notes                                             []string
	}
	status := w.decode(t, &plan, append([]string{"fix"}, args...)...)
	var steps []string
	for _, r := range plan.Removals {
		steps = append(steps, strings.Join(append([]string{"remove", r.Policy, r.Reason}, r.Members...), " "))
	}
	for _, o := range plan.Overrides {
		steps = append(steps, "override "+o.Name)
	}
	for _, d := range plan.Deletions {
		steps = append(steps, "delete "+d.Name)
	}
	for _, o := range plan.Orders {
		steps = append(steps, "clear "+o.Name+" "+o.Reason)
	}
	for _, l := range plan.LeftAlone {
		steps = append(steps, "leave "+l.Name+" "+l.Reason)
		messages += l.Message + "\n"
	}
	if got := strings.Join(steps, ", "); got != want || status != 0 {
		t.Errorf("got %q with status %d, want %q\n%s", got, status, want, messages)
	}
	return messages + strings.Join(plan.Notes, "\n")
}

// fixesAll is the plan for the incident.
const fixesAll = "override web, delete " + secret

func TestFixPlans(t *testing.T) {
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
		"the incident":                      {func(*world) {}, fixesAll},
		"all is fixed":                      {(*world).applyFix, ""},
		"the webhook has kept the copy out": {func(w *world) { w.remove(w.copied) }, "override web"},
		"an earlier run was cut short": {
			func(w *world) { delete(w.gateway.Annotations, cmapi.IngressClusterIssuerNameAnnotationKey) }, "delete " + secret,
		},
		"another operator's Certificate is kept": {func(w *world) { w.copied.ManagedFields[0].Manager = "operator" }, "override web"},
		"a Secret that is awaited":               {(*world).unissue, fixesAll},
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
		"an issued Secret has no Work":     {func(w *world) { w.remove(w.secretWork, w.delivered) }, "leave web SecretNotPropagated"},
		"the member serves its own Secret": {func(w *world) { w.delivered.Annotations = nil }, "leave web SecretNotPropagated"},
		"the control plane does not issue": {func(w *world) { w.remove(w.issued) }, "leave web NotIssuedByControlPlane"},
		"it issues for another name":       {func(w *world) { w.issued.Spec.DNSNames = []string{"old.example.com"} }, "leave web NotIssuedByControlPlane"},
		"it never renews": {
			func(w *world) {
				w.issued.Spec.Renewal = &cmapi.CertificateRenewal{Policy: cmapi.CertificateRenewalPolicyDisabled}
			},
			"leave web NotIssuedByControlPlane",
		},
		"it has let it expire":               {func(w *world) { w.issued.Status.NotAfter = new(metav1.Unix(1, 0)) }, "leave web NotIssuedByControlPlane"},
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
			}, fixesAll + ", leave extra IssuesLocally",
		},
		"a copier supplies one Secret": {func(w *world) { w.addWildcard() }, fixesAll + ", delete web-proxy-example-net"},
		"nothing supplies one Secret":  {func(w *world) { clone, _ := w.addWildcard(); clone.Labels = nil }, "leave web NotIssuedByControlPlane"},
		"Karmada passes on what is issued outside the fleet": {
			func(w *world) { w.addOutsideSecret("IncorrectIssuer") }, fixesAll + ", delete web-proxy-example-net",
		},
		"Karmada sends what nothing issues any more": {
			func(w *world) { w.addOutsideSecret("Expired") }, "leave web NotIssuedByControlPlane",
		},
		"the member has issued over a copy": {
			func(w *world) { _, cert := w.addWildcard(); cert.Status.Revision = new(1) }, "leave web NotIssuedByControlPlane",
		},
		"the issuer is solved externally": {
			func(w *world) {
				w.unissue()
				withPolicy("topology: {externallySolvedIssuers: [ClusterIssuer/acme]}")(w)
			}, fixesAll,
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
			w.plans(t, tt.want)
		})
	}
}

func TestFixInOneNamespaceMindsTheOthers(t *testing.T) {
	w := newWorld()
	w.addListenerSet()
	text, _ := w.run(t, "fix", "-n", namespace)
	mentions(t, text, "no Certificate on the control plane issues Secret other/extra-example-com")
}

func TestFixSaysFirstWhatItLeavesAlone(t *testing.T) {
	w := newWorld()
	w.remove(w.issued)
	text, _ := w.run(t, "fix")
	if !strings.HasPrefix(text, "These are left alone:") || strings.Contains(text, "Nothing to fix") {
		t.Errorf("got:\n%s", text)
	}
	mentions(t, text, "Left alone: 1, for the reasons at the top.")
}

// addWildcard gives the Gateway a listener whose Secret is cloned on the member, and returns that and its Certificate there.
func (w *world) addWildcard() (*corev1.Secret, *cmapi.Certificate) {
	const name = "web.proxy.example.net"
	for _, gateway := range []*gwapi.Gateway{w.template(), w.gateway} {
		gateway.Spec.Listeners = append(gateway.Spec.Listeners, lab.HTTPSListener(name))
	}
	clone, cert := lab.SecretFor(namespace, name), controlledBy(w.gateway, lab.Certificate(namespace, w.issuer, name))
	clone.Labels, cert.ManagedFields = map[string]string{"generate.kyverno.io/policy-name": "clone"}, w.copied.ManagedFields
	w.east = append(w.east, clone, cert)
	return clone, cert
}

// addOutsideSecret has Karmada send a Secret that the control plane does not issue, and that the member's Certificate does not accept.
func (w *world) addOutsideSecret(reason string) {
	sent, cert := w.addWildcard()
	propagated(sent).Labels = nil
	cert.Status.Conditions = []cmapi.CertificateCondition{{Type: "Ready", Status: "False", Reason: reason}}
	w.controlPlane = append(w.controlPlane, work("Secret", sent.Name))
}

func TestFixRefusesBadFlags(t *testing.T) {
	for want, args := range map[string][]string{
		"--lasting only prints a policy":         {"--lasting", "a=b", "--apply"},
		"--lasting or --clear-orders, not both":  {"--lasting", "a=b", "--clear-orders"},
		"give the Gateways' labels":              {"--lasting", " "},
		`--lasting "a=b=c"`:                      {"--lasting", "a=b=c"},
		"cannot compare with < or >":             {"--lasting", "a>1"},
		"--lasting needs a member":               {"--lasting", "a=b"},
		"--rate must be more than 0":             {"--rate", "NaN"},
		"--timeout must be more than 0":          {"--timeout", "0"},
		"--apply needs live clusters, not dumps": {"--clear-orders", "--apply"},
	} {
		dump := writeDump(t, "hub.json", newWorld().controlPlane)
		stdout, stderr, status := certfence(t, append([]string{"fix", "-f", dump}, args...)...)
		if status != 2 || stdout != "" || !strings.Contains(stderr, want) {
			t.Errorf("%v: status %d, %q and %q; want %q", args, status, stdout, stderr, want)
		}
	}
}

// BenchmarkFix plans for 3,200 Certificates that cannot issue. The time should not depend on how many share a Gateway.
func BenchmarkFix(b *testing.B) {
	for _, listeners := range []int{1, 64} {
		w := newWorld()
		for i, hostnames := range slices.Collect(slices.Chunk(lab.Hostnames("shop%d.example.com", 3200), listeners)) {
			template := lab.TenantGateway(namespace, fmt.Sprint("web", i), w.issuer, hostnames...)
			w.controlPlane = append(w.controlPlane, template, work("Gateway", template.Name))
			w.east = append(w.east, propagated(template.DeepCopy()))
			for _, name := range hostnames {
				w.controlPlane = append(w.controlPlane, ready(lab.Certificate(namespace, w.issuer, name)), work("Secret", lab.NameFor(name)))
			}
		}
		args := []string{"certfence", "fix", "-f", writeDump(b, "hub.json", w.controlPlane), "-f", writeDump(b, member+".json", w.east)}
		b.Run(fmt.Sprint("listeners=", listeners), func(b *testing.B) {
			for b.Loop() {
				var out strings.Builder
				app.Run(b.Context(), args, nil, &out, &out)
				if want := fmt.Sprintf("Plan: %d overrides", 3200/listeners+1); !strings.Contains(out.String(), want) {
					b.Fatalf("%q is missing from:\n%s", want, &out)
				}
			}
		})
	}
}
