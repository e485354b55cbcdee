package attempt

import (
	"cmp"
	"slices"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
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

// An Attachment is how far the solver's route for one name gets with one parent.
type Attachment struct {
	Parent certmanager.Parent
	// Host is nil if the parent is missing, or of an unknown kind.
	Host   *certmanager.Host
	Reason finding.Reason
	// Listeners are those that got furthest.
	Listeners []*gwapi.Listener
	// Serves says whether a challenge would be answered there, if this cluster were to issue.
	Serves Certainty
	// Why explains GatewayNotReady and ListenerMayNotServe.
	Why string
}

// Missing reports whether the parent does not exist.
func (at Attachment) Missing() bool { return at.Reason == finding.GatewayNotFound }

// Attach follows Gateway API's rules for attaching the route for a name to one parent.
func (a *Attempt) Attach(name string, parent certmanager.Parent) Attachment {
	if !parent.Supported() {
		return Attachment{Parent: parent, Reason: finding.UnsupportedParent}
	}
	host := a.findHost(parent)
	stop := func(reason finding.Reason, listeners []*gwapi.Listener) Attachment {
		return Attachment{Parent: parent, Host: host, Reason: reason, Listeners: listeners}
	}
	if host == nil || host.Gateway == nil {
		return stop(finding.GatewayNotFound, nil)
	}
	if !gatewayAdmits(host, a.Cluster) {
		return stop(finding.NotAllowedByListeners, nil)
	}
	all := listenersOf(host)
	named := keep(all, func(l *gwapi.Listener) bool {
		return (parent.Section == "" || parent.Section == string(l.Name)) && (parent.Port == 0 || parent.Port == l.Port)
	})
	if len(named) == 0 {
		return stop(finding.NoMatchingParent, all)
	}
	allowing := keep(named, func(l *gwapi.Listener) bool {
		return TakesHTTPRoutes(l) && allowsNamespace(l, host, a.Certificate.Namespace, a.Cluster)
	})
	if len(allowing) == 0 {
		return stop(finding.NotAllowedByListeners, named)
	}
	accepting := keep(allowing, func(l *gwapi.Listener) bool { return covers(l, name) })
	if len(accepting) == 0 {
		return stop(finding.NoMatchingListenerHostname, allowing)
	}
	return a.reach(stop("", accepting), name)
}

// findHost returns the Gateway or ListenerSet that the parent names, or nil.
func (a *Attempt) findHost(parent certmanager.Parent) *certmanager.Host {
	return certmanager.FindHost(a.Cluster, parent.Kind, parent.Namespace, parent.Name)
}

// ServesNothing reports whether the parent is known to answer no challenge, whatever its name.
// It takes one pass over the listeners, where Attach takes one for each name.
func (a *Attempt) ServesNothing(parent certmanager.Parent) bool {
	host := a.findHost(parent)
	if host == nil {
		return true
	}
	at := Attachment{Host: host, Listeners: listenersOf(host)}
	needsNoSecret := func(l *gwapi.Listener) bool { return isHTTP(l) || hasUnknownProtocol(l) }
	return !slices.ContainsFunc(at.Listeners, needsNoSecret) && a.servesHTTPS(at, a.issuesLocally()) == No
}

// reach says whether the CA, which starts with plain HTTP, gets to one of the listeners that accept the route.
func (a *Attempt) reach(at Attachment, name string) Attachment {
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
	local := a.issuesLocally()
	at.Reason, at.Serves = finding.NoHTTPListener, a.servesHTTPS(at, local)
	mayRedirect := slices.ContainsFunc(at.Host.Listeners, func(l gwapi.Listener) bool {
		return isHTTP(&l) && covers(&l, name)
	})
	if mayRedirect || (at.Serves == Yes && local) {
		at.Reason = finding.HTTPSOnly
	}
	return at
}

// servesHTTPS says whether one of the listeners has a certificate. It reads Secrets only
// if asked to, so that a burst of rejections costs no API calls for them.
func (a *Attempt) servesHTTPS(at Attachment, readSecrets bool) Certainty {
	if showsSecret(a.Certificate) {
		return Yes
	}
	if !readSecrets {
		return No
	}
	own := a.SecretExists()
	for _, listener := range at.Listeners {
		for _, ref := range ptr.Deref(listener.TLS, gwapi.ListenerTLSConfig{}).CertificateRefs {
			namespace := cmp.Or(string(ptr.Deref(ref.Namespace, "")), at.Host.GetNamespace())
			isOwn := namespace == a.Certificate.Namespace && string(ref.Name) == a.Certificate.Spec.SecretName
			if own == Yes || (!isOwn && a.listenerSecretMayExist(namespace, string(ref.Name))) {
				return Yes
			}
		}
	}
	return own
}

// issuesLocally is false under a propagated owner, whose Secret is the control plane's, unless ownerFallback is on.
func (a *Attempt) issuesLocally() bool {
	return ptr.Deref(a.Policy.Topology.OwnerFallback, false) || !a.OwnerPropagated()
}

// FallbackApplies reports whether the Certificate may issue through the annotated parent when the issuer's
// are missing. By default a local owner's may, since no other cluster issues for it.
func (a *Attempt) FallbackApplies(annotated certmanager.Parent) bool {
	if setting := a.Policy.Topology.OwnerFallback; setting != nil {
		return *setting
	}
	if a.Owner() != nil {
		return !a.OwnerPropagated()
	}
	host := a.findHost(annotated)
	return host == nil || !certmanager.Propagated(host)
}

// AttachAll returns the attachments to several parents, the furthest first.
func (a *Attempt) AttachAll(name string, parents []certmanager.Parent) []Attachment {
	attachments := make([]Attachment, len(parents))
	for i, parent := range parents {
		attachments[i] = a.Attach(name, parent)
	}
	slices.SortStableFunc(attachments, func(x, y Attachment) int {
		return slices.Index(progress, y.Reason) - slices.Index(progress, x.Reason)
	})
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
func (a *Attempt) AnyExists(parents []certmanager.Parent) bool {
	return slices.ContainsFunc(parents, func(parent certmanager.Parent) bool {
		if !parent.Supported() {
			return true
		}
		host := a.findHost(parent)
		return host != nil && host.Gateway != nil
	})
}

// MayDescribe reports whether a message may name a parent's listeners and neighbours. Tenants read
// messages, and can name any parent in an annotation or in an Issuer of their own.
func (a *Attempt) MayDescribe(parent certmanager.Parent) bool {
	if parent.Namespace == a.Certificate.Namespace {
		return true
	}
	if a.Issuer == nil || a.IssuerID.Kind != cmapi.ClusterIssuerKind {
		return false
	}
	isParent := func(ref gwapi.ParentReference) bool {
		named := certmanager.ParentOf(ref, a.Certificate.Namespace)
		return named.Kind == parent.Kind && named.Namespace == parent.Namespace && named.Name == parent.Name
	}
	return slices.ContainsFunc(a.Issuer.GetSpec().ACME.Solvers, func(solver cmacme.ACMEChallengeSolver) bool {
		route := certmanager.RouteSolver(&solver)
		return route != nil && slices.ContainsFunc(route.ParentRefs, isParent)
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
