package fix

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/judge"
	"github.com/certfence/certfence/policy/cluster"
)

// A planner decides which annotations are safe to take off. It writes nothing.
type planner struct {
	fleet  *fleet.Fleet
	stored *storedOverrides
	now    time.Time
}

func newPlanner(ctx context.Context, f *fleet.Fleet) (*planner, error) {
	if f.ControlPlane == nil {
		return nil, noControlPlane(f)
	}
	stored, err := readOverrides(f)
	if err != nil {
		return nil, fmt.Errorf("reading the control plane's override policies: %w", err)
	}
	return &planner{fleet: f, stored: stored, now: time.Now()}, nil
}

func noControlPlane(f *fleet.Fleet) error {
	for _, c := range f.Clusters {
		if c.Err != nil {
			return fmt.Errorf("fix needs the Karmada control plane, and cannot read %s: %w", c.Name, c.Err)
		}
	}
	return errors.New("fix needs the Karmada control plane; give its --context, or its dump with -f")
}

func (p *planner) newPlan() *plan {
	made := newPlan()
	if p.stored.forbidden != nil {
		made.Notes = append(made.Notes, "Existing overrides were not checked: "+p.stored.forbidden.Error())
	}
	return made
}

// readableMembers gives the members that can be examined, and records the others as left alone.
func (p *planner) readableMembers(made *plan) []*fleet.Cluster {
	return made.readable(filter(p.fleet.Clusters, func(c *fleet.Cluster) bool { return c != p.fleet.ControlPlane }))
}

// readable gives the clusters that could be read with their whole policy, and records the others as left alone.
func (p *plan) readable(clusters []*fleet.Cluster) (readable []*fleet.Cluster) {
	for _, c := range clusters {
		if err := cmp.Or(c.Err, c.PolicyErr); err != nil {
			p.LeftAlone = append(p.LeftAlone, leave(c.Name, cluster.Key{}, because(unreadable, "%v", err)))
		} else {
			readable = append(readable, c)
		}
	}
	return readable
}

// examine gives a member's requests, each with its objection if it has one.
func (p *planner) examine(ctx context.Context, member *fleet.Cluster) ([]*request, error) {
	requests := requestsOn(member, p.fleet.Namespace)
	objections, err := judge.Each(ctx, requests, func(r *request) *why { return p.objectTo(ctx, member, r) })
	if err != nil {
		return nil, err
	}
	for i, r := range requests {
		r.objection = objections[i]
	}
	objectToShared(requests)
	return requests, nil
}

func (p *planner) planOverrides(ctx context.Context) (*plan, error) {
	made := p.newPlan()
	overrides := map[cluster.Key]*override{}
	for _, member := range p.readableMembers(made) {
		requests, err := p.examine(ctx, member)
		if err != nil {
			return nil, err
		}
		if member.Client != nil && !member.Lists(cluster.Ingress, p.fleet.Namespace) {
			made.Notes = append(made.Notes,
				"The Ingresses of "+member.Name+" could not be listed, so none was examined.")
		}
		ownedSecrets := sync.OnceValue(func() map[types.UID][]string { return servingSecretsByOwner(ctx, member) })
		for _, r := range requests {
			if r.objection != nil {
				made.LeftAlone = append(made.LeftAlone, leave(member.Name, r.key, r.objection))
				continue
			}
			var after *override
			if annotated(r.key.Kind, r.owner) {
				after = overrides[r.key]
				if after == nil {
					after = newOverride(r.key)
					overrides[r.key] = after
					made.Overrides = append(made.Overrides, after)
				}
				after.Members = append(after.Members, member.KarmadaName)
			}
			made.Deletions = append(made.Deletions, deletionsFor(member, r, after, ownedSecrets())...)
		}
	}
	slices.SortFunc(made.Deletions, func(a, b *deletion) int {
		return cmp.Or(
			cmp.Compare(a.Cluster, b.Cluster),
			cmp.Compare(a.Namespace, b.Namespace),
			cmp.Compare(a.Name, b.Name))
	})
	p.planRemovals(ctx, made)
	return made, ctx.Err()
}

func newOverride(owner cluster.Key) *override {
	return &override{Kind: owner.Kind, Namespace: owner.Namespace, Name: owner.Name, Policy: policyName(owner)}
}

func deletionsFor(member *fleet.Cluster, r *request, after *override, ownedSecrets map[types.UID][]string) []*deletion {
	var deletions []*deletion
	for _, cert := range r.certs {
		if !exists(member, cert) {
			continue
		}
		d := &deletion{
			Cluster: member.Name, Namespace: cert.Namespace, Name: cert.Name, UID: cert.UID, Reason: r.reasons[cert],
			secrets: sets.List(sets.New(ownedSecrets[cert.UID]...).Insert(cert.Spec.SecretName)), after: after,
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
