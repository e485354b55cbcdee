package fix

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/judge"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/issuance"
)

// A plan is fix's JSON. docs/commands.md describes each field.
type plan struct {
	Overrides []*override `json:"overrides"`
	Deletions []*deletion `json:"deletions"`
	LeftAlone []leftAlone `json:"leftAlone"`
	Applied   bool        `json:"applied"`
}

// An override takes the issuer annotation off one Gateway or ListenerSet, on some members.
type override struct {
	Kind      string   `json:"kind"`
	Namespace string   `json:"namespace"`
	Name      string   `json:"name"`
	Policy    string   `json:"policy"`
	Members   []string `json:"members"`
	Error     string   `json:"error,omitempty"`
}

// A deletion is that of one doomed Certificate.
type deletion struct {
	Cluster    string        `json:"cluster"`
	Namespace  string        `json:"namespace"`
	Name       string        `json:"name"`
	UID        types.UID     `json:"uid"`
	Reason     policy.Reason `json:"reason"`
	Challenges int           `json:"challenges"`
	Deleted    bool          `json:"deleted"`
	Error      string        `json:"error,omitempty"`

	// secrets are those that it might take with it.
	secrets []string
	// challengeUIDs are those that should go with it.
	challengeUIDs []types.UID
	// after is the override that must come first, or nil if the annotation is off already.
	after *override
}

// leftAlone is a Gateway, a ListenerSet or a whole cluster that fix does not touch.
type leftAlone struct {
	Cluster   string `json:"cluster"`
	Kind      string `json:"kind,omitempty"`
	Namespace string `json:"namespace,omitempty"`
	Name      string `json:"name,omitempty"`
	objection `json:",inline"`
}

// An objection is why something is left alone.
type objection struct {
	Reason  string `json:"reason"`
	Message string `json:"message"`
}

func object(reason, format string, args ...any) *objection {
	return &objection{Reason: reason, Message: fmt.Sprintf(format, args...)}
}

// A request is all that one issuer annotation has the shim do. An override stops all of it or none.
type request struct {
	// host has the annotation, or had it.
	host *issuance.Host
	// certs are those that exist and, with no UID, those that the shim would make.
	certs []*cmapi.Certificate
}

type hostKey struct{ kind, namespace, name string }

func keyOf(host *issuance.Host) hostKey {
	return hostKey{host.Kind, host.GetNamespace(), host.GetName()}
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
	return made, ctx.Err()
}

// requestsOn groups a member's shim Certificates by the annotation behind them.
func requestsOn(member *fleet.Cluster, namespace string) (requests []request) {
	index := map[hostKey]int{}
	// A ListenerSet in any namespace may inherit the annotation, and has a say in its removal.
	for _, host := range judge.Hosts(member.Store) {
		certs := shimCertificates(member, host)
		if host.Kind == issuance.ListenerSetKind && !annotated(host) && host.Gateway != nil && annotated(host.Gateway) {
			host = issuance.FindHost(member.Store.View(), issuance.GatewayKind, host.Gateway.Namespace, host.Gateway.Name)
		}
		if len(certs) == 0 || namespace != "" && host.GetNamespace() != namespace {
			continue
		}
		i, found := index[keyOf(host)]
		if !found {
			i, index[keyOf(host)], requests = len(requests), len(requests), append(requests, request{host: host})
		}
		requests[i].certs = append(requests[i].certs, certs...)
	}
	return requests
}

func shimCertificates(member *fleet.Cluster, host *issuance.Host) []*cmapi.Certificate {
	certs := slices.DeleteFunc(fleet.Owned[*cmapi.Certificate](member, host), func(cert *cmapi.Certificate) bool {
		return !issuance.MadeByShim(cert, member.Store.View()) || issuance.Propagated(cert)
	})
	for _, wanted := range host.ShimCertificates() {
		if !slices.ContainsFunc(certs, func(cert *cmapi.Certificate) bool { return cert.Name == wanted.Name }) {
			certs = append(certs, wanted)
		}
	}
	return certs
}

// objectToShared spares a request that shares a Certificate with one that is
// left alone, whose shim would only make it again.
func objectToShared(requests []request, objections []*objection) {
	stays := map[types.NamespacedName]*issuance.Host{}
	for i, r := range requests {
		for _, cert := range r.certs {
			if objections[i] != nil {
				stays[types.NamespacedName{Namespace: cert.Namespace, Name: cert.Name}] = r.host
			}
		}
	}
	for i, r := range requests {
		for _, cert := range r.certs {
			if host := stays[types.NamespacedName{Namespace: cert.Namespace, Name: cert.Name}]; host != nil && objections[i] == nil {
				objections[i] = object(sharedCertificate, "%s, which is left alone, also asks for Certificate %s", fleet.Describe(host), cert.Name)
			}
		}
	}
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
