package topology

import (
	"cmp"
	"slices"

	"k8s.io/utils/ptr"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// progress orders reasons by how far a route gets towards being served.
var progress = []finding.Reason{
	finding.GatewayNotFound, finding.NoMatchingParent, finding.NotAllowedByListeners, finding.NoMatchingListenerHostname,
	finding.NoHTTPListener, finding.UnsupportedParent, finding.HTTPSOnly, finding.GatewayNotReady,
	finding.ListenerMayNotServe, finding.Attachable,
}

func byProgress(a, b finding.Reason) int {
	return slices.Index(progress, a) - slices.Index(progress, b)
}

// An Attachment is how far the solver's route for one name gets with one parent.
type Attachment struct {
	Parent certmanager.Parent
	// Host is nil if the parent is missing, or of an unknown kind.
	Host   *certmanager.Owner
	Reason finding.Reason
	// Listeners are those that got furthest.
	Listeners []*gwapi.Listener
	// Serves says whether a challenge would be answered there, if this cluster were to issue.
	Serves Certainty
	// Why explains GatewayNotReady and ListenerMayNotServe.
	Why string
}

// Attach follows Gateway API's rules for attaching the route for a name to one parent.
func Attach(a *certmanager.Attempt, name string, parent certmanager.Parent) Attachment {
	at := Attachment{Parent: parent, Host: parent.Find(a.Cluster)}
	route := Route{Matcher: exact{a.Cluster}, Namespace: a.Certificate.Namespace, Hostname: name, Parent: parent}
	switch {
	case !parent.Supported():
		at.Reason = finding.UnsupportedParent
	case at.Host == nil || at.Host.Gateway == nil:
		at.Reason = finding.GatewayNotFound
	case !route.GatewayAdmits(at.Host):
		at.Reason = finding.NotAllowedByListeners
	default:
		at.Reason = finding.NoMatchingParent
		for i := range at.Host.Listeners {
			listener := &at.Host.Listeners[i]
			if reason := route.Try(listener); reason == at.Reason {
				at.Listeners = append(at.Listeners, listener)
			} else if byProgress(reason, at.Reason) > 0 {
				at.Reason, at.Listeners = reason, []*gwapi.Listener{listener}
			}
		}
	}
	if at.Reason == finding.Attachable {
		return reach(a, at, name)
	}
	return at
}

// ServesNothing reports whether the parent is known to answer no challenge, whatever its name.
// It takes one pass over the listeners, where Attach takes one for each name.
func ServesNothing(a *certmanager.Attempt, parent certmanager.Parent) bool {
	at := Attachment{Host: parent.Find(a.Cluster)}
	if at.Host == nil {
		return true
	}
	for i := range at.Host.Listeners {
		at.Listeners = append(at.Listeners, &at.Host.Listeners[i])
	}
	needsNoSecret := func(l *gwapi.Listener) bool { return isHTTP(l) || hasUnknownProtocol(l) }
	return !slices.ContainsFunc(at.Listeners, needsNoSecret) && servesHTTPS(a, at) == No
}

// reach says whether the CA, which starts with plain HTTP, gets to one of the listeners that accept the route.
func reach(a *certmanager.Attempt, at Attachment, name string) Attachment {
	if plain := keep(at.Listeners, isHTTP); len(plain) > 0 {
		at.Serves = Yes
		ready := keep(plain, func(l *gwapi.Listener) bool { return unready(at.Host, l) == "" })
		serving := keep(ready, func(l *gwapi.Listener) bool { return caveat(at.Host, l, name) == "" })
		switch {
		case len(ready) == 0:
			at.Reason, at.Listeners, at.Why = finding.GatewayNotReady, plain, unready(at.Host, plain[0])
		case len(serving) == 0:
			at.Reason, at.Listeners, at.Why = finding.ListenerMayNotServe, ready, caveat(at.Host, ready[0], name)
		default:
			at.Reason, at.Listeners = finding.Attachable, serving
		}
		return at
	}
	if unknown := keep(at.Listeners, hasUnknownProtocol); len(unknown) > 0 {
		at.Reason, at.Listeners, at.Serves = finding.UnsupportedParent, unknown, Yes
		return at
	}

	// The redirect may be an HTTP listener's, or an entry point's that no object shows.
	// Either way, an HTTPS listener serves nothing until it has a certificate.
	at.Reason, at.Serves = finding.NoHTTPListener, servesHTTPS(a, at)
	mayRedirect := slices.ContainsFunc(at.Host.Listeners, func(l gwapi.Listener) bool {
		return isHTTP(&l) && covers(exact{}, &l, name)
	})
	if mayRedirect || (at.Serves == Yes && issuesLocally(a)) {
		at.Reason = finding.HTTPSOnly
	}
	return at
}

// FallbackApplies reports whether the Certificate may issue through the annotated parent when the issuer's
// are missing. By default a local owner's may, since no other cluster issues for it.
func FallbackApplies(a *certmanager.Attempt, annotated certmanager.Parent) bool {
	if setting := a.Policy.Topology.OwnerFallback; setting != nil {
		return *setting
	}
	if a.Owner() != nil {
		return !a.OwnerPropagated()
	}
	host := annotated.Find(a.Cluster)
	return host == nil || !certmanager.Propagated(host)
}

// AttachAll returns the attachments to several parents, the furthest first.
func AttachAll(a *certmanager.Attempt, name string, parents []certmanager.Parent) []Attachment {
	attachments := make([]Attachment, len(parents))
	for i, parent := range parents {
		attachments[i] = Attach(a, name, parent)
	}
	slices.SortStableFunc(attachments, func(x, y Attachment) int { return byProgress(y.Reason, x.Reason) })
	return attachments
}

// Wanted returns the issuer's parents or, if it names none, the annotated one.
func Wanted(parents certmanager.Parents) []certmanager.Parent {
	if len(parents.OfIssuer) > 0 {
		return parents.OfIssuer
	}
	return parents.Effective
}

// AnyExists reports whether one of the parents exists, or is of a kind that cannot be looked for.
func AnyExists(a *certmanager.Attempt, parents []certmanager.Parent) bool {
	return slices.ContainsFunc(parents, func(parent certmanager.Parent) bool {
		host := parent.Find(a.Cluster)
		return !parent.Supported() || (host != nil && host.Gateway != nil)
	})
}

// ParentRef refers to a redirect's target, from a route in the namespace.
func ParentRef(target *policy.GatewayTarget, namespace string) gwapi.ParentReference {
	ref := gwapi.ParentReference{
		Group:     ptr.To[gwapi.Group](gwapi.GroupName),
		Kind:      ptr.To[gwapi.Kind](certmanager.GatewayKind),
		Namespace: new(gwapi.Namespace(cmp.Or(target.Namespace, namespace))),
		Name:      gwapi.ObjectName(target.Name),
	}
	if target.SectionName != "" {
		ref.SectionName = new(gwapi.SectionName(target.SectionName))
	}
	return ref
}
