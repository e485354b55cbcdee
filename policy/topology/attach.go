package topology

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/issuance"
)

// progress orders reasons by how far a route gets towards being served.
var progress = []policy.Reason{
	policy.GatewayNotFound, policy.NoMatchingParent, policy.NotAllowedByListeners, policy.NoMatchingListenerHostname,
	policy.NoHTTPListener, policy.UnsupportedParent, policy.HTTPSOnly, policy.Attachable,
}

// A route is the HTTPRoute that a solver makes for one name.
type route struct {
	namespace, name string
}

// An attachment is how far a route gets with one parent.
type attachment struct {
	parent issuance.Parent
	host   *issuance.Host
	reason policy.Reason
	// listeners are those that got furthest.
	listeners []gwapi.Listener
}

func (a attachment) missing() bool { return a.reason == policy.GatewayNotFound }

func byProgress(a, b attachment) int {
	return slices.Index(progress, a.reason) - slices.Index(progress, b.reason)
}

// attach follows Gateway API's rules for attaching the route to one parent.
func (r route) attach(parent issuance.Parent, cluster issuance.Cluster) attachment {
	if !parent.Supported() {
		return attachment{parent: parent, reason: policy.UnsupportedParent}
	}
	host := issuance.FindHost(cluster, parent.Kind, parent.Namespace, parent.Name)
	stop := func(reason policy.Reason, listeners []gwapi.Listener) attachment {
		return attachment{parent: parent, host: host, reason: reason, listeners: listeners}
	}
	if host == nil || host.Gateway == nil {
		return stop(policy.GatewayNotFound, nil)
	}
	if !gatewayAdmits(host, cluster) {
		return stop(policy.NotAllowedByListeners, nil)
	}
	named := keep(host.Listeners, func(l gwapi.Listener) bool {
		return (parent.Section == "" || parent.Section == string(l.Name)) && (parent.Port == 0 || parent.Port == l.Port)
	})
	if len(named) == 0 {
		return stop(policy.NoMatchingParent, host.Listeners)
	}
	allowing := keep(named, func(l gwapi.Listener) bool { return takesHTTPRoutes(l) && r.allowedBy(l, host, cluster) })
	if len(allowing) == 0 {
		return stop(policy.NotAllowedByListeners, named)
	}
	accepting := keep(allowing, r.coveredBy)
	if len(accepting) == 0 {
		return stop(policy.NoMatchingListenerHostname, allowing)
	}
	if plain := keep(accepting, isHTTP); len(plain) > 0 {
		return stop(policy.Attachable, plain)
	}
	if slices.ContainsFunc(host.Listeners, func(l gwapi.Listener) bool { return isHTTP(l) && r.coveredBy(l) }) {
		return stop(policy.HTTPSOnly, accepting)
	}
	return stop(policy.NoHTTPListener, accepting)
}

func keep(listeners []gwapi.Listener, wanted func(gwapi.Listener) bool) (kept []gwapi.Listener) {
	for _, listener := range listeners {
		if wanted(listener) {
			kept = append(kept, listener)
		}
	}
	return kept
}

func isHTTP(listener gwapi.Listener) bool { return listener.Protocol == gwapi.HTTPProtocolType }

func takesHTTPRoutes(listener gwapi.Listener) bool {
	if !isHTTP(listener) && listener.Protocol != gwapi.HTTPSProtocolType {
		return false
	}
	kinds := ptr.Deref(listener.AllowedRoutes, gwapi.AllowedRoutes{}).Kinds
	return len(kinds) == 0 || slices.ContainsFunc(kinds, func(kind gwapi.RouteGroupKind) bool {
		return kind.Kind == "HTTPRoute" && ptr.Deref(kind.Group, gwapi.GroupName) == gwapi.GroupName
	})
}

// coveredBy matches hostnames: "*.example.com" covers any depth but not the apex.
// The route for an IP address has no hostname, and so suits every listener.
func (r route) coveredBy(listener gwapi.Listener) bool {
	hostname := string(ptr.Deref(listener.Hostname, ""))
	suffix, wildcard := strings.CutPrefix(hostname, "*")
	return hostname == "" || hostname == r.name || wildcard && strings.HasSuffix(r.name, suffix) || issuance.IsIP(r.name)
}

func (r route) allowedBy(listener gwapi.Listener, host *issuance.Host, cluster issuance.Cluster) bool {
	from, selector := routeNamespaces(listener)
	return namespaceAllowed(from, selector, host.GetNamespace(), r.namespace, cluster)
}

func routeNamespaces(listener gwapi.Listener) (gwapi.FromNamespaces, *metav1.LabelSelector) {
	allowed := ptr.Deref(ptr.Deref(listener.AllowedRoutes, gwapi.AllowedRoutes{}).Namespaces, gwapi.RouteNamespaces{})
	return ptr.Deref(allowed.From, gwapi.NamespacesFromSame), allowed.Selector
}

// gatewayAdmits reports whether a ListenerSet's Gateway lets it add listeners.
func gatewayAdmits(host *issuance.Host, cluster issuance.Cluster) bool {
	if host.Kind == issuance.GatewayKind {
		return true
	}
	allowed := ptr.Deref(ptr.Deref(host.Gateway.Spec.AllowedListeners, gwapi.AllowedListeners{}).Namespaces, gwapi.ListenerNamespaces{})
	return namespaceAllowed(ptr.Deref(allowed.From, gwapi.NamespacesFromNone), allowed.Selector, host.Gateway.Namespace, host.GetNamespace(), cluster)
}

func namespaceAllowed(from gwapi.FromNamespaces, selector *metav1.LabelSelector, own, asking string, cluster issuance.Cluster) bool {
	switch from {
	case gwapi.NamespacesFromNone:
		return false
	case gwapi.NamespacesFromSame:
		return own == asking
	case gwapi.NamespacesFromSelector:
		parsed, err := metav1.LabelSelectorAsSelector(selector)
		return err == nil && parsed.Matches(labels.Set(cluster.NamespaceLabels(asking)))
	default:
		// All, or a value from a newer Gateway API, which must not cause a block.
		return true
	}
}
