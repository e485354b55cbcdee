package policies

import (
	"cmp"
	"fmt"
	"slices"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/ca"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

const maxIssuersListed = 5

// Issuers returns the cluster's issuers in no order, or false if they are not known.
type Issuers func() ([]cmapi.GenericIssuer, bool)

// IssuersOf reads them from the cache.
func IssuersOf(live *cluster.Live) Issuers {
	return func() (issuers []cmapi.GenericIssuer, known bool) {
		for _, issuer := range cluster.All[*cmapi.ClusterIssuer](&live.Store) {
			issuers = append(issuers, issuer)
		}
		for _, issuer := range cluster.All[*cmapi.Issuer](&live.Store) {
			issuers = append(issuers, issuer)
		}
		return issuers, live.Synced(cluster.Issuer, cluster.ClusterIssuer) == nil
	}
}

func idOf(issuer cmapi.GenericIssuer) policy.IssuerID {
	if issuer.GetNamespace() == "" {
		return policy.IssuerID{Kind: cmapi.ClusterIssuerKind, Name: issuer.GetName()}
	}
	return policy.IssuerID{Kind: cmapi.IssuerKind, Namespace: issuer.GetNamespace(), Name: issuer.GetName()}
}

// Warnings says where a policy cannot do what it asks for. Whoever applies it is told, and so is "certfence status".
func Warnings(p *policy.Policy, role policy.Role, list Issuers) (warnings []string) {
	enforces := func(mode policy.Mode) bool { return mode == policy.Enforce && !p.Paused }
	if enforces(p.Topology.Mode) && p.Topology.Action == policy.Redirect && p.Topology.Redirect == (policy.RedirectTarget{}) {
		warnings = append(warnings, "topology.action is redirect, but certfence holds instead until topology.redirect is set")
	}
	if target := p.Topology.Redirect.Issuer; target != nil {
		issuers, _ := list()
		if slices.ContainsFunc(issuers, func(issuer cmapi.GenericIssuer) bool {
			return issuer.GetSpec().ACME == nil && policy.IssuerPatterns{patternOf(target)}.Match(idOf(issuer))
		}) {
			warnings = append(warnings, fmt.Sprintf("topology.redirect.issuer: %s is not an ACME issuer, "+
				"so certfence holds instead of redirecting; name an ACME issuer, "+
				"or override the owner's issuer annotation on this cluster", patternOf(target)))
		}
	}
	if enforces(p.Preflight.Mode) && role.ChecksPreflight() {
		issuers, _ := list()
		warnings = append(warnings, preflightWarnings(p.Preflight, issuers)...)
	}
	return warnings
}

func preflightWarnings(config policy.Preflight, issuers []cmapi.GenericIssuer) (warnings []string) {
	var noResolvers, noEdge bool
	var undeclared []string
	authorities := map[string]ca.Authority{}
	for _, issuer := range issuers {
		acme := issuer.GetSpec().ACME
		if acme == nil {
			continue
		}
		authority, found := authorities[acme.Server]
		if !found {
			authority = ca.Find(acme.Server, config.Authorities)
			authorities[acme.Server] = authority
		}
		if authority.PreAuthorized {
			continue
		}
		byHTTP := slices.ContainsFunc(acme.Solvers, func(s cmacme.ACMEChallengeSolver) bool { return s.HTTP01 != nil })
		noResolvers = noResolvers || len(authority.Resolvers(config)) == 0
		noEdge = noEdge || (byHTTP && !authority.Edge(config).Configured())
		if !authority.BuiltIn && !authority.Declared {
			undeclared = append(undeclared, certmanager.DescribeIssuer(idOf(issuer)))
		}
	}
	// The issuers may arrive after the policy.
	if len(authorities) == 0 {
		noResolvers, noEdge = len(config.Resolvers) == 0, !config.Edge.Configured()
	}

	const enforce = "preflight.mode is enforce, but "
	if noResolvers {
		warnings = append(warnings, enforce+"no Order is held until preflight.resolvers is set, "+
			"since the system's resolvers may have a private view")
	}
	if noEdge {
		warnings = append(warnings, enforce+"a name that points elsewhere is not held until preflight.edge is set")
	}
	if len(undeclared) > 0 {
		slices.Sort(undeclared)
		warnings = append(warnings, enforce+"no Order of "+finding.Abridge(undeclared, maxIssuersListed)+
			" is held until its CA is declared in preflight.authorities")
	}
	return warnings
}

// missingIssuers warns of each field that names none of the issuers.
func missingIssuers(p *policy.Policy, issuers []cmapi.GenericIssuer) (warnings []string) {
	check := func(path *field.Path, pattern string) {
		matches := func(issuer cmapi.GenericIssuer) bool { return policy.IssuerPatterns{pattern}.Match(idOf(issuer)) }
		if !slices.ContainsFunc(issuers, matches) {
			warnings = append(warnings, fmt.Sprintf("%s: this cluster has no %s", path, pattern))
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
		check(topology.Child("redirect", "issuer"), patternOf(target))
	}
	for i, exemption := range p.Exemptions {
		checkEach(field.NewPath("exemptions").Index(i).Child("issuers"), exemption.Issuers)
	}

	if more := len(warnings) - maxIssuersListed; more > 0 {
		return append(warnings[:maxIssuersListed], fmt.Sprintf("it lacks %d more of the policy's issuers", more))
	}
	return warnings
}

func patternOf(target *policy.IssuerTarget) string {
	if cmp.Or(target.Kind, cmapi.IssuerKind) == cmapi.IssuerKind {
		return "Issuer/*/" + target.Name
	}
	return "ClusterIssuer/" + target.Name
}
