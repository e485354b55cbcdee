package fix

import (
	"cmp"
	"context"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// A request is the Certificates that one issuer annotation asks a shim for. An override stops all or none.
type request struct {
	// owner has the annotation, or had it.
	owner metav1.Object
	key   cluster.Key
	// gateway is the parent of an owner that is a ListenerSet.
	gateway *gwapi.Gateway
	// certs are those that exist and, with no UID, those that the shim would make.
	certs []*cmapi.Certificate
	// unpredicted says why certs may lack some that the shim would make.
	unpredicted string

	// reasons say why each Certificate must go.
	reasons map[*cmapi.Certificate]finding.Reason
	blocker *why
}

// requestsOn groups a member's shim Certificates by the annotation behind them.
func requestsOn(member *fleet.Cluster, namespace string) (requests []*request) {
	byKey := map[cluster.Key]*request{}
	// A ListenerSet in any namespace may inherit the annotation, and has a say in its removal.
	for _, owner := range member.Store.Owners() {
		r := newRequest(owner)
		if namespace != "" && r.key.Namespace != namespace {
			continue
		}
		certs, unpredicted := shimCertificates(member, owner)
		if len(certs) == 0 && unpredicted == "" {
			continue
		}
		if byKey[r.key] == nil {
			byKey[r.key], requests = r, append(requests, r)
		}
		r = byKey[r.key]
		r.certs, r.unpredicted = append(r.certs, certs...), cmp.Or(r.unpredicted, unpredicted)
	}
	return requests
}

// newRequest is for the owner, or for the Gateway whose annotation it inherits.
func newRequest(owner *certmanager.Owner) *request {
	r := &request{owner: owner.Object, reasons: map[*cmapi.Certificate]finding.Reason{}}
	kind := cluster.Kind(owner.Kind)
	if kind == cluster.ListenerSet {
		r.gateway = owner.Gateway
	}
	if r.gateway != nil && !annotated(kind, owner) && annotated(cluster.Gateway, r.gateway) {
		kind, r.owner, r.gateway = cluster.Gateway, r.gateway, nil
	}
	r.key = cluster.Key{Kind: kind, Namespace: r.owner.GetNamespace(), Name: r.owner.GetName()}
	return r
}

func shimCertificates(member *fleet.Cluster, owner *certmanager.Owner) (certs []*cmapi.Certificate, unpredicted string) {
	made := sets.New[string]()
	for _, cert := range cluster.Owned[*cmapi.Certificate](member.Store.View(), owner.Object) {
		if certmanager.ShimOf(cert, member.Store.View()) != "" && !certmanager.Propagated(cert) {
			certs = append(certs, cert)
			made.Insert(cert.Name)
		}
	}
	for _, wanted := range owner.Requests() {
		switch {
		case made.Has(wanted.Certificate.Name), wanted.Fault.Verdict == finding.Fail:
		case wanted.Fault.Reason != "":
			unpredicted = wanted.Fault.Message
		default:
			certs = append(certs, wanted.Certificate)
		}
	}
	return certs, unpredicted
}

func annotated(kind cluster.Kind, owner metav1.Object) bool {
	return len(certmanager.ActiveTriggers(kind, owner)) > 0
}

// storedAs returns the member's Certificate of that name, or nil. It is cert itself unless that is only predicted.
func storedAs(member *fleet.Cluster, cert *cmapi.Certificate) *cmapi.Certificate {
	return cluster.Get[*cmapi.Certificate](member.Store.View(), cert.Namespace, cert.Name)
}

func exists(member *fleet.Cluster, cert *cmapi.Certificate) bool {
	return storedAs(member, cert) == cert
}

func ownerKindsOn(member *fleet.Cluster) []cluster.Kind {
	kinds := sets.New[cluster.Kind]()
	for _, owner := range member.Store.Owners() {
		kinds.Insert(cluster.Kind(owner.Kind))
	}
	return sets.List(kinds)
}

// readOwners lists again the kinds of which the plan saw an object. They are served, so a 404 is an error.
// Only Ingresses are narrowed to the namespace, since the other kinds can affect one from outside.
func readOwners(ctx context.Context, member client.Reader, kinds []cluster.Kind, namespace string) (*cluster.Store, error) {
	owners := &cluster.Store{}
	for _, kind := range kinds {
		var within client.InNamespace
		if kind == cluster.Ingress {
			within = client.InNamespace(namespace)
		}
		objects, err := cluster.ListNow(ctx, member, kind, within)
		if err != nil {
			return nil, err
		}
		owners.Add(objects...)
	}
	return owners, nil
}

func wantedByShims(owners *cluster.Store) sets.Set[types.NamespacedName] {
	wanted := sets.New[types.NamespacedName]()
	for _, owner := range owners.Owners() {
		for _, r := range owner.Requests() {
			if r.Fault.Verdict != finding.Fail {
				wanted.Insert(client.ObjectKeyFromObject(r.Certificate))
			}
		}
	}
	return wanted
}
