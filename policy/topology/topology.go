// Package topology asks of a Certificate whether this cluster should issue it, and whether its
// solver can attach here. It is the topology half of engine.Evaluate, for callers with no engine.
package topology

import (
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/internal/attempt"
	"github.com/certfence/certfence/policy/internal/checks"
	"github.com/certfence/certfence/policy/internal/enforce"
	"github.com/certfence/certfence/policy/issuance"
)

// Decide judges a Certificate, and says what enforcement would do about it if the policy were not paused.
func Decide(cert *cmapi.Certificate, cluster issuance.Cluster, p *policy.Policy, now time.Time) policy.Decision {
	return DecideChallenge(nil, cert, cluster, p, now)
}

// DecideChallenge judges a Challenge of the Certificate on its own name and solver.
func DecideChallenge(
	challenge *cmacme.Challenge, cert *cmapi.Certificate, cluster issuance.Cluster, p *policy.Policy, now time.Time,
) policy.Decision {
	unpaused := *p
	unpaused.Paused = false
	in := attempt.Input{Certificate: cert, Challenge: challenge, Role: policy.Member, Policy: &unpaused, Now: now}
	a := attempt.New(in, cluster)
	return enforce.Topology(a, checks.Topology(a), policy.Audit).Decision
}

// InScope reports whether the policy acts on the Certificate.
func InScope(cert *cmapi.Certificate, cluster issuance.Cluster, p *policy.Policy) bool {
	return enforce.InScope(issuance.ShimOf(cert, cluster), p)
}

// RedirectedParent is the one parent of a Challenge that is redirected to a Gateway.
func RedirectedParent(target *policy.GatewayTarget, namespace string) gwapi.ParentReference {
	return attempt.ParentRef(target, namespace)
}

// RedirectedCertificate is the Certificate once it is redirected to an issuer.
func RedirectedCertificate(target *policy.IssuerTarget, cert *cmapi.Certificate) *cmapi.Certificate {
	redirected := *cert
	redirected.Spec.IssuerRef = attempt.IssuerRef(target)
	return &redirected
}
