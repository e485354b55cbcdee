package diagnose

import (
	"cmp"
	"slices"
	"strings"

	networkingv1 "k8s.io/api/networking/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// nameNotCovered finds a hostname that none of the listener's certificates is for, or is about to be.
func nameNotCovered(l *Listener) finding.Finding {
	missing := l.Uncovered()
	// A Gateway's listener with several Secrets is reported at the first.
	if len(missing) == 0 || (l.Name != "" && l.Secret != l.alternatives[0]) {
		return finding.Finding{}
	}
	s := l.pass.Secret(l.Secret)
	return finding.NameNotCovered.Because(
		"%s serves %s with Secret %s, whose certificate is for %s; add the name to it, or serve another Secret",
		l.describe(), finding.Abridge(missing, 3), s.Name, cmp.Or(finding.Abridge(s.Names(), 3), "no hostname"))
}

// Uncovered returns the hostnames that no certificate of the listener is for, if all of those are known.
func (l *Listener) Uncovered() []string {
	if l.Secret.Name == "" || l.pass.isControlPlane() { // the control plane serves no traffic
		return nil
	}
	var names []string
	for _, name := range l.alternatives {
		s := l.pass.Secret(name)
		if s.Leaf == nil {
			return nil
		}
		names = append(names, s.Names()...)
		if cert := s.origin().Certificate; cert != nil && (!Settled(cert) || s.Behind()) {
			names = append(names, certmanager.Names(cert)...)
		}
	}
	names = append(names, l.requested...)
	isCovered := func(hostname string) bool { return covers(names, strings.ToLower(hostname)) }
	// A TLS block with no hosts is meant for some of the Ingress's, and the others may be plain HTTP.
	if ingress, ok := l.Owner.(*networkingv1.Ingress); ok && len(l.Hostnames) == 0 {
		if hosts := RuleHosts(ingress); !slices.ContainsFunc(hosts, isCovered) {
			return hosts
		}
	}
	return slices.DeleteFunc(slices.Clone(l.Hostnames), isCovered)
}
