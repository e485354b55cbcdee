package diagnose

import "github.com/certfence/certfence/policy/finding"

// secretNotPropagated finds a member's listener whose Secret the control plane issues, and Karmada does not deliver.
func secretNotPropagated(l *Listener) finding.Finding {
	if l.pass.IssuedOnControlPlane(l.Secret) == nil || l.issuedHere() {
		return finding.Finding{}
	}
	return l.pass.Karmada.Undelivered(l.pass.ctx, l.Secret, l.describeOwner())
}
