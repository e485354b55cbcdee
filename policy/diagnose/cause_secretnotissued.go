package diagnose

import (
	"cmp"
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// secretNotIssued finds a listener whose Secret no cluster has a Certificate for.
func secretNotIssued(l *Listener) finding.Finding {
	p := l.pass
	mistake := certmanager.MistakenAnnotation(l.Owner)
	if l.Secret.Name == "" || l.issuedHere() || p.IssuedOnControlPlane(l.Secret) != nil ||
		(mistake == "" && p.isControlPlane()) { // the control plane serves no traffic
		return finding.Finding{}
	}
	secret := p.Secret(l.Secret)
	missing := secret.Missing
	propagated, isIngress := certmanager.Propagated(l.Owner), l.Kind == certmanager.IngressKind
	namesake := missing && slices.ContainsFunc(p.likelySources()[l.Secret.Name], func(c *cmapi.Certificate) bool {
		return covers(certmanager.Names(c), cmp.Or(l.Hostnames...))
	})

	var f finding.Finding
	switch {
	case mistake != "":
		f = annotationIgnored(l.describeOwner(), l.Secret, mistake)
	case secret.Parsed || secret.Invalid != nil || secret.Behind():
		// The rules about Secrets say whether it is in order.
	case secret.Copier.Name != "" && secret.Copier.Name != certmanager.Karmada:
		// Its copier renews it.
	case p.Karmada == nil && (!missing || propagated):
		// The Secret was put there by hand, or comes from a control plane that was not read.
	case isIngress && !missing && !propagated:
		// A member's own Ingress with a Secret does not depend on the control plane.
	case !missing && slices.ContainsFunc(l.Hostnames, p.Policy.Preflight.Edge.NamesGateway):
		// The platform has one wildcard for these names, which is often issued outside the fleet.
	case !missing:
		f = finding.SecretNotIssued.Because(
			"%s uses Secret %s, which no cluster issues; make sure that something else renews it",
			l.describe(), l.Secret)
	case certmanager.NamesIssuer(l.Owner):
		f = finding.SecretNotIssued.Because(
			"%s needs Secret %s, which does not exist, and cert-manager skips this listener; "+
				"create a Certificate for it", l.describe(), l.Secret)
	case propagated: // an annotation would start this member's shim
		f = finding.SecretNotIssued.Because("%s needs Secret %s, which does not exist and which no cluster issues; "+
			"issue it on the control plane and propagate it, or see why its copier has not made it", l.describe(), l.Secret)
	case namesake: // not named, since tenants read this in Events
		f = finding.SecretNotIssued.Because("%s needs Secret %s, which does not exist; a Secret of another namespace "+
			"does not count, so have that one copied, or create a Certificate here", l.describe(), l.Secret)
	default:
		f = finding.SecretNotIssued.Because(
			"%s needs Secret %s, which does not exist and which no cluster issues; "+
				"annotate the %s with an issuer, or create a Certificate", l.describe(), l.Secret, l.Kind)
	}
	// An ingress controller falls back on its default certificate, which may be the right one.
	if !missing || (isIngress && mistake == "" && !propagated) {
		return f.Likely()
	}
	return f
}

func annotationIgnored(owner string, secret types.NamespacedName, mistake string) finding.Finding {
	return finding.SecretNotIssued.Because("%s has no Certificate for Secret %s: %s", owner, secret, mistake).
		For(finding.Tenant)
}
