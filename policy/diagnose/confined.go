package diagnose

import (
	"net/url"
	"slices"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/stored"
)

// This file makes up for what a user who is confined to one namespace cannot read.

// standInName is no valid name, so no ClusterIssuer has it.
const standInName = "(assumed)"

// standIns returns a ClusterIssuer in place of one that is out of sight, if the subject shows how it is solved.
// A Challenge has its solver. A request that nobody has made is taken to use HTTP-01, or DNS-01 for a wildcard.
func (p *Pass) standIns(subject engine.Subject) []client.Object {
	id := certmanager.IssuerOf(subject.Certificate)
	assumed := subject.Challenge == nil && subject.Certificate.Name == ""
	if id.Kind != cmapi.ClusterIssuerKind || (subject.Challenge == nil && !assumed) {
		return nil
	}
	view := p.View()
	if id.Name != standInName && (view.Issuer(id) != nil || view.Err() == nil) {
		return nil
	}
	acme := &cmacme.ACMEIssuer{Solvers: []cmacme.ACMEChallengeSolver{
		{HTTP01: &cmacme.ACMEChallengeSolverHTTP01{}}, {DNS01: &cmacme.ACMEChallengeSolverDNS01{}},
	}}
	if challenge := subject.Challenge; challenge != nil {
		acme.Solvers = []cmacme.ACMEChallengeSolver{challenge.Spec.Solver}
		if address, err := url.Parse(challenge.Spec.URL); err == nil {
			acme.Server = (&url.URL{Scheme: address.Scheme, Host: address.Host, Path: "/directory"}).String()
		}
	}
	issuer := &cmapi.ClusterIssuer{ObjectMeta: metav1.ObjectMeta{Name: id.Name}}
	issuer.Spec.ACME = acme
	return []client.Object{issuer}
}

// withPublished adds the findings that certfence has published in the Certificate's annotation.
// Unlike the user, it can read the issuer and the policy.
func (p *Pass) withPublished(outcome finding.Outcome, subject engine.Subject) finding.Outcome {
	cert := cluster.Get[*cmapi.Certificate](p.View(), subject.Certificate.Namespace, subject.Certificate.Name)
	if cert == nil || (!p.PolicyIncomplete && p.View().Visible(cluster.ClusterIssuer, "")) {
		return outcome
	}
	wanted := certmanager.Names(cert)
	if subject.Challenge != nil {
		wanted = []string{certmanager.ChallengeName(subject.Challenge)}
	}
	names, changed := slices.Clone(outcome.Names), false
	for _, published := range stored.ReadPreflight(cert.Annotations).Names() {
		i := slices.IndexFunc(names, func(name finding.NameFinding) bool { return name.Name == published.Name })
		switch {
		case !slices.Contains(wanted, published.Name):
		case i < 0 && outcome.Reason == finding.NotSynced:
			names, changed = append(names, published), true
		case i >= 0 && (names[i].Verdict == finding.Unknown || names[i].Reason == published.Reason):
			names[i], changed = published, true
		}
	}
	if !changed {
		return outcome
	}
	return finding.Worst(names)
}
