package topology

import (
	"cmp"
	"slices"

	"github.com/cert-manager/cert-manager/pkg/apis/certmanager"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/issuance"
)

// RedirectedParent is the one parent of a Challenge that is redirected to a Gateway.
func RedirectedParent(target *policy.GatewayTarget, namespace string) gwapi.ParentReference {
	ref := gwapi.ParentReference{
		Group:     ptr.To[gwapi.Group](gwapi.GroupName),
		Kind:      ptr.To[gwapi.Kind](issuance.GatewayKind),
		Namespace: new(gwapi.Namespace(cmp.Or(target.Namespace, namespace))),
		Name:      gwapi.ObjectName(target.Name),
	}
	if target.SectionName != "" {
		ref.SectionName = new(gwapi.SectionName(target.SectionName))
	}
	return ref
}

// RedirectedCertificate is the Certificate once it is redirected to an issuer.
func RedirectedCertificate(target *policy.IssuerTarget, cert *cmapi.Certificate) *cmapi.Certificate {
	redirected := *cert
	redirected.Spec.IssuerRef = cmmeta.IssuerReference{Group: certmanager.GroupName, Kind: cmp.Or(target.Kind, cmapi.IssuerKind), Name: target.Name}
	return &redirected
}

// mayRedirect reports whether the policy's target would mend every failure,
// and issuing here is known to overwrite nothing of Karmada's.
func (j *judgement) mayRedirect(failures []policy.NameFinding) bool {
	if slices.ContainsFunc(failures, func(f policy.NameFinding) bool { return !slices.Contains(progress, f.Reason) }) {
		return false // the fault is not that a solver cannot attach
	}
	if !j.targetPasses(failures) {
		return false
	}
	propagated, known := j.cluster.SecretPropagated(j.cert.Namespace, j.cert.Spec.SecretName)
	return known && !propagated
}

func (j *judgement) targetPasses(failures []policy.NameFinding) bool {
	switch target := j.policy.Topology.Redirect; {
	case target.Gateway != nil:
		parent := issuance.ParentOf(RedirectedParent(target.Gateway, j.cert.Namespace), j.cert.Namespace)
		return !slices.ContainsFunc(failures, func(f policy.NameFinding) bool { return j.attach(f.Name, parent).reason != policy.Attachable })
	case target.Issuer != nil:
		// Only the shim can be relied on to put the original issuer back.
		if !issuance.MadeByShim(j.cert, j.cluster) {
			return false
		}
		verdict := j.about(RedirectedCertificate(target.Issuer, j.cert)).judge().Verdict
		return verdict == policy.Pass || verdict == policy.NotApplicable
	default:
		return false
	}
}
