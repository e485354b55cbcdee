package diagnose

import (
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// A Removal is an override policy that takes the issuer annotation off a member's copy.
type Removal struct {
	// Policy names it.
	Policy string
	// Outlived is true if fix wrote it for an earlier object of the same name.
	Outlived bool
}

// annotationRemoved finds a listener that an override keeps its member from issuing for, while nothing else does.
func annotationRemoved(l *Listener) finding.Finding {
	p := l.pass
	if p.Karmada == nil || l.Secret.Name == "" || certmanager.NamesIssuer(l.Owner) || l.issuedHere() {
		return finding.Finding{}
	}
	removal, removed := p.Karmada.Removal(cluster.Key{
		Kind: cluster.Kind(l.Kind), Namespace: l.Owner.GetNamespace(), Name: l.Owner.GetName(),
	})
	if !removed || l.cloned() {
		return finding.Finding{}
	}
	secret, known := p.View().Secret(l.Secret.Namespace, l.Secret.Name)
	issuing := p.IssuedOnControlPlane(l.Secret)
	// With no Certificate on the control plane, something else may still supply a Secret that is there.
	unsupplied := removal.Outlived || (known && secret == nil)
	if issuing != nil {
		view, id := p.Karmada.View(p.ctx), certmanager.IssuerOf(issuing)
		lacksIssuer := id.Group == "" && view.Visible(cluster.Kind(id.Kind), id.Namespace) && view.Issuer(id) == nil
		unsupplied = lacksIssuer || (removal.Outlived && secretNotPropagated(l).Found())
	}
	if !unsupplied {
		return finding.Finding{}
	}
	advice := "if this member is to issue it, stop that override; otherwise issue it on the control plane, and propagate it"
	if removal.Outlived {
		advice = "that override was written for an earlier " + l.Kind + " of this name, so delete it"
	}
	f := finding.SecretNotIssued.Because(
		"%s takes the issuer annotation off %s on this member, and the control plane does not supply Secret %s; %s",
		removal.Policy, l.describeOwner(), l.Secret, advice)
	if secret != nil || (!known && issuing == nil) {
		return f.Likely()
	}
	return f
}
