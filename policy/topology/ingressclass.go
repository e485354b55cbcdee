package topology

import (
	"cmp"
	"slices"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	networkingv1 "k8s.io/api/networking/v1"
	networkingv1beta1 "k8s.io/api/networking/v1beta1"
	"k8s.io/utils/ptr"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

const albGroupAnnotation = "alb.ingress.kubernetes.io/group.name"

// Ingress controllers, as IngressClasses name them.
const (
	ingressNginx   = "k8s.io/ingress-nginx"
	haproxyIngress = "haproxy-ingress.github.io/controller"
	awsALB         = "ingress.k8s.aws/alb"
	cilium         = "cilium.io/ingress-controller"
	f5Nginx        = "nginx.org/ingress-controller"
	openShift      = "openshift.io/ingress-to-route"
)

// A solverClass is the class of the Ingress that a solver makes.
type solverClass struct {
	// name is empty if it has none. byAnnotation is true of the legacy form, which needs no IngressClass.
	name         string
	byAnnotation bool
	// object is nil if no IngressClass has the name.
	object      *networkingv1.IngressClass
	annotations map[string]string
}

// ingressClass asks whether a controller will serve the solver's own Ingress, where the
// name points. Flags that no object shows can change each answer, so it returns only Warns.
func ingressClass(a *certmanager.Attempt, name certmanager.Identifier) finding.Finding {
	solver := a.IngressSolver(name)
	if solver == nil || solver.Name != "" || len(a.Overrides()) > 1 {
		return finding.Finding{}
	}
	classes := a.Cluster.IngressClasses()
	class, owner := classOf(solver, classes), a.OwnerIngress()
	fault := cmp.Or(unservedClass(class, classes), ownAddress(class, owner, classes), otherClass(class, owner, classes),
		abandonedClass(a, class))
	if fault == "" {
		return finding.Finding{}
	}
	return finding.IngressNotServed.Because("%s solves %s through an Ingress %s", a.DescribeIssuer(), name.Value, fault)
}

func classOf(solver *cmacme.ACMEChallengeSolverHTTP01Ingress, classes []*networkingv1.IngressClass) solverClass {
	template := ptr.Deref(solver.IngressTemplate, cmacme.ACMEChallengeSolverHTTP01IngressTemplate{})
	legacy := cmp.Or(template.Annotations[networkingv1beta1.AnnotationIngressClass], ptr.Deref(solver.Class, ""))
	class := solverClass{
		name:         cmp.Or(legacy, ptr.Deref(solver.IngressClassName, ""), defaultClass(classes)),
		byAnnotation: legacy != "",
		annotations:  template.Annotations,
	}
	class.object = classNamed(class.name, classes)
	return class
}

// defaultClass is the one that the API server gives an Ingress with none: of several, the newest.
func defaultClass(classes []*networkingv1.IngressClass) string {
	var newest *networkingv1.IngressClass
	for _, class := range classes {
		isDefault := class.Annotations[networkingv1.AnnotationIsDefaultIngressClass] == "true"
		if isDefault && (newest == nil || newest.CreationTimestamp.Before(&class.CreationTimestamp)) {
			newest = class
		}
	}
	if newest == nil {
		return ""
	}
	return newest.Name
}

func classNamed(name string, classes []*networkingv1.IngressClass) *networkingv1.IngressClass {
	for _, class := range classes {
		if class.Name == name {
			return class
		}
	}
	return nil
}

// unservedClass says nothing where there are no IngressClasses, since many clusters work without.
func unservedClass(class solverClass, classes []*networkingv1.IngressClass) string {
	if len(classes) == 0 || class.object != nil {
		return ""
	}
	allOf := func(controllers ...string) bool {
		return !slices.ContainsFunc(classes, func(c *networkingv1.IngressClass) bool {
			return !slices.Contains(controllers, c.Spec.Controller)
		})
	}
	known := list(classes, ", ", func(c *networkingv1.IngressClass) string { return c.Name })
	advice := "set the solver's ingressClassName to one of: " + known
	switch {
	case class.name == "" && allOf(ingressNginx, haproxyIngress, awsALB):
		return "with no class, which this cluster's controllers ignore; " + advice
	case class.name == "", class.name == "contour", class.name == "cilium", class.byAnnotation && !allOf(openShift):
		return ""
	default:
		return "of class " + class.name + ", and there is no such IngressClass; " + advice
	}
}

// ownAddress finds the controllers that do not serve two Ingresses for one host at one address.
func ownAddress(class solverClass, owner *networkingv1.Ingress, classes []*networkingv1.IngressClass) string {
	const editInPlace = "set " + cmacme.IngressEditInPlaceAnnotationKey + `: "true" on the site's Ingress`
	const ownBalancer = " gives a load balancer of its own, where the name does not point; "
	spec := ptr.Deref(class.object, networkingv1.IngressClass{}).Spec
	// GCE serves an Ingress with no class too.
	onGCE := isGCE(class.name) || (class.name == "" && isGCE(certmanager.ClassOfIngress(owner)))
	// The AWS controller serves the legacy annotation with no IngressClass of its own.
	onALB := spec.Controller == awsALB || (class.name == "alb" && class.object == nil && len(classes) > 0)
	switch {
	case onGCE:
		return "that GCE" + ownBalancer + editInPlace
	case onALB && !sharesALB(class, owner):
		return "that the AWS controller" + ownBalancer +
			"put it in the site's group with the solver's ingressTemplate, or " + editInPlace
	case spec.Controller == cilium && class.annotations["ingress.cilium.io/loadbalancer-mode"] != "shared":
		return "that Cilium, unless it runs in shared mode," + ownBalancer + editInPlace
	case spec.Controller == f5Nginx && class.annotations["nginx.org/mergeable-ingress-type"] == "":
		return "that F5's NGINX controller refuses once another Ingress has the host; " + editInPlace
	default:
		return ""
	}
}

// sharesALB reports whether the solver's Ingress may be in the site's group.
func sharesALB(class solverClass, owner *networkingv1.Ingress) bool {
	// A class's parameters may name a group, but the legacy annotation does not get them.
	if class.object != nil && class.object.Spec.Parameters != nil && !class.byAnnotation {
		return true
	}
	group := class.annotations[albGroupAnnotation]
	return group != "" && (owner == nil || cmp.Or(owner.Annotations[albGroupAnnotation], group) == group)
}

func isGCE(class string) bool { return class == "gce" || strings.HasPrefix(class, "gce-") }

// otherClass compares the solver's class with that of the site, which it does not inherit.
func otherClass(class solverClass, owner *networkingv1.Ingress, classes []*networkingv1.IngressClass) string {
	siteClass := certmanager.ClassOfIngress(owner)
	site := classNamed(siteClass, classes)
	// GCE needs no IngressClass. Another class without one may be there only to drive the shim.
	served := site != nil || (isGCE(siteClass) && len(classes) > 0)
	if !served || class.name == "" || class.name == siteClass {
		return ""
	}
	// One controller may serve both classes.
	if site != nil && class.object != nil && class.object.Spec.Controller == site.Spec.Controller {
		return ""
	}
	return "of class " + class.name + ", while Ingress " + owner.Name + " is of class " + siteClass +
		"; unless the name points at both, give the solver that class"
}

// abandonedClass finds a Gateway's Certificate that is still solved through an ingress controller, as after a migration.
func abandonedClass(a *certmanager.Attempt, class solverClass) string {
	owner := a.Owner()
	if class.object == nil || owner == nil || owner.Gateway == nil {
		return ""
	}
	// Only the class's name hints at the Gateway's controller. The two NGINX ingress controllers serve no Gateway.
	controller, gatewayClass := class.object.Spec.Controller, string(owner.Gateway.Spec.GatewayClassName)
	namesController := func(word string) bool { return len(word) > 3 && strings.Contains(controller, word) }
	mayServeBoth := controller != ingressNginx && controller != f5Nginx &&
		(gatewayClass == class.name || slices.ContainsFunc(strings.Split(gatewayClass, "-"), namesController))
	if mayServeBoth || !a.Cluster.IngressClassUnused(class.name) {
		return ""
	}
	return "of class " + class.name + ", which no other Ingress uses, while " + owner.GatewayRef.String() +
		" is of class " + gatewayClass + "; unless the name points at both, give the issuer a gatewayHTTPRoute solver"
}
