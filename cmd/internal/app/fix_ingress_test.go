package app_test

import (
	"slices"
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/test/lab"
)

// useIngress has the tenant ask through an Ingress in place of its Gateway, and returns the member's copy.
func (w *world) useIngress() *networkingv1.Ingress {
	template := &networkingv1.Ingress{ObjectMeta: lab.Meta(namespace, "web")}
	template.Annotations = map[string]string{cmapi.IngressClusterIssuerNameAnnotationKey: w.issuer.Name}
	template.Spec.TLS = []networkingv1.IngressTLS{{Hosts: []string{hostname}, SecretName: secret}}
	copied := propagated(template.DeepCopy())
	for cert, owner := range map[*cmapi.Certificate]client.Object{w.issued: template, w.copied: copied} {
		controlledBy(owner, cert).ManagedFields[0].Manager = "cert-manager-ingress-shim"
	}
	w.remove(w.gateway)
	w.controlPlane = slices.DeleteFunc(w.controlPlane, func(object client.Object) bool { return object.GetName() == "web" })
	w.controlPlane = append(w.controlPlane, template, work("Ingress", "web"))
	w.east = append(w.east, copied)
	return copied
}

func TestFixPlansForAnIngress(t *testing.T) {
	onlyTLSACME := func(ingress *networkingv1.Ingress, value string) {
		delete(ingress.Annotations, cmapi.IngressClusterIssuerNameAnnotationKey)
		ingress.Annotations["kubernetes.io/tls-acme"] = value
	}
	for name, tt := range map[string]struct {
		change func(*world, *networkingv1.Ingress)
		want   string
	}{
		"the incident":                      {func(*world, *networkingv1.Ingress) {}, fixesAll},
		"the webhook has kept the copy out": {func(w *world, _ *networkingv1.Ingress) { w.remove(w.copied) }, "override web"},
		"it has only tls-acme":              {func(_ *world, i *networkingv1.Ingress) { onlyTLSACME(i, "true") }, fixesAll},
		"tls-acme is false":                 {func(_ *world, i *networkingv1.Ingress) { onlyTLSACME(i, "false") }, "delete " + secret},
		"its default issuer is unknown": {
			func(w *world, i *networkingv1.Ingress) { onlyTLSACME(i, "true"); w.remove(w.copied) }, "leave web IssuesLocally",
		},
		"one host is not covered": {
			func(_ *world, i *networkingv1.Ingress) {
				i.Spec.TLS = append(i.Spec.TLS, networkingv1.IngressTLS{Hosts: []string{"new.example.com"}, SecretName: "new"})
			}, "leave web NotIssuedByControlPlane",
		},
		"another override sets tls-acme": {
			func(w *world, _ *networkingv1.Ingress) {
				w.addOverride("o", "web", patching("/metadata/annotations/kubernetes.io~1tls-acme")).Spec.ResourceSelectors = nil
			}, "leave web OtherOverride",
		},
		"its Secret will follow as a dependency": {
			func(w *world, _ *networkingv1.Ingress) {
				w.unissue()
				w.propagation.Spec.PropagateDeps = true
				w.propagation.Spec.ResourceSelectors = []policyv1alpha1.ResourceSelector{{APIVersion: "networking.k8s.io/v1", Kind: "Ingress"}}
			}, fixesAll,
		},
		"it is exempt": {
			func(w *world, _ *networkingv1.Ingress) {
				w.east = append(w.east, lab.PolicyConfigMap("local", "exemptions: [{namespaces: [shop]}]"))
			}, "leave web SparedByPolicy",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld()
			tt.change(w, w.useIngress())
			w.plans(t, tt.want)
		})
	}
}
