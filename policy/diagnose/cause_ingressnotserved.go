package diagnose

import (
	"fmt"
	"slices"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// ingressNotServed finds a solver's Ingress that never got an address.
func ingressNotServed(c *Challenge) finding.Finding {
	ingresses := c.ingresses()
	if !c.routedHere() || len(ingresses) == 0 || slices.ContainsFunc(ingresses, hasAddress) {
		return finding.Finding{}
	}
	// Some controllers give no Ingress an address. There, any other symptom says more.
	if !c.pass.ingressesGetAddresses() && !c.answeredWrongly() && c.Status.Reason != "" {
		return finding.Finding{}
	}
	ingress := ingresses[0]
	class := "has no class"
	name := ingressClassOf(ingress)
	if name != "" {
		class = fmt.Sprintf("has the class %q", name)
	}
	return finding.IngressNotServed.Because(
		"Ingress %s/%s, which carries the challenge for %s, %s and never got an address, "+
			"so probably no controller serves it; "+
			"set the solver's ingressClassName to the class that serves the name, "+
			"or have the solver edit that Ingress in place", ingress.Namespace, ingress.Name, c.name(), class)
}

// hasAddress reports whether a controller has published where it serves an Ingress.
func hasAddress(ingress *networkingv1.Ingress) bool {
	return len(ingress.Status.LoadBalancer.Ingress) > 0
}

// ingresses are those that cert-manager made for the Challenge, or the one that it edits.
func (c *Challenge) ingresses() []*networkingv1.Ingress {
	if ingress := c.editedIngress(); ingress != nil {
		return []*networkingv1.Ingress{ingress}
	}
	return cluster.Owned[*networkingv1.Ingress](c.pass.View(), c.Challenge)
}
