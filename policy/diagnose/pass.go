// Package diagnose finds out why a certificate fails, or will. It takes the engine's findings, runs the
// rules in rules.go over the cluster's statuses and Secrets, and ranks all of them into one cause.
// The leader and the commands share it, so they cannot disagree.
package diagnose

import (
	"context"
	"slices"
	"sync"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
)

// Input is a cluster to diagnose.
type Input struct {
	// Engine has the cluster's role and policy, the resolver and the time. With no resolver, DNS is left out.
	engine.Engine
	ClusterName string
	Reader      cluster.Reader
	// PolicyIncomplete is true if some of the cluster's policy could not be read.
	PolicyIncomplete bool
	// Namespace narrows what is reported, unless it is empty.
	Namespace string
	// Karmada is set for a member whose control plane was read.
	Karmada Karmada
}

// Karmada is the control plane, as one member's rules see it.
type Karmada interface {
	cluster.Reader
	// Pass is the control plane's own, which all members share.
	Pass() *Pass
	// Sends reports whether Karmada sends one of the member's objects to it.
	Sends(kind string, object metav1.Object) bool
	// Undelivered says what keeps the control plane's Secret from reaching the member, if anything does.
	// The user is the object that needs it.
	Undelivered(ctx context.Context, secret types.NamespacedName, user string) finding.Finding
	// Original returns the control plane's object, or nil.
	Original(key cluster.Key) metav1.Object
	// Removal returns the override policy that takes the issuer annotation off the member's copy of an owner.
	Removal(owner cluster.Key) (Removal, bool)
	// Advice returns what ends a shim's Certificate, or nil if nothing that its owner serves is supplied from elsewhere.
	Advice(cert *cmapi.Certificate) *Advice
}

// A Pass diagnoses one cluster at one moment. It is safe for concurrent use.
type Pass struct {
	Input
	ctx context.Context

	// These cover the whole cluster, so each is worked out when a rule first asks for it.
	Controller            func() *certmanager.Controller
	workloads             func() map[certmanager.Program][]certmanager.Workload
	challenges            func() *challengeIndex
	certificatesByName    func() map[types.NamespacedName][]*cmapi.Certificate
	ingressesGetAddresses func() bool
	issuerNamespaces      func() map[string][]string
	likelySources         func() map[string][]*cmapi.Certificate
	uses                  func() map[types.NamespacedName]*use

	// secrets has a function that returns each *Secret, and parsed has each *x509.Certificate by its DER.
	secrets, parsed sync.Map

	// skipped has each kind that a rule needed and could not see.
	skipped sync.Map
}

// NewPass starts a pass. Its reads and lookups end with the context.
func NewPass(ctx context.Context, in Input) *Pass {
	p := &Pass{Input: in, ctx: ctx}
	p.Controller, p.workloads = sync.OnceValue(p.readController), sync.OnceValue(p.findWorkloads)
	p.challenges = sync.OnceValue(p.indexChallenges)
	p.certificatesByName = sync.OnceValue(p.indexCertificates)
	p.issuerNamespaces = sync.OnceValue(p.indexIssuers)
	p.likelySources, p.uses = sync.OnceValue(p.indexLikelySources), sync.OnceValue(p.indexUses)
	p.ingressesGetAddresses = sync.OnceValue(func() bool {
		return slices.ContainsFunc(cluster.List[*networkingv1.Ingress](p.View(), ""), hasAddress)
	})
	return p
}

// View returns a new view of the cluster, so that one read that fails does not end the others.
func (p *Pass) View() *cluster.View { return p.Reader.View(p.ctx) }

// MadeByShim reports whether one of cert-manager's shims made the Certificate.
func (p *Pass) MadeByShim(cert *cmapi.Certificate) bool {
	return certmanager.ShimOf(cert, p.View()) != ""
}

// IssuedOnControlPlane returns the control plane's Certificate for a member's Secret, or nil.
func (p *Pass) IssuedOnControlPlane(secret types.NamespacedName) *cmapi.Certificate {
	if p.Karmada == nil {
		return nil
	}
	return certmanager.WriterOf(p.Karmada.View(p.ctx), secret)
}

// controlPlane is nil unless this is a member, and its control plane was read.
func (p *Pass) controlPlane() *Pass {
	if p.Karmada == nil {
		return nil
	}
	return p.Karmada.Pass()
}

func (p *Pass) reportsOn(namespace string) bool { return p.Namespace == "" || p.Namespace == namespace }

func (p *Pass) isControlPlane() bool { return p.Role == policy.ControlPlane }

// lookupsAtOnce is high because a diagnosis mostly waits for DNS.
const lookupsAtOnce = 256

// each maps items concurrently, and keeps their order. If the context ends, the remaining results are zero.
func each[In, Out any](ctx context.Context, items []In, convert func(In) Out) []Out {
	results := make([]Out, len(items))
	workers := min(lookupsAtOnce, len(items))
	var group sync.WaitGroup
	for first := range workers {
		group.Go(func() {
			for i := first; i < len(items) && ctx.Err() == nil; i += workers {
				results[i] = convert(items[i])
			}
		})
	}
	group.Wait()
	return results
}
