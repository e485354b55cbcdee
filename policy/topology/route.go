package topology

import (
	"cmp"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// A Route is a solver's HTTPRoute for one name, with one of its parents.
type Route struct {
	Matcher
	Namespace, Hostname string
	Parent              certmanager.Parent
}

// A Matcher makes the comparisons that attachment rests on. The command check has one that allows for placeholders.
type Matcher interface {
	Equal(a, b string) bool
	HasSuffix(name, suffix string) bool
	Selects(selector *metav1.LabelSelector, namespace string) bool
}

type exact struct{ cluster certmanager.Cluster }

func (exact) Equal(a, b string) bool             { return a == b }
func (exact) HasSuffix(name, suffix string) bool { return strings.HasSuffix(name, suffix) }

func (m exact) Selects(selector *metav1.LabelSelector, namespace string) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return err == nil && parsed.Matches(labels.Set(m.cluster.NamespaceLabels(namespace)))
}

// Try returns Attachable if one of the parent's listeners accepts the route, and otherwise why it does not.
func (r Route) Try(listener *gwapi.Listener) finding.Reason {
	from, selector := routeNamespaces(listener)
	switch parent := r.Parent; {
	case parent.Section != "" && !r.Equal(parent.Section, string(listener.Name)),
		parent.Port != 0 && parent.Port != listener.Port:
		return finding.NoMatchingParent
	case !takesHTTPRoutes(r.Matcher, listener) || !r.allows(from, selector, parent.Namespace, r.Namespace):
		return finding.NotAllowedByListeners
	case !covers(r.Matcher, listener, r.Hostname):
		return finding.NoMatchingListenerHostname
	default:
		return finding.Attachable
	}
}

// GatewayAdmits is false if the parent is a ListenerSet whose Gateway does not let it add listeners.
func (r Route) GatewayAdmits(host *certmanager.Owner) bool {
	listeners := ptr.Deref(host.Gateway.Spec.AllowedListeners, gwapi.AllowedListeners{})
	allowed := ptr.Deref(listeners.Namespaces, gwapi.ListenerNamespaces{})
	return host.Kind == certmanager.GatewayKind ||
		r.allows(ptr.Deref(allowed.From, gwapi.NamespacesFromNone), allowed.Selector, host.Gateway.Namespace, host.GetNamespace())
}

func (r Route) allows(from gwapi.FromNamespaces, selector *metav1.LabelSelector, own, asking string) bool {
	switch from {
	case gwapi.NamespacesFromNone:
		return false
	case gwapi.NamespacesFromSame:
		return r.Equal(own, asking)
	case gwapi.NamespacesFromSelector:
		// With no selector, Istio and agentgateway take every namespace.
		return r.Selects(cmp.Or(selector, &metav1.LabelSelector{}), asking)
	default:
		// All, or a value from a newer Gateway API, which must not cause a block.
		return true
	}
}

// routeNamespaces returns the namespaces whose routes a listener takes.
func routeNamespaces(listener *gwapi.Listener) (gwapi.FromNamespaces, *metav1.LabelSelector) {
	allowed := ptr.Deref(ptr.Deref(listener.AllowedRoutes, gwapi.AllowedRoutes{}).Namespaces, gwapi.RouteNamespaces{})
	return ptr.Deref(allowed.From, gwapi.NamespacesFromSame), allowed.Selector
}

// takesHTTPRoutes is true of an implementation's own protocol too, unless the listener rules them out.
func takesHTTPRoutes(m Matcher, listener *gwapi.Listener) bool {
	if !isHTTP(listener) && listener.Protocol != gwapi.HTTPSProtocolType && !hasUnknownProtocol(listener) {
		return false
	}
	kinds := ptr.Deref(listener.AllowedRoutes, gwapi.AllowedRoutes{}).Kinds
	return len(kinds) == 0 || slices.ContainsFunc(kinds, func(kind gwapi.RouteGroupKind) bool {
		return m.Equal(string(kind.Kind), "HTTPRoute") && m.Equal(string(ptr.Deref(kind.Group, gwapi.GroupName)), gwapi.GroupName)
	})
}

// covers matches hostnames: "*.example.com" covers any depth but not the apex. The route
// for an IP address attaches anywhere, but its requests reach only a listener with no hostname.
func covers(m Matcher, listener *gwapi.Listener, name string) bool {
	hostname := string(ptr.Deref(listener.Hostname, ""))
	if suffix, wildcard := strings.CutPrefix(hostname, "*"); wildcard {
		return m.HasSuffix(name, suffix)
	}
	return hostname == "" || m.Equal(hostname, name)
}
