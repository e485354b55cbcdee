package topology

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/issuance"
)

// maxListed keeps a message within an Event's note.
const maxListed = 5

// notFound words GatewayNotFound. couldSolve is the owner that ownerFallback would have let through.
func (j *judgement) notFound(name string, missing []attachment, couldSolve *issuance.Parent) policy.Finding {
	if len(missing) == 0 {
		return policy.GatewayNotFound.Because("%s solves %s through an HTTPRoute, but neither its solver nor the Certificate names a parent; add parentRefs to the solver", j.issuerText, name)
	}
	remedy := "issue it on the control plane, create the Gateway, or set topology.redirect"
	if couldSolve != nil {
		remedy = "issue it on the control plane, or set topology.ownerFallback to solve it through " + couldSolve.String()
	}
	return policy.GatewayNotFound.Because("%s solves %s through %s, which this cluster does not have (%s); %s",
		j.issuerText, name, list(missing, " or ", describeMissing), j.whatExists(missing[0]), remedy)
}

func describeMissing(a attachment) string {
	if a.host != nil {
		return a.parent.String() + " on " + a.host.GatewayRef.String()
	}
	return a.parent.String()
}

func (j *judgement) whatExists(missing attachment) string {
	namespace := missing.parent.Namespace
	if missing.host != nil {
		namespace = missing.host.GatewayRef.Namespace
	}
	first, total := j.cluster.GatewayNames(namespace)
	switch total {
	case 0:
		return namespace + " has no Gateways"
	case 1:
		return namespace + " has Gateway " + first[0]
	default:
		return namespace + " has Gateways " + abridge(first, total, ", ")
	}
}

// attached words the finding for parents of which some exist, best first.
func (j *judgement) attached(name string, attachments []attachment) policy.Finding {
	best := attachments[0]
	switch best.reason {
	case policy.Attachable:
		return best.reason.Because("%s solves %s through %s, whose HTTP listener %q accepts the route", j.issuerText, name, best.parent, best.listeners[0].Name)
	case policy.HTTPSOnly:
		return best.reason.Because("%s solves %s through %s, where only HTTPS listener %q accepts the route; it issues only if an HTTP listener redirects there, so better let that one accept the route", j.issuerText, name, best.parent, best.listeners[0].Name)
	case policy.UnsupportedParent:
		return best.reason.Because("%s solves %s through %s of API group %q, whose listeners certfence cannot read", j.issuerText, name, best.parent, best.parent.Group)
	default:
		return best.reason.Because("%s cannot solve %s: %s; %s", j.issuerText, name, list(attachments, "; ", j.describeRefusal), j.remedy(name, best))
	}
}

func (j *judgement) describeRefusal(a attachment) string {
	listeners := func(describe func(gwapi.Listener) string) string {
		return list(a.listeners, ", ", func(l gwapi.Listener) string { return fmt.Sprintf("%q %s", l.Name, describe(l)) })
	}
	switch {
	case a.missing():
		return describeMissing(a) + " does not exist"
	case a.reason == policy.NoMatchingParent:
		onPort := func(l gwapi.Listener) string { return fmt.Sprintf("on port %d", l.Port) }
		return fmt.Sprintf("%s has no listener%s (it has %s)", a.parent, describeSection(a.parent), listeners(onPort))
	case a.reason == policy.NotAllowedByListeners && len(a.listeners) == 0:
		return fmt.Sprintf("%s is not among the allowedListeners of %s", a.parent, a.host.GatewayRef)
	case a.reason == policy.NotAllowedByListeners:
		return fmt.Sprintf("%s allows no HTTPRoute from namespace %s (%s)", a.parent, j.cert.Namespace, listeners(describeAllowed))
	case a.reason == policy.NoMatchingListenerHostname:
		serves := func(l gwapi.Listener) string { return "serves " + string(ptr.Deref(l.Hostname, "")) }
		return fmt.Sprintf("%s has no listener for that name (%s)", a.parent, listeners(serves))
	default:
		return fmt.Sprintf("%s accepts the route only over HTTPS, and the CA starts with plain HTTP", a.parent)
	}
}

func (j *judgement) remedy(name string, best attachment) string {
	switch {
	case best.reason == policy.NoMatchingParent:
		return "correct sectionName or port in the solver's parentRefs"
	case best.reason == policy.NotAllowedByListeners && len(best.listeners) == 0:
		return fmt.Sprintf("allow namespace %s in that Gateway's allowedListeners", best.parent.Namespace)
	case best.reason == policy.NotAllowedByListeners:
		return fmt.Sprintf("allow HTTPRoutes from %s in the allowedRoutes of an HTTP listener", j.cert.Namespace)
	default:
		return fmt.Sprintf("give it an HTTP listener for %s, or name another parent in the solver", name)
	}
}

func describeSection(parent issuance.Parent) (text string) {
	if parent.Section != "" {
		text = fmt.Sprintf(" %q", parent.Section)
	}
	if parent.Port != 0 {
		text += fmt.Sprintf(" on port %d", parent.Port)
	}
	return text
}

// describeAllowed says which routes a listener takes.
func describeAllowed(listener gwapi.Listener) string {
	from, selector := routeNamespaces(listener)
	switch {
	case !takesHTTPRoutes(listener):
		return "takes no HTTPRoutes"
	case from == gwapi.NamespacesFromSelector:
		return fmt.Sprintf("allows namespaces labelled %s", metav1.FormatLabelSelector(selector))
	default:
		return "allows only its own namespace"
	}
}

func list[T any](items []T, separator string, describe func(T) string) string {
	var described []string
	for _, item := range items[:min(len(items), maxListed)] {
		described = append(described, describe(item))
	}
	return abridge(described, len(items), separator)
}

func abridge(first []string, total int, separator string) string {
	text := strings.Join(first, separator)
	if total > len(first) {
		return fmt.Sprintf("%s and %d more", text, total-len(first))
	}
	return text
}
