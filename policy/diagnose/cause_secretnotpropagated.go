package diagnose

import (
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// secretNotPropagated finds a member's listener whose Secret the control plane issues, and Karmada does not deliver.
func secretNotPropagated(l *Listener) finding.Finding {
	if l.pass.IssuedOnControlPlane(l.Secret) == nil || l.issuedHere() || l.cloned() {
		return finding.Finding{}
	}
	return l.pass.Karmada.Undelivered(l.pass.ctx, l.Secret, l.describeOwner())
}

// cloned reports whether a copier other than Karmada supplies the Secret, which propagation would then overwrite.
func (l *Listener) cloned() bool {
	secret, _ := l.pass.View().Secret(l.Secret.Namespace, l.Secret.Name)
	copier, copied := certmanager.CopierOf(secret)
	return copied && copier.Name != certmanager.Karmada
}
