package policies

import (
	"fmt"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
)

const maxIssuerWarnings = 5

// IssuersOf gives a function for [Webhook.Issuers] that reads the cache.
func IssuersOf(live *cluster.Live) func() ([]policy.IssuerID, bool) {
	return func() (ids []policy.IssuerID, known bool) {
		if err := live.Synced(cluster.Issuer, cluster.ClusterIssuer); err != nil {
			return nil, false
		}
		for _, issuer := range cluster.All[*cmapi.ClusterIssuer](&live.Store) {
			ids = append(ids, policy.IssuerID{Kind: cmapi.ClusterIssuerKind, Name: issuer.Name})
		}
		for _, issuer := range cluster.All[*cmapi.Issuer](&live.Store) {
			ids = append(ids, policy.IssuerID{Kind: cmapi.IssuerKind, Namespace: issuer.Namespace, Name: issuer.Name})
		}
		return ids, true
	}
}

// missingIssuers warns of each field that names none of the issuers.
func missingIssuers(p *policy.Policy, issuers []policy.IssuerID) (warnings []string) {
	matching := sets.New[string]()
	for _, id := range issuers {
		matching.Insert(id.String())
		if id.Namespace != "" {
			matching.Insert("Issuer/*/" + id.Name)
		}
	}
	check := func(path *field.Path, pattern string) {
		if !matching.Has(pattern) {
			warnings = append(warnings, fmt.Sprintf("certfence: %s: this cluster has no %s", path, pattern))
		}
	}
	checkEach := func(path *field.Path, patterns policy.IssuerPatterns) {
		for i, pattern := range patterns {
			check(path.Index(i), pattern)
		}
	}

	topology := field.NewPath("topology")
	checkEach(topology.Child("controlPlaneIssuers"), p.Topology.ControlPlaneIssuers)
	checkEach(topology.Child("externallySolvedIssuers"), p.Topology.ExternallySolvedIssuers)
	if target := p.Topology.Redirect.Issuer; target != nil {
		prefix := "Issuer/*/"
		if target.Kind == cmapi.ClusterIssuerKind {
			prefix = "ClusterIssuer/"
		}
		check(topology.Child("redirect", "issuer"), prefix+target.Name)
	}
	for i, exemption := range p.Exemptions {
		checkEach(field.NewPath("exemptions").Index(i).Child("issuers"), exemption.Issuers)
	}

	if more := len(warnings) - maxIssuerWarnings; more > 0 {
		rest := fmt.Sprintf("certfence: it lacks %d more of the policy's issuers", more)
		return append(warnings[:maxIssuerWarnings], rest)
	}
	return warnings
}
