package topology

import (
	"fmt"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// maxItemsListed keeps a message within an Event's note.
const maxItemsListed = 5

// notFound makes the GatewayNotFound finding. couldSolve is the owner that ownerFallback would have let through.
func notFound(
	a *certmanager.Attempt, name string, missing []Attachment, couldSolve *certmanager.Parent,
) finding.Finding {
	if len(missing) == 0 {
		return finding.GatewayNotFound.Because(
			"%s solves %s through an HTTPRoute, but neither its solver nor the Certificate names a parent",
			a.DescribeIssuer(), name).Advising("add parentRefs to the solver")
	}
	remedy := "issue it on the control plane, create the Gateway, or set topology.redirect"
	switch {
	case couldSolve != nil:
		remedy = "issue it on the control plane, or set topology.ownerFallback to solve it through " +
			couldSolve.String()
	case a.Role == policy.ControlPlane:
		remedy = "create the Gateway, or correct the solver's parentRefs"
	case a.Policy.Topology.Redirect != policy.RedirectTarget{}:
		remedy = "issue it on the control plane, or create the Gateway"
	}
	return finding.GatewayNotFound.Because("%s solves %s through %s, which this cluster does not have%s",
		a.DescribeIssuer(), name, list(missing, " or ", describeMissing), whatExists(a, missing[0])).Advising(remedy)
}

func describeMissing(at Attachment) string {
	if at.Host != nil {
		return at.Parent.String() + " on " + at.Host.GatewayRef.String()
	}
	return at.Parent.String()
}

// whatExists lists the Gateways beside a missing one, where the tenant may learn of them.
func whatExists(a *certmanager.Attempt, missing Attachment) string {
	gateway := missing.Parent
	if missing.Host != nil {
		gateway = missing.Host.GatewayRef
	}
	first, total := a.Cluster.GatewayNames(gateway.Namespace)
	switch {
	case !a.MayDescribe(gateway):
		return ""
	case total == 0:
		return " (namespace " + gateway.Namespace + " has no Gateways)"
	case total == 1:
		return " (namespace " + gateway.Namespace + " has Gateway " + first[0] + ")"
	default:
		return " (namespace " + gateway.Namespace + " has Gateways " + abridge(first, total, ", ") + ")"
	}
}

// attached makes the finding for parents of which some exist. The attachments are sorted best first.
func attached(a *certmanager.Attempt, name string, attachments []Attachment) finding.Finding {
	best := attachments[0]
	through := fmt.Sprintf("%s solves %s through %s", a.DescribeIssuer(), name, best.Parent)
	switch {
	case best.Reason.Verdict() != finding.Fail && best.Host != nil && !a.MayDescribe(best.Parent):
		return best.Reason.Because("%s. %s", through, strings.TrimSuffix(best.Reason.Meaning(), "."))
	case best.Reason == finding.ListenerMayNotServe:
		return best.Reason.Because("%s, but %s", through, best.Why)
	case best.Reason == finding.Attachable:
		return best.Reason.Because("%s, whose HTTP listener %q accepts the route", through, best.Listeners[0].Name)
	case best.Reason == finding.GatewayNotReady:
		return best.Reason.Because(
			"%s, which would accept the route, but %s; check its status and its class's controller",
			through, best.Why)
	case best.Reason == finding.HTTPSOnly:
		return best.Reason.Because(
			"%s, where only HTTPS listener %q accepts the route; "+
				"it issues only if plain HTTP is redirected there, so better let an HTTP listener accept the route",
			through, best.Listeners[0].Name)
	case best.Reason == finding.UnsupportedParent && best.Host == nil:
		return best.Reason.Because("%s of API group %q, whose listeners certfence cannot read",
			through, best.Parent.Group)
	case best.Reason == finding.UnsupportedParent:
		return best.Reason.Because("%s, whose listener %q has the protocol %q, which certfence does not know",
			through, best.Listeners[0].Name, best.Listeners[0].Protocol)
	default:
		refusals := list(attachments, "; ", func(at Attachment) string { return describeRefusal(a, at) })
		return best.Reason.Because("%s cannot solve %s: %s", a.DescribeIssuer(), name, refusals).
			Advising(refusalAdvice(best, a.Certificate.Namespace, name))
	}
}

func describeRefusal(a *certmanager.Attempt, at Attachment) string {
	listeners := func(lead string, describe func(*gwapi.Listener) string) string {
		if !a.MayDescribe(at.Parent) {
			return ""
		}
		return " (" + lead + list(at.Listeners, ", ", func(l *gwapi.Listener) string {
			return fmt.Sprintf("%q %s", l.Name, describe(l))
		}) + ")"
	}
	switch {
	case at.Reason == finding.GatewayNotFound:
		return describeMissing(at) + " does not exist"
	case at.Reason == finding.NoMatchingParent:
		onPort := func(l *gwapi.Listener) string { return fmt.Sprintf("on port %d", l.Port) }
		return fmt.Sprintf("%s has no listener%s%s", at.Parent, describeSection(at.Parent), listeners("it has ", onPort))
	case at.Reason == finding.NotAllowedByListeners && len(at.Listeners) == 0:
		return fmt.Sprintf("%s is not among the allowedListeners of %s", at.Parent, at.Host.GatewayRef)
	case at.Reason == finding.NotAllowedByListeners:
		return fmt.Sprintf("%s allows no HTTPRoute from namespace %s%s",
			at.Parent, a.Certificate.Namespace, listeners("", describeAllowed))
	case at.Reason == finding.NoMatchingListenerHostname:
		serves := func(l *gwapi.Listener) string { return "serves " + string(ptr.Deref(l.Hostname, "")) }
		return fmt.Sprintf("%s has no listener for that name%s", at.Parent, listeners("", serves))
	default:
		return fmt.Sprintf("%s accepts the route only over HTTPS, and the CA starts with plain HTTP", at.Parent)
	}
}

func refusalAdvice(best Attachment, namespace, name string) string {
	switch {
	case best.Reason == finding.NoMatchingParent:
		return "correct sectionName or port in the solver's parentRefs"
	case best.Reason == finding.NotAllowedByListeners && len(best.Listeners) == 0:
		return fmt.Sprintf("allow namespace %s in that Gateway's allowedListeners", best.Parent.Namespace)
	case best.Reason == finding.NotAllowedByListeners:
		return fmt.Sprintf("allow HTTPRoutes from %s in the allowedRoutes of an HTTP listener", namespace)
	case certmanager.IsIP(name):
		return "give it an HTTP listener with no hostname, as an IP address needs, or name another parent in the solver"
	default:
		return fmt.Sprintf("give it an HTTP listener for %s, or name another parent in the solver", name)
	}
}

func describeSection(parent certmanager.Parent) (text string) {
	if parent.Section != "" {
		text = fmt.Sprintf(" %q", parent.Section)
	}
	if parent.Port != 0 {
		text += fmt.Sprintf(" on port %d", parent.Port)
	}
	return text
}

// describeAllowed says which routes a listener takes.
func describeAllowed(listener *gwapi.Listener) string {
	from, selector := routeNamespaces(listener)
	switch {
	case !takesHTTPRoutes(exact{}, listener):
		return "takes no HTTPRoutes"
	case from == gwapi.NamespacesFromSelector:
		return fmt.Sprintf("allows namespaces labelled %s", metav1.FormatLabelSelector(selector))
	default:
		return "allows only its own namespace"
	}
}

func list[T any](items []T, separator string, describe func(T) string) string {
	var described []string
	for _, item := range items[:min(len(items), maxItemsListed)] {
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
