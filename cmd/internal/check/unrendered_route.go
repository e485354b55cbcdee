package check

import (
	"cmp"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/topology"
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
	host := parent.Find(ev.view)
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
	for _, listener := range host.Listeners {
		m := &lenient{evaluation: ev}
		if listener.Port == 0 && parent.Port != 0 {
			listener.Port, m.open = parent.Port, ev.unfilled(key, "port")
		}
		route := topology.Route{Matcher: m, Namespace: ev.subject.Certificate.Namespace, Hostname: name, Parent: parent}
		if route.GatewayAdmits(host) && m.Equal(string(listener.Protocol), string(gwapi.HTTPProtocolType)) &&
			route.Try(&listener) == finding.Attachable && m.open != "" {
			return m.open
		}
	}
	return ""
}

// lenient takes each placeholder to be filled in so that it matches.
type lenient struct {
	*evaluation
	// open is the first text that matched only in that way.
	open string
}

func (m *lenient) mayMatch(c comparison) bool {
	m.open = cmp.Or(m.open, c.open)
	return !c.never
}

func (m *lenient) Equal(a, b string) bool { return m.mayMatch(compare(a, b)) }

func (m *lenient) HasSuffix(name, suffix string) bool { return m.mayMatch(compareSuffix(name, suffix)) }

func (m *lenient) Selects(selector *metav1.LabelSelector, namespace string) bool {
	c := compareLabels(selector, m.view.NamespaceLabels(namespace))
	key := cluster.Key{Kind: cluster.Namespace, Name: namespace}
	if !c.never || m.store.Get(key) != nil {
		return m.mayMatch(c)
	}
	for _, entry := range m.templated[cluster.Namespace] {
		set := labels.Merge(entry.Object.GetLabels(), m.view.NamespaceLabels(namespace))
		c = anyOf(c, allOf(compareKey(entry, key), compareLabels(selector, set)))
	}
	return m.mayMatch(anyOf(c, decide(false, true, namespace, "")))
}
