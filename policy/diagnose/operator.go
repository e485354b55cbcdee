package diagnose

import (
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// forOperator gives the platform the faults in a request that an operator writes, since a tenant cannot edit that.
// The faults of a name and its DNS stay the tenant's.
func (p *Pass) forOperator(cert *cmapi.Certificate, outcome finding.Outcome) finding.Outcome {
	if !outcome.Verdict.WorseThan(finding.Pass) || !p.requestedByOperator(cert) {
		return outcome
	}
	return derive(outcome, func(f finding.Finding) finding.Finding {
		if f.Reason.Is(finding.OfRequest) {
			return f.For(finding.Platform)
		}
		return f
	})
}

func (p *Pass) requestedByOperator(cert *cmapi.Certificate) bool {
	if !p.MadeByShim(cert) {
		return p.writtenByOperator(cmapi.CertificateKind, cert)
	}
	owner := certmanager.ControllerOf(cert, p.View())
	return owner != nil && p.writtenByOperator(owner.Kind, owner)
}

// writtenByOperator goes by an object's owner references, or those of its original, which Karmada does not copy.
func (p *Pass) writtenByOperator(kind string, object metav1.Object) bool {
	if p.Karmada != nil && certmanager.Propagated(object) {
		key := cluster.Key{Kind: cluster.Kind(kind), Namespace: object.GetNamespace(), Name: object.GetName()}
		if original := p.Karmada.Original(key); original != nil {
			object = original
		}
	}
	return len(object.GetOwnerReferences()) > 0
}

// operatorIssuesFor reports whether the owner, which may be nil, has Certificates and no shim made any of them.
func (p *Pass) operatorIssuesFor(owner *certmanager.Owner) bool {
	if owner == nil {
		return false
	}
	certs := cluster.Owned[*cmapi.Certificate](p.View(), owner)
	return len(certs) > 0 && !slices.ContainsFunc(certs, p.MadeByShim)
}
