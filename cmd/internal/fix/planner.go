package fix

import (
	"context"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/diagnose"
	"github.com/certfence/certfence/policy/engine"
)

// A planner decides which of one member's issuer annotations are safe to take off. It writes nothing.
type planner struct {
	*fleet.Fleet
	member *fleet.Cluster
	engine engine.Engine
}

// newPlanner uses the member's policy, except for what only says how the webhook acts.
func newPlanner(f *fleet.Fleet, member *fleet.Cluster) *planner {
	p := *member.Policy
	p.Topology.Mode, p.Topology.Shims = policy.Enforce, []policy.Shim{policy.GatewayShim, policy.IngressShim}
	// That a solver is served by other means is no reason to issue a certificate twice.
	p.Topology.ExternallySolvedIssuers = nil
	if p.Topology.Action == policy.Reject {
		// Either stops the Certificate, and Hold is decided without reading its siblings.
		p.Topology.Action = policy.Hold
	}
	return &planner{Fleet: f, member: member, engine: engine.Engine{Role: policy.Member, Policy: &p, Now: f.Now}}
}

// requests returns the member's requests, each with its blocker if it has one. It returns none if the context ends.
func (p *planner) requests(ctx context.Context) []*request {
	requests := requestsOn(p.member, p.Namespace)
	blockers, err := fleet.Each(ctx, requests, func(r *request) *why { return p.blocker(ctx, r) })
	if err != nil {
		return nil
	}
	for i, r := range requests {
		r.blocker = blockers[i]
	}
	blockShared(requests)
	return requests
}

// planMember returns the member's share of the plan.
func planMember(ctx context.Context, p *planner) *plan {
	made := &plan{ownerKinds: map[string][]cluster.Kind{p.member.Name: ownerKindsOn(p.member)}}
	if p.member.Client != nil && !p.member.Reader.Visible(cluster.Ingress, p.Namespace) {
		made.Notes = append(made.Notes, "The Ingresses of "+p.member.Name+" could not be listed, so none was examined.")
	}
	var ownedSecrets map[types.UID][]string
	for _, r := range p.requests(ctx) {
		if r.blocker != nil {
			made.LeftAlone = append(made.LeftAlone, leave(p.member.Name, r.key, r.blocker))
			continue
		}
		var after *override
		if annotated(r.key.Kind, r.owner) {
			after = newOverride(p.ControlPlane.Store.Get(r.key), p.member.KarmadaName)
			made.Overrides = append(made.Overrides, after)
		}
		if ownedSecrets == nil {
			ownedSecrets = p.servedSecretsByOwner(ctx)
		}
		for _, cert := range r.certs {
			if exists(p.member, cert) {
				d := p.deletion(cert, ownedSecrets[cert.UID])
				d.Reason, d.after = r.reasons[cert], after
				made.Deletions = append(made.Deletions, d)
			}
		}
	}
	p.planTakeBacks(made)
	return made
}

func (p *planner) deletion(cert *cmapi.Certificate, ownedSecrets []string) *deletion {
	d := &deletion{
		Cluster: p.member.Name, Namespace: cert.Namespace, Name: cert.Name, UID: cert.UID,
		secrets: sets.List(sets.New(ownedSecrets...).Insert(cert.Spec.SecretName)),
	}
	for _, request := range cluster.Owned[*cmapi.CertificateRequest](p.member.Store.View(), cert) {
		for _, order := range cluster.Owned[*cmacme.Order](p.member.Store.View(), request) {
			for _, challenge := range cluster.Owned[*cmacme.Challenge](p.member.Store.View(), order) {
				d.challengeUIDs = append(d.challengeUIDs, challenge.UID)
			}
		}
	}
	d.Challenges = len(d.challengeUIDs)
	return d
}

// servedSecretsByOwner names the listeners' Secrets that each object owns.
func (p *planner) servedSecretsByOwner(ctx context.Context) map[types.UID][]string {
	// The walk reports a context that has ended, and a Certificate's own Secret is read again before it is deleted.
	listeners := diagnose.TLSListeners(p.member.Store.View(), p.Namespace)
	secrets, _ := fleet.Each(ctx, listeners, func(l *diagnose.Listener) metav1.Object {
		secret, _ := p.member.Reader.View(ctx).Secret(l.Secret.Namespace, l.Secret.Name)
		return secret
	})
	owned := map[types.UID][]string{}
	for _, secret := range secrets {
		if secret != nil {
			for _, owner := range secret.GetOwnerReferences() {
				owned[owner.UID] = append(owned[owner.UID], secret.GetName())
			}
		}
	}
	return owned
}
