// Package diagnosis says why a certificate does not issue. It weighs the engine's
// Report against what has happened and what the rest of the fleet shows. scan and
// explain both take their causes from here, so they cannot disagree.
package diagnosis

import (
	"slices"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/history"
	"github.com/certfence/certfence/cmd/internal/judge"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/resolver"
)

// A Diagnoser diagnoses one fleet at one moment. It is safe for concurrent use.
type Diagnoser struct {
	Now time.Time

	resolver *resolver.Resolver
}

// New makes a Diagnoser. Close it when done.
func New(now time.Time) *Diagnoser {
	return &Diagnoser{Now: now, resolver: resolver.New(resolver.Options{})}
}

// Close ends the lookups that are still running.
func (d *Diagnoser) Close() { d.resolver.Close() }

// An Examination diagnoses one cluster. It is safe for concurrent use.
type Examination struct {
	*Diagnoser
	Fleet   *fleet.Fleet
	Cluster *fleet.Cluster

	engine engine.Engine
	// challenges are filed by their Certificate, and strays are the open ones that have none.
	challenges map[types.NamespacedName][]*cmacme.Challenge
	strays     []*cmacme.Challenge
	// running has the Challenges that hold a slot.
	running               map[nameAndType]*cmacme.Challenge
	ingressesGetAddresses bool
	// issuerNamespaces has, for each name, the namespaces with an Issuer of it.
	issuerNamespaces map[string][]string
}

// Examine starts on a cluster.
func (d *Diagnoser) Examine(f *fleet.Fleet, c *fleet.Cluster) *Examination {
	e := &Examination{
		Diagnoser: d, Fleet: f, Cluster: c,
		engine: engine.Engine{
			Role: c.Role, Policy: policyOf(c, f.ControlPlane), Resolver: d.resolver, Now: d.Now,
		},
		challenges:            map[types.NamespacedName][]*cmacme.Challenge{},
		running:               map[nameAndType]*cmacme.Challenge{},
		ingressesGetAddresses: slices.ContainsFunc(cluster.All[*networkingv1.Ingress](c.Store), history.HasAddress),
		issuerNamespaces:      map[string][]string{},
	}
	for _, issuer := range judge.Sorted[*cmapi.Issuer](c.Store) {
		e.issuerNamespaces[issuer.Name] = append(e.issuerNamespaces[issuer.Name], issuer.Namespace)
	}
	for _, challenge := range c.Challenges {
		if cert := c.CertificateOf(challenge); cert.Name != "" {
			key := client.ObjectKeyFromObject(cert)
			e.challenges[key] = append(e.challenges[key], challenge)
		} else if history.Unfinished(challenge) {
			e.strays = append(e.strays, challenge)
		}
	}
	for _, challenge := range judge.Sorted[*cmacme.Challenge](c.Store) {
		if challenge.Status.Processing {
			e.running[nameAndType{challenge.Spec.DNSName, challenge.Spec.Type}] = challenge
		}
	}
	return e
}

// policyOf is the cluster's own, except that a member that says nothing of DNS
// uses the control plane's settings: the fleet has one edge.
func policyOf(c, hub *fleet.Cluster) *policy.Policy {
	p := *c.Policy
	if hub == nil {
		return &p
	}
	own, shared := &p.Preflight, hub.Policy.Preflight
	if len(own.Resolvers) == 0 {
		own.Resolvers = shared.Resolvers
	}
	if !isConfigured(own.Edge) {
		own.Edge = shared.Edge
	}
	if len(own.Authorities) == 0 {
		own.Authorities = shared.Authorities
	}
	return &p
}

// Policy is the one that the cluster is judged by.
func (e *Examination) Policy() *policy.Policy { return e.engine.Policy }

// MadeByShim reports whether one of cert-manager's shims made the Certificate.
func (e *Examination) MadeByShim(cert *cmapi.Certificate) bool {
	return certmanager.ShimOf(cert, e.Cluster.Store.View()) != ""
}

// issuedOnControlPlane reports whether the control plane has a Certificate for this member's Secret.
func (e *Examination) issuedOnControlPlane(secret types.NamespacedName) bool {
	hub := e.Fleet.ControlPlane
	return hub != nil && hub != e.Cluster && hub.Issuing(secret) != nil
}

func secretOf(cert *cmapi.Certificate) types.NamespacedName {
	return types.NamespacedName{Namespace: cert.Namespace, Name: cert.Spec.SecretName}
}
