package diagnosis

import (
	"context"
	"fmt"

	"k8s.io/apimachinery/pkg/types"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/karmada"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// Listener says what keeps a certificate from reaching a listener, other than its issuance. The local
// case is that of the Certificate which this cluster has or asks for to fill the Secret, and may be nil.
func (e *Examination) Listener(ctx context.Context, listener fleet.TLSListener, local *Case) (cause Cause, found bool) {
	var f finding.Finding
	switch {
	case listener.Secret.Name == "" && listener.Kind == string(cluster.Ingress):
		f, cause.InManifest = withoutTLS(listener), true
	case e.IssuedHere(listener, local):
	case e.issuedOnControlPlane(listener.Secret):
		f = e.undelivered(ctx, listener)
	case e.Cluster.Lists(cluster.Certificate, listener.Secret.Namespace):
		f, cause.InManifest = e.unissued(ctx, listener)
	}
	cause.Finding, cause.Source = f, FromFleet
	return cause, f.Reason != ""
}

// IssuedHere reports whether a listener depends on a Certificate of this cluster, whose case then covers it.
func (e *Examination) IssuedHere(listener fleet.TLSListener, local *Case) bool {
	if e.issuedOnControlPlane(listener.Secret) {
		return local != nil && local.Stored && !local.topologyFails
	}
	return local != nil || e.Cluster.Issuing(listener.Secret) != nil
}

func (e *Examination) undelivered(ctx context.Context, listener fleet.TLSListener) finding.Finding {
	switch d := e.Fleet.Delivery(ctx, e.Cluster, listener.Secret); d.State {
	case karmada.Undelivered:
		return finding.SecretNotPropagated.Because(
			"the control plane issues Secret %s for %s, but nothing propagates it to this member; "+
				"select it in a PropagationPolicy",
			listener.Secret, listener.DescribeOwner())
	case karmada.Obstructed:
		return finding.SecretNotPropagated.Because(
			"the control plane issues Secret %s for %s, but a Secret of the member's own "+
				"keeps Karmada's out; set conflictResolution: Overwrite in its PropagationPolicy",
			listener.Secret, listener.DescribeOwner())
	default:
		return d.Finding
	}
}

// unissued judges a listener whose Secret no cluster has a Certificate for.
func (e *Examination) unissued(
	ctx context.Context, listener fleet.TLSListener,
) (f finding.Finding, inManifest bool) {
	c, hub := e.Cluster, e.Fleet.ControlPlane
	mistake := certmanager.MistakenAnnotation(listener.Owner)
	if mistake == "" && c == hub {
		return f, false // it serves no traffic
	}
	secret, err := c.Secret(ctx, listener.Secret)
	missing := secret == nil && err == nil
	user := listener.DescribeOwner()
	if listener.Name != "" {
		user = fmt.Sprintf("listener %q of %s", listener.Name, user)
	}
	propagated, isIngress := certmanager.Propagated(listener.Owner), listener.Kind == string(cluster.Ingress)

	switch {
	case mistake != "":
		f = annotationIgnored(listener.DescribeOwner(), listener.Secret, mistake)
	case hub == nil && (!missing || propagated):
		// The Secret was put there by hand, or comes from a control plane that was not read.
	case isIngress && !missing && !propagated:
		// A member's own Ingress with a Secret does not depend on the control plane.
	case !missing:
		f = finding.SecretNotIssued.Because(
			"%s uses Secret %s, which no cluster issues; make sure that something else renews it",
			user, listener.Secret)
	case certmanager.NamesIssuer(listener.Owner):
		f = finding.SecretNotIssued.Because(
			"%s needs Secret %s, which does not exist, and cert-manager skips this listener; "+
				"create a Certificate for it", user, listener.Secret)
	default:
		f = finding.SecretNotIssued.Because(
			"%s needs Secret %s, which does not exist and which no cluster issues; "+
				"annotate the %s with an issuer, or create a Certificate", user, listener.Secret, listener.Kind)
	}
	// An ingress controller falls back on its default certificate, which may be the right one.
	if !missing || (isIngress && mistake == "" && !propagated) {
		f = f.Likely()
	}
	return f, mistake != ""
}

func annotationIgnored(owner string, secret types.NamespacedName, mistake string) finding.Finding {
	return finding.SecretNotIssued.Because("%s has no Certificate for Secret %s: %s", owner, secret, mistake)
}

// A SecretIndex finds the case of a listener's Secret.
type SecretIndex map[types.NamespacedName]*Case

// BySecret files cases by their Secret. A Certificate that exists comes before one that is only asked for.
func BySecret(cases []*Case) SecretIndex {
	filed := SecretIndex{}
	for _, c := range cases {
		secret := secretOf(c.Certificate)
		if first := filed[secret]; first == nil || (c.Stored && !first.Stored) {
			filed[secret] = c
		}
	}
	return filed
}

// Of gives the case that fills the listener's Secret, or that fails to, or nil.
func (cases SecretIndex) Of(listener fleet.TLSListener) *Case {
	if listener.Secret.Name == "" {
		return nil
	}
	if c := cases[listener.Secret]; c != nil {
		return c
	}
	// The shim refuses a Secret in another namespace.
	namesake := types.NamespacedName{Namespace: listener.Owner.GetNamespace(), Name: listener.Secret.Name}
	if c := cases[namesake]; c != nil && c.Refused {
		return c
	}
	return nil
}
