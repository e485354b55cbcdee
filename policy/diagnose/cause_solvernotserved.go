package diagnose

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	networkingv1 "k8s.io/api/networking/v1"
	networkingv1beta1 "k8s.io/api/networking/v1beta1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// edgePrograms are the controllers of common edges, by a word in the names of their classes and controllers.
var edgePrograms = map[string]certmanager.Program{
	"cilium":        {Image: "cilium/operator-generic", Name: "cilium-operator"},
	"contour":       {Image: "projectcontour/contour", Name: "contour", Component: "contour"},
	"envoy":         {Image: "envoyproxy/gateway", Name: "envoy-gateway"},
	"ingress-nginx": {Image: "ingress-nginx/controller", Name: "ingress-nginx", Component: "controller"},
	"istio":         {Image: "istio/pilot", Name: "istiod"},
	"traefik":       {Image: "traefik", Name: "traefik"},
}

// solverNotServed finds an edge that serves nothing new, and so not the solver either.
func solverNotServed(c *Challenge) finding.Finding {
	return c.notServed(cmp.Or(c.edgeDown(), c.siteHasNoAddress()))
}

func (c *Challenge) notServed(cause string) finding.Finding {
	if cause == "" || !c.failsAtEdge() {
		return finding.Finding{}
	}
	return finding.SolverNotServed.Because("nothing serves the challenge for %s: %s", c.name(), cause)
}

// failsAtEdge reports whether an HTTP-01 self-check fails, which this cluster's edge should answer.
func (c *Challenge) failsAtEdge() bool { return !c.byDNS() && c.routedHere() && c.selfCheckFails() }

func (c *Challenge) edgeDown() string {
	for _, word := range slices.Sorted(maps.Keys(edgePrograms)) {
		if w := c.pass.workload(edgePrograms[word]); w.Down() && c.servedBy(word) {
			return describeDown(w) + "; read its log"
		}
	}
	return ""
}

// gatewayNotProgrammed speaks only if none of the solver's Gateways is programmed, since one is enough.
// It ranks late, because some implementations say that of a Gateway that only lacks an address.
func gatewayNotProgrammed(c *Challenge) finding.Finding {
	cause := ""
	for _, gateway := range c.gateways() {
		condition := meta.FindStatusCondition(gateway.Status.Conditions, string(gwapi.GatewayConditionProgrammed))
		if condition == nil || condition.Status == metav1.ConditionTrue {
			return finding.Finding{}
		}
		cure := "fix what its status reports"
		if strings.Contains(strings.ToLower(condition.Message), "secret") {
			cure = temporaryCertificateCure("the Certificate")
		}
		cause = "Gateway " + gateway.Namespace + "/" + gateway.Name + " is not programmed (" +
			Quote(because(condition.Reason, condition.Message)) + "); " + cure
	}
	return c.notServed(cause)
}

// siteHasNoAddress finds the circle in which an address needs a certificate, and the certificate an address.
func (c *Challenge) siteHasNoAddress() string {
	site := c.editedIngress()
	if site == nil || hasAddress(site) || !c.servedBy("gce") {
		return ""
	}
	for _, tls := range site.Spec.TLS {
		if secret, _ := c.pass.View().Secret(site.Namespace, tls.SecretName); secret == nil && tls.SecretName != "" {
			return "Ingress " + site.Namespace + "/" + site.Name + " has no address, and GCE gives it none while Secret " +
				tls.SecretName + " is missing; " + temporaryCertificateCure("its Certificate")
		}
	}
	return ""
}

func temporaryCertificateCure(object string) string {
	return "annotate " + object + " with " + cmapi.IssueTemporaryCertificateAnnotation +
		`: "true", so that a temporary certificate breaks the circle`
}

// servedBy reports whether the name of a class or a controller that serves the solver contains the word.
func (c *Challenge) servedBy(word string) bool {
	var names []string
	for _, ingress := range c.ingresses() {
		class := ingressClassOf(ingress)
		if object := cluster.Get[*networkingv1.IngressClass](c.pass.View(), "", class); object != nil {
			class = object.Spec.Controller
		}
		names = append(names, class)
	}
	for _, gateway := range c.gateways() {
		names = append(names, string(gateway.Spec.GatewayClassName))
	}
	for _, route := range cluster.Owned[*gwapi.HTTPRoute](c.pass.View(), c.Challenge) {
		for _, parent := range route.Status.Parents {
			names = append(names, string(parent.ControllerName))
		}
	}
	return strings.Contains(strings.Join(names, " "), word)
}

func ingressClassOf(ingress *networkingv1.Ingress) string {
	return cmp.Or(ptr.Deref(ingress.Spec.IngressClassName, ""), ingress.Annotations[networkingv1beta1.AnnotationIngressClass])
}

// editedIngress returns the site's own Ingress, if the solver adds its path there.
func (c *Challenge) editedIngress() *networkingv1.Ingress {
	if solver := c.Spec.Solver.HTTP01; solver != nil && solver.Ingress != nil {
		return cluster.Get[*networkingv1.Ingress](c.pass.View(), c.Namespace, solver.Ingress.Name)
	}
	return nil
}

// gateways are those that the solver's route asks to attach to.
func (c *Challenge) gateways() (gateways []*gwapi.Gateway) {
	if route := certmanager.RouteSolver(&c.Spec.Solver); route != nil {
		for _, ref := range route.ParentRefs {
			parent := certmanager.ParentOf(ref, c.Namespace)
			host := parent.Find(c.pass.View())
			if host != nil && host.Gateway != nil {
				gateways = append(gateways, host.Gateway)
			}
		}
	}
	return gateways
}
