package lab

import (
	"context"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gatewayv1 "sigs.k8s.io/gateway-api/apis/v1"
)

// These are Gateway API's rules for attaching a route. They share no code with
// policy/topology on purpose: the lab is there to check its predictions.

// attachedOverHTTP reports whether a plain HTTP request for the hostname would reach the route.
func attachedOverHTTP(ctx context.Context, c client.Reader, route *gatewayv1.HTTPRoute, hostname string) (bool, error) {
	for _, ref := range route.Spec.ParentRefs {
		if ptr.Deref(ref.Group, gatewayv1.GroupName) != gatewayv1.GroupName {
			continue
		}
		parent := client.ObjectKey{Namespace: string(ptr.Deref(ref.Namespace, gatewayv1.Namespace(route.Namespace))), Name: string(ref.Name)}
		listeners, err := listenersOf(ctx, c, ptr.Deref(ref.Kind, "Gateway"), parent)
		if client.IgnoreNotFound(err) != nil {
			return false, err
		}
		for _, listener := range listeners {
			named := ptr.Deref(ref.SectionName, listener.Name) == listener.Name && ptr.Deref(ref.Port, listener.Port) == listener.Port
			allowed := ptr.Deref(listener.AllowedRoutes, gatewayv1.AllowedRoutes{})
			if !named || listener.Protocol != gatewayv1.HTTPProtocolType || !covers(listener.Hostname, hostname) || !allowsHTTPRoutes(allowed.Kinds) {
				continue
			}
			namespaces := ptr.Deref(allowed.Namespaces, gatewayv1.RouteNamespaces{})
			from := ptr.Deref(namespaces.From, gatewayv1.NamespacesFromSame)
			if ok, err := allowsNamespace(ctx, c, from, namespaces.Selector, parent.Namespace, route.Namespace); ok || err != nil {
				return ok, err
			}
		}
	}
	return false, nil
}

func listenersOf(ctx context.Context, c client.Reader, kind gatewayv1.Kind, key client.ObjectKey) ([]gatewayv1.Listener, error) {
	switch kind {
	case "Gateway":
		var gateway gatewayv1.Gateway
		err := c.Get(ctx, key, &gateway)
		return gateway.Spec.Listeners, err
	case "ListenerSet":
		return acceptedListenersOfSet(ctx, c, key)
	default:
		return nil, nil
	}
}

// acceptedListenersOfSet returns a ListenerSet's listeners, if its Gateway will have them.
func acceptedListenersOfSet(ctx context.Context, c client.Reader, key client.ObjectKey) ([]gatewayv1.Listener, error) {
	var set gatewayv1.ListenerSet
	if err := c.Get(ctx, key, &set); err != nil {
		return nil, err
	}
	var gateway gatewayv1.Gateway
	ref := set.Spec.ParentRef
	parent := client.ObjectKey{Namespace: string(ptr.Deref(ref.Namespace, gatewayv1.Namespace(set.Namespace))), Name: string(ref.Name)}
	if err := c.Get(ctx, parent, &gateway); err != nil {
		return nil, err
	}
	allowed := ptr.Deref(gateway.Spec.AllowedListeners, gatewayv1.AllowedListeners{})
	namespaces := ptr.Deref(allowed.Namespaces, gatewayv1.ListenerNamespaces{})
	from := ptr.Deref(namespaces.From, gatewayv1.NamespacesFromNone)
	if ok, err := allowsNamespace(ctx, c, from, namespaces.Selector, gateway.Namespace, set.Namespace); !ok {
		return nil, err
	}
	var listeners []gatewayv1.Listener
	for _, entry := range set.Spec.Listeners {
		listeners = append(listeners, gatewayv1.Listener(entry))
	}
	return listeners, nil
}

func covers(pattern *gatewayv1.Hostname, hostname string) bool {
	if pattern == nil {
		return true
	}
	if suffix, wildcard := strings.CutPrefix(string(*pattern), "*"); wildcard {
		return strings.HasSuffix(hostname, suffix)
	}
	return string(*pattern) == hostname
}

func allowsHTTPRoutes(kinds []gatewayv1.RouteGroupKind) bool {
	return len(kinds) == 0 || slices.ContainsFunc(kinds, func(k gatewayv1.RouteGroupKind) bool {
		return k.Kind == "HTTPRoute" && ptr.Deref(k.Group, gatewayv1.GroupName) == gatewayv1.GroupName
	})
}

// allowsNamespace reports whether a parent in one namespace takes children from another.
func allowsNamespace(ctx context.Context, c client.Reader, from gatewayv1.FromNamespaces, selector *metav1.LabelSelector, parent, child string) (bool, error) {
	if from != gatewayv1.NamespacesFromSelector {
		return from == gatewayv1.NamespacesFromAll || from == gatewayv1.NamespacesFromSame && parent == child, nil
	}
	matcher, err := metav1.LabelSelectorAsSelector(selector)
	if err != nil {
		return false, err
	}
	var namespace corev1.Namespace
	if err := c.Get(ctx, client.ObjectKey{Name: child}, &namespace); err != nil {
		return false, err
	}
	return matcher.Matches(labels.Set(namespace.Labels)), nil
}
