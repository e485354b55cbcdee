package topology

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/certmanager"
)

func keep(listeners []*gwapi.Listener, wanted func(*gwapi.Listener) bool) []*gwapi.Listener {
	return slices.DeleteFunc(slices.Clone(listeners), func(l *gwapi.Listener) bool { return !wanted(l) })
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

// isTraefik guesses the implementation from the name of the Gateway's class.
func isTraefik(host *certmanager.Owner) bool {
	return strings.Contains(string(host.Gateway.Spec.GatewayClassName), "traefik")
}

// caveat says why only some implementations serve a name on an HTTP listener that accepts its route, or "".
func caveat(host *certmanager.Owner, listener *gwapi.Listener, name string) string {
	if from, selector := routeNamespaces(listener); from == gwapi.NamespacesFromSelector && selector == nil {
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
		case covers(exact{}, other, name) && specificity(other) > specificity(listener) && !isTraefik(host):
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
func unready(host *certmanager.Owner, listener *gwapi.Listener) string {
	own, ofListener := conditionsOf(host), certmanager.ListenerConditions(host.Object, listener.Name)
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

func conditionsOf(host *certmanager.Owner) []metav1.Condition {
	if set, ok := host.Object.(*gwapi.ListenerSet); ok {
		return set.Status.Conditions
	}
	return host.Gateway.Status.Conditions
}
