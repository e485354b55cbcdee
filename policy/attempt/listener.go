package attempt

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/certmanager"
)

func listenersOf(host *certmanager.Host) []*gwapi.Listener {
	listeners := make([]*gwapi.Listener, len(host.Listeners))
	for i := range listeners {
		listeners[i] = &host.Listeners[i]
	}
	return listeners
}

// keep returns the wanted listeners, in the same slice if that is all of them.
func keep(listeners []*gwapi.Listener, wanted func(*gwapi.Listener) bool) (kept []*gwapi.Listener) {
	if !slices.ContainsFunc(listeners, func(l *gwapi.Listener) bool { return !wanted(l) }) {
		return listeners
	}
	for _, listener := range listeners {
		if wanted(listener) {
			kept = append(kept, listener)
		}
	}
	return kept
}

func isHTTP(listener *gwapi.Listener) bool { return listener.Protocol == gwapi.HTTPProtocolType }

func hasUnknownProtocol(listener *gwapi.Listener) bool {
	switch listener.Protocol {
	case gwapi.HTTPProtocolType, gwapi.HTTPSProtocolType, gwapi.TLSProtocolType,
		gwapi.TCPProtocolType, gwapi.UDPProtocolType:
		return false
	default:
		return true
	}
}

// TakesHTTPRoutes is true of an implementation's own protocol too, unless the listener rules them out.
func TakesHTTPRoutes(listener *gwapi.Listener) bool {
	if !isHTTP(listener) && listener.Protocol != gwapi.HTTPSProtocolType && !hasUnknownProtocol(listener) {
		return false
	}
	kinds := ptr.Deref(listener.AllowedRoutes, gwapi.AllowedRoutes{}).Kinds
	return len(kinds) == 0 || slices.ContainsFunc(kinds, func(kind gwapi.RouteGroupKind) bool {
		return kind.Kind == "HTTPRoute" && ptr.Deref(kind.Group, gwapi.GroupName) == gwapi.GroupName
	})
}

// covers matches hostnames: "*.example.com" covers any depth but not the apex. The route
// for an IP address attaches anywhere, but its requests reach only a listener with no hostname.
func covers(listener *gwapi.Listener, name string) bool {
	hostname := string(ptr.Deref(listener.Hostname, ""))
	suffix, wildcard := strings.CutPrefix(hostname, "*")
	return hostname == "" || hostname == name || (wildcard && strings.HasSuffix(name, suffix))
}

// RouteNamespaces returns the namespaces whose routes a listener takes.
func RouteNamespaces(listener *gwapi.Listener) (gwapi.FromNamespaces, *metav1.LabelSelector) {
	allowed := ptr.Deref(ptr.Deref(listener.AllowedRoutes, gwapi.AllowedRoutes{}).Namespaces, gwapi.RouteNamespaces{})
	return ptr.Deref(allowed.From, gwapi.NamespacesFromSame), allowed.Selector
}

func allowsNamespace(listener *gwapi.Listener, host *certmanager.Host, namespace string, cluster certmanager.Cluster) bool {
	from, selector := RouteNamespaces(listener)
	return namespaceAllowed(from, selector, host.GetNamespace(), namespace, cluster)
}

// gatewayAdmits reports whether a ListenerSet's Gateway lets it add listeners.
func gatewayAdmits(host *certmanager.Host, cluster certmanager.Cluster) bool {
	if host.Kind == certmanager.GatewayKind {
		return true
	}
	listeners := ptr.Deref(host.Gateway.Spec.AllowedListeners, gwapi.AllowedListeners{})
	allowed := ptr.Deref(listeners.Namespaces, gwapi.ListenerNamespaces{})
	from := ptr.Deref(allowed.From, gwapi.NamespacesFromNone)
	return namespaceAllowed(from, allowed.Selector, host.Gateway.Namespace, host.GetNamespace(), cluster)
}

func namespaceAllowed(
	from gwapi.FromNamespaces, selector *metav1.LabelSelector, own, asking string, cluster certmanager.Cluster,
) bool {
	switch from {
	case gwapi.NamespacesFromNone:
		return false
	case gwapi.NamespacesFromSame:
		return own == asking
	case gwapi.NamespacesFromSelector:
		// With no selector, Istio and agentgateway take every namespace.
		parsed, err := metav1.LabelSelectorAsSelector(cmp.Or(selector, &metav1.LabelSelector{}))
		return err == nil && parsed.Matches(labels.Set(cluster.NamespaceLabels(asking)))
	default:
		// All, or a value from a newer Gateway API, which must not cause a block.
		return true
	}
}

// caveat says why only some implementations serve a name on an HTTP listener that accepts its route, or "".
func caveat(host *certmanager.Host, listener *gwapi.Listener, name string) string {
	if from, selector := RouteNamespaces(listener); from == gwapi.NamespacesFromSelector && selector == nil {
		return fmt.Sprintf("its listener %q has from: Selector and no selector, which most implementations take "+
			"to allow no namespace; give it a selector, or from: All", listener.Name)
	}
	neighbours := host.Listeners
	if host.Kind == certmanager.ListenerSetKind {
		neighbours = slices.Concat(neighbours, host.Gateway.Spec.Listeners)
	}
	for i := range neighbours {
		switch other := &neighbours[i]; {
		case other.Port != listener.Port || other.Protocol == gwapi.UDPProtocolType || hasUnknownProtocol(other):
		case !isHTTP(other):
			return fmt.Sprintf("its listener %q shares port %d with one for %s, and implementations may drop both; "+
				"move one to another port", listener.Name, listener.Port, other.Protocol)
		case covers(other, name) && specificity(other) > specificity(listener) && !host.IsTraefik():
			return fmt.Sprintf("a listener with a more specific hostname than %q takes the requests for that name "+
				"in most implementations; let that listener accept the route", listener.Name)
		}
	}
	return ""
}

// specificity orders the listeners that cover one name: an exact hostname, then the longest wildcard.
func specificity(listener *gwapi.Listener) int {
	hostname := string(ptr.Deref(listener.Hostname, ""))
	if hostname != "" && !strings.HasPrefix(hostname, "*") {
		return math.MaxInt
	}
	return len(hostname)
}

// unready says why a listener's status shows that it serves nothing, or "". A Gateway's own
// Accepted=False shows no such thing: Traefik sets it while any HTTPS listener lacks its Secret.
func unready(host *certmanager.Host, listener *gwapi.Listener) string {
	own, ofListener := statusOf(host, listener.Name)
	const accepted = string(gwapi.GatewayConditionAccepted)
	for _, conditions := range [][]metav1.Condition{own, host.Gateway.Status.Conditions} {
		if meta.IsStatusConditionPresentAndEqual(conditions, accepted, metav1.ConditionUnknown) {
			return "no controller has accepted it yet"
		}
	}
	for _, c := range ofListener {
		refused := c.Type == string(gwapi.ListenerConditionAccepted) && c.Status == metav1.ConditionFalse
		conflicted := c.Type == string(gwapi.ListenerConditionConflicted) && c.Status == metav1.ConditionTrue
		invalid := c.Type == string(gwapi.ListenerConditionProgrammed) &&
			c.Reason == string(gwapi.ListenerReasonInvalid)
		if refused || conflicted || invalid {
			return fmt.Sprintf("its HTTP listener %q reports %s=%s (%s)", listener.Name, c.Type, c.Status, c.Reason)
		}
	}
	return ""
}

func statusOf(host *certmanager.Host, listener gwapi.SectionName) (own, ofListener []metav1.Condition) {
	if set, ok := host.Object.(*gwapi.ListenerSet); ok {
		for _, status := range set.Status.Listeners {
			if status.Name == listener {
				ofListener = status.Conditions
			}
		}
		return set.Status.Conditions, ofListener
	}
	for _, status := range host.Gateway.Status.Listeners {
		if status.Name == listener {
			ofListener = status.Conditions
		}
	}
	return host.Gateway.Status.Conditions, ofListener
}
