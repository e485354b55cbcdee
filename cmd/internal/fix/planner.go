package fix

import (
	"cmp"
	"context"
	"slices"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/judge"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/engine"
)

// A planner decides what is safe to fix. It writes nothing.
type planner struct {
	fleet *fleet.Fleet
	now   time.Time
}

func (p *planner) judge(ctx context.Context, member *fleet.Cluster, cert *cmapi.Certificate) policy.Decision {
	return engine.Engine{Role: policy.Member, Policy: member.Policy, Now: p.now}.Topology(cert, member.View(ctx))
}

func (p *planner) makePlan(ctx context.Context) (*plan, error) {
	made := &plan{Overrides: []*override{}, Deletions: []*deletion{}, LeftAlone: []leftAlone{}}
	overrides := map[hostKey]*override{}
	for _, member := range p.fleet.Clusters {
		if member == p.fleet.ControlPlane {
			continue
		}
		if err := cmp.Or(member.Err, member.PolicyErr); err != nil {
			made.LeftAlone = append(made.LeftAlone, leftAlone{Cluster: member.Name, objection: *object(unreadable, "%v", err)})
			continue
		}
		requests := requestsOn(member, p.fleet.Namespace)
		objections, err := judge.Each(ctx, requests, func(r request) *objection { return p.objectTo(ctx, member, r) })
		if err != nil {
			return nil, err
		}
		objectToShared(requests, objections)
		var owned map[types.UID][]string
		for i, r := range requests {
			key := keyOf(r.host)
			if objections[i] != nil {
				made.LeftAlone = append(made.LeftAlone, leftAlone{member.Name, key.kind, key.namespace, key.name, *objections[i]})
				continue
			}
			var after *override
			if annotated(r.host) {
				if overrides[key] == nil {
					overrides[key] = &override{Kind: key.kind, Namespace: key.namespace, Name: key.name, Policy: policyName(key)}
					made.Overrides = append(made.Overrides, overrides[key])
				}
				after = overrides[key]
				after.Members = append(after.Members, member.KarmadaName)
			}
			if owned == nil {
				owned = servingSecretsByOwner(ctx, member)
			}
			made.Deletions = append(made.Deletions, p.deletions(ctx, member, r, after, owned)...)
		}
	}
	slices.SortFunc(made.Deletions, func(a, b *deletion) int {
		return cmp.Or(cmp.Compare(a.Cluster, b.Cluster), cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return made, ctx.Err()
}

func (p *planner) deletions(ctx context.Context, member *fleet.Cluster, r request, after *override, owned map[types.UID][]string) (deletions []*deletion) {
	for _, cert := range r.certs {
		if member.Certificate(cert.Namespace, cert.Name) != cert {
			continue // the shim has not made it
		}
		d := &deletion{
			Cluster: member.Name, Namespace: cert.Namespace, Name: cert.Name, UID: cert.UID, Reason: p.judge(ctx, member, cert).Reason,
			secrets: slices.Compact(slices.Sorted(slices.Values(append([]string{cert.Spec.SecretName}, owned[cert.UID]...)))), after: after,
		}
		for _, request := range fleet.Owned[*cmapi.CertificateRequest](member, cert) {
			for _, order := range fleet.Owned[*cmacme.Order](member, request) {
				for _, challenge := range fleet.Owned[*cmacme.Challenge](member, order) {
					d.challengeUIDs = append(d.challengeUIDs, challenge.UID)
				}
			}
		}
		d.Challenges = len(d.challengeUIDs)
		deletions = append(deletions, d)
	}
	return deletions
}

// servingSecretsByOwner names the listeners' Secrets that each object owns.
func servingSecretsByOwner(ctx context.Context, member *fleet.Cluster) map[types.UID][]string {
	// The caller reports a context that has ended, and a Certificate's own Secret is read again before it is deleted.
	secrets, _ := judge.Each(ctx, member.TLSListeners(), func(listener fleet.TLSListener) client.Object {
		secret, _ := member.Secret(ctx, listener.Secret)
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
