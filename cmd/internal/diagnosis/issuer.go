package diagnosis

import (
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// faultsOfIssuer are usually cured in the issuer, or in its Secrets.
var faultsOfIssuer = []finding.Reason{
	finding.IssuerNotReady, finding.NoSolver, finding.WildcardNeedsDNS01, finding.IngressNotFound,
	finding.ChallengeNotPresented, finding.RecordNotPublic, finding.OtherDNSProvider,
	finding.ChallengeAliasIgnored, finding.ChallengeAliasElsewhere,
}

// relateToIssuer marks the causes that lie in a namespaced Issuer, and says where a missing one does exist.
func (e *Examination) relateToIssuer(causes []Cause, cert *cmapi.Certificate) {
	id := certmanager.IssuerOf(cert)
	if id.Kind != cmapi.IssuerKind {
		return
	}
	for i, c := range causes {
		causes[i].InOwnIssuer = slices.Contains(faultsOfIssuer, c.Reason)
		if elsewhere := e.issuerNamespaces[id.Name]; c.Reason == finding.IssuerNotFound && len(elsewhere) > 0 {
			causes[i].Message += "; an Issuer serves only its own namespace, and that name is in " +
				cli.Abridge(elsewhere, 3)
		}
	}
}
