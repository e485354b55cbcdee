package check

import (
	"cmp"
	"strings"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/utils/ptr"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/cmd/internal/manifest"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
)

// attachment asks whether the solver's route may yet attach to an HTTP listener of one of its parents.
func (ev *evaluation) attachment(parents []certmanager.Parent, name string) string {
	for _, parent := range parents {
		if text := ev.attachmentTo(parent, name); text != "" {
			return text
		}
	}
	return ""
}

func (ev *evaluation) attachmentTo(parent certmanager.Parent, name string) string {
	if !parent.Supported() {
		return cmp.Or(templated(parent.Group), templated(parent.Kind))
	}
	key := cluster.Key{Kind: cluster.Kind(parent.Kind), Namespace: parent.Namespace, Name: parent.Name}
	host := certmanager.FindHost(ev.view, parent.Kind, parent.Namespace, parent.Name)
	switch {
	case host == nil:
		return ev.missing(key)
	case host.Gateway == nil:
		ref := host.GatewayRef
		return ev.missing(cluster.Key{Kind: cluster.Gateway, Namespace: ref.Namespace, Name: ref.Name})
	}
	text := ev.unfilled(key, "spec", "listeners", "allowedRoutes", "namespaces", "selector", "matchLabels", "kinds")
	if text != "" {
		return text
	}
	var admitted comparison
	if host.Kind == certmanager.ListenerSetKind {
		admitted = ev.allows(listenerNamespaces(host.Gateway.Spec), host.Gateway.Namespace, parent.Namespace)
	}
	for _, listener := range host.Listeners {
		routes := ptr.Deref(listener.AllowedRoutes, gwapi.AllowedRoutes{})
		namespaces := ptr.Deref(routes.Namespaces, gwapi.RouteNamespaces{})
		c := allOf(admitted,
			compare(string(listener.Protocol), string(gwapi.HTTPProtocolType)),
			compare(cmp.Or(parent.Section, string(listener.Name)), string(listener.Name)),
			ev.comparePort(parent, listener, key),
			comparison{open: manifest.PlaceholderIn(routes.Kinds)},
			ev.allows(namespaces, parent.Namespace, ev.subject.Certificate.Namespace),
			covers(string(ptr.Deref(listener.Hostname, "")), name))
		if c.open != "" {
			return c.open
		}
	}
	return ""
}

// listenerNamespaces returns the namespaces that a Gateway takes ListenerSets from, in the form used for routes.
func listenerNamespaces(gateway gwapi.GatewaySpec) gwapi.RouteNamespaces {
	listeners := ptr.Deref(gateway.AllowedListeners, gwapi.AllowedListeners{})
	allowed := ptr.Deref(listeners.Namespaces, gwapi.ListenerNamespaces{})
	return gwapi.RouteNamespaces{From: cmp.Or(allowed.From, new(gwapi.NamespacesFromNone)), Selector: allowed.Selector}
}

func (ev *evaluation) comparePort(parent certmanager.Parent, listener gwapi.Listener, host cluster.Key) comparison {
	switch {
	case parent.Port == 0 || parent.Port == listener.Port:
		return comparison{}
	case listener.Port == 0:
		return comparison{open: ev.unfilled(host, "port")}
	default:
		return comparison{never: true}
	}
}

// allows asks whether a Gateway or ListenerSet in namespace own takes routes or listeners from namespace asking.
func (ev *evaluation) allows(allowed gwapi.RouteNamespaces, own, asking string) comparison {
	switch from := ptr.Deref(allowed.From, gwapi.NamespacesFromSame); from {
	case gwapi.NamespacesFromNone:
		return comparison{never: true}
	case gwapi.NamespacesFromSame:
		return compare(own, asking)
	case gwapi.NamespacesFromSelector:
		c := compareLabels(allowed.Selector, ev.view.NamespaceLabels(asking))
		key := cluster.Key{Kind: cluster.Namespace, Name: asking}
		if !c.never || ev.store.Get(key) != nil {
			return c
		}
		for _, entry := range ev.templated[cluster.Namespace] {
			set := labels.Merge(entry.Object.GetLabels(), ev.view.NamespaceLabels(asking))
			c = anyOf(c, allOf(compareKey(entry, key), compareLabels(allowed.Selector, set)))
		}
		if c.never && templated(asking) != "" {
			return comparison{open: asking}
		}
		return c
	default:
		return comparison{open: templated(string(from))}
	}
}

func covers(hostname, name string) comparison {
	if hostname == "" {
		return comparison{}
	}
	if suffix, wildcard := strings.CutPrefix(hostname, "*"); wildcard {
		return compareSuffix(name, suffix)
	}
	return compare(hostname, name)
}
