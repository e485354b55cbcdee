package engine_test

import (
	"fmt"
	"testing"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
)

func ingressSolver(fields string) string {
	return acmeIssuer("acme", letsEncrypt, `{http01: {ingress: {`+fields+`}}}`)
}

func ingressClass(name, controller, annotations string) string {
	return fmt.Sprintf(`IngressClass {metadata: {name: %s, annotations: {%s}}, spec: {controller: %s}}`, name, annotations, controller)
}

func TestAnIngressAsAnOwner(t *testing.T) {
	const (
		declared = `controlPlaneIssuers: [ClusterIssuer/acme]`
		both     = `topology: {shims: [gateway, ingress], ` + declared + `}`
		twoHosts = `tls: [{secretName: web, hosts: [shop.example.com]}, {secretName: api, hosts: [api.example.com]}]`
		excuse   = "\nexemptions: [{hostnames: [api.example.com]}]"
		inPlace  = `acme.cert-manager.io/http01-edit-in-place: "true"`
	)
	one, two := []string{ownerIngress("site", "", "")}, []string{ownerIngress("site", "", twoHosts)}
	const rejected, held = "Fail/IssuedByControlPlane reject", "Fail/IssuedByControlPlane hold"
	checkRows(t, map[string]row{
		"by default":                {world{objects: one, policy: `topology: {` + declared + `}`}, rejected, ""},
		"any other Fail":            {world{objects: one}, "Fail/GatewayNotFound allow", "the ingress shim made it, and topology.shims leaves that one out"},
		"by choice":                 {world{objects: one, policy: both}, rejected, "take the issuer annotation off this member's Ingress"},
		"a Gateway, left out":       {world{policy: `topology: {shims: [ingress]}`}, "Fail/GatewayNotFound allow", ""},
		"a doomed sibling":          {world{objects: two, policy: both}, rejected, ""},
		"an exempt sibling":         {world{objects: two, policy: both + excuse}, held, "that would also stop Certificate api"},
		"one under scope: all":      {world{objects: two, policy: `topology: {scope: all, ` + declared + `}` + excuse}, held, ""},
		"siblings out of sight":     {world{objects: two, policy: both, hidden: []cluster.Kind{cluster.Ingress}}, held, "certfence cannot read its Ingress"},
		"a temporary certificate":   {world{objects: []string{ownerIngress("site", inPlace, "")}, policy: both}, held, "it asks for a temporary certificate"},
		"one that Karmada delivers": {world{objects: []string{ownerIngress("site", inPlace+", "+fromKarmada, "")}, policy: both}, rejected, ""},
		"the wrong kind of issuer": {world{objects: append(one, `Issuer {metadata: {namespace: shop, name: own}}`), edit: func(s *engine.Subject) { s.Certificate.Spec.IssuerRef.Name = "own" }},
			"Unknown/IssuerNotFound allow", `Issuer "shop/own" does: name it with the annotation cert-manager.io/issuer on Ingress site`},
	})
}

func TestIngressSolvers(t *testing.T) {
	const (
		inPlace = `acme.cert-manager.io/http01-edit-in-place: "true"`
		byClass = `acme.cert-manager.io/http01-ingress-class: nginx`
		fine    = "NotApplicable/NoGatewaySolver allow"
	)
	site := func(annotations, solver string) world {
		return world{objects: []string{ownerIngress("site", annotations, ""), ingressSolver(solver)}, policy: `topology: {scope: all}`}
	}
	byHand := func(overrides ...string) world {
		w := site("", "")
		w.edit = func(s *engine.Subject) {
			s.Certificate.OwnerReferences, s.Certificate.ManagedFields = nil, nil
			for _, override := range overrides {
				s.Certificate.Annotations["acme.cert-manager.io/http01-override-ingress-"+override] = "site"
			}
		}
		return w
	}
	unreadable, stale := site("", "name: gone"), site(inPlace, "")
	unreadable.hidden = []cluster.Kind{cluster.Ingress}
	stale.edit = func(s *engine.Subject) { s.Certificate.Annotations = nil }
	checkRows(t, map[string]row{
		"a named Ingress":       {site("", "name: site"), fine, ""},
		"that is missing":       {site("", "name: gone"), "Fail/IngressNotFound hold", "by editing Ingress shop/gone, which does not exist; create it, or give the solver an ingressClassName"},
		"that cannot be read":   {unreadable, fine, ""},
		"that is overridden":    {site(byClass, "name: gone"), fine, ""},
		"edited in place":       {site(inPlace, "name: gone"), fine, ""},
		"that Karmada restores": {site(inPlace+", "+fromKarmada, ""), "Warn/IngressNotServed allow", "Karmada undoes such edits"},
		"two overrides": {site(inPlace+", "+byClass, ""), "Fail/ConflictingOverrides hold",
			"Ingress site gave the Certificate overrides for acme.cert-manager.io/http01-edit-in-place and acme.cert-manager.io/http01-ingress-class"},
		"two, by hand":                   {byHand("name", "class"), "Fail/ConflictingOverrides hold", "remove one"},
		"two that conflict from 1.20":    {byHand("name", "ingressclassname"), fine, ""},
		"an override that came too late": {stale, "Warn/IngressNotServed allow", "reads only when it creates the Certificate"},
		"two, with a Gateway solver": {world{objects: []string{ownerIngress("site", inPlace+", "+byClass, ""), edgeGateway("public", "", openHTTP)}},
			"Pass/Attachable allow", ""},
	})
}

func TestIngressClasses(t *testing.T) {
	const fine, warned = "NotApplicable/NoGatewaySolver allow", "Warn/IngressNotServed allow"
	nginx, traefik := ingressClass("nginx", "k8s.io/ingress-nginx", ""), ingressClass("traefik", "traefik.io/ingress-controller", "")
	alb, cilium := ingressClass("alb", "ingress.k8s.aws/alb", ""), ingressClass("cilium", "cilium.io/ingress-controller", "")
	template := func(annotation string) string {
		return `, ingressTemplate: {metadata: {annotations: {` + annotation + `}}}`
	}
	site := func(class, solver string, classes ...string) world {
		spec := fmt.Sprintf(`ingressClassName: %q, tls: [{secretName: web, hosts: [shop.example.com]}]`, class)
		return world{objects: append(classes, ownerIngress("site", "", spec), ingressSolver(solver))}
	}
	checkRows(t, map[string]row{
		"the site's class":         {site("nginx", "ingressClassName: nginx", nginx), fine, ""},
		"a typo":                   {site("nginx", "ingressClassName: ngnix", nginx), warned, "of class ngnix, and there is no such IngressClass; set the solver's ingressClassName to one of: nginx"},
		"no IngressClasses at all": {site("nginx", "ingressClassName: ngnix"), fine, ""},
		"Contour needs none":       {site("", "ingressClassName: contour", nginx), fine, ""},
		"nor does the annotation":  {site("", "class: azure/application-gateway", nginx), fine, ""},
		"except on OpenShift":      {site("", "class: router", ingressClass("default", "openshift.io/ingress-to-route", "")), warned, ""},
		"no class":                 {site("nginx", "", nginx), warned, "with no class, which this cluster's controllers ignore"},
		"which Traefik serves":     {site("nginx", "", nginx, traefik), fine, ""},
		"or the default gives":     {site("nginx", "", ingressClass("nginx", "k8s.io/ingress-nginx", `ingressclass.kubernetes.io/is-default-class: "true"`)), fine, ""},
		"or the template does":     {site("nginx", "serviceType: ClusterIP"+template("kubernetes.io/ingress.class: nginx"), nginx), fine, ""},
		"another controller's":     {site("nginx", "ingressClassName: traefik", nginx, traefik), warned, "of class traefik, while Ingress site is of class nginx"},
		"one controller's two":     {site("nginx", "ingressClassName: public", nginx, ingressClass("public", "k8s.io/ingress-nginx", "")), fine, ""},
		"GCE":                      {site("", "class: gce"), warned, `GCE gives a load balancer of its own, where the name does not point; set acme.cert-manager.io/http01-edit-in-place: "true"`},
		"GCE, edited in place":     {site("", "name: site"), fine, ""},
		"ALB":                      {site("alb", "ingressClassName: alb", alb), warned, "put it in the site's group"},
		"ALB, in a group":          {site("alb", "ingressClassName: alb"+template("alb.ingress.kubernetes.io/group.name: g"), alb), fine, ""},
		"ALB, by annotation":       {site("", "class: alb", nginx), warned, "put it in the site's group"},
		"ALB, in another group": {world{objects: []string{alb, ownerIngress("site", "alb.ingress.kubernetes.io/group.name: h", ""),
			ingressSolver("ingressClassName: alb" + template("alb.ingress.kubernetes.io/group.name: g"))}}, warned, "put it in the site's group"},
		"a site on GCE":             {site("gce", "ingressClassName: nginx", nginx), warned, "while Ingress site is of class gce"},
		"a site that nobody serves": {site("none", "ingressClassName: nginx", nginx), fine, ""},
		"Cilium":                    {site("cilium", "ingressClassName: cilium", cilium), warned, "unless it runs in shared mode"},
		"Cilium, shared":            {site("cilium", "ingressClassName: cilium"+template("ingress.cilium.io/loadbalancer-mode: shared"), cilium), fine, ""},
		"F5, though it's called so": {site("nginx", "ingressClassName: nginx", ingressClass("nginx", "nginx.org/ingress-controller", "")), warned, "F5's NGINX controller"},
	})
}
