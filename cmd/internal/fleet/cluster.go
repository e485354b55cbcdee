package fleet

import (
	"slices"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	"github.com/karmada-io/karmada/pkg/util/names"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
)

// A Cluster is one cluster's snapshot.
type Cluster struct {
	// Name is that of the member, the context or the dump.
	Name string
	// KarmadaName is a member's name on the control plane.
	KarmadaName string
	Role        policy.Role
	// Err says why the cluster could not be read. It is then empty.
	Err    error
	Reader *cluster.Snapshot
	// Store is the Reader's.
	Store *cluster.Store
	// Client and Config are nil for a dump.
	Client client.Client
	Config *rest.Config

	Policy *policy.Policy
	// PolicyErr says why Policy may lack some of the cluster's own.
	PolicyErr error

	// Certificates, Challenges, Hosts and Ingresses are those in the fleet's namespace, in order.
	Certificates []*cmapi.Certificate
	Challenges   []*cmacme.Challenge
	Hosts        []*certmanager.Host
	Ingresses    []*networkingv1.Ingress

	byDNSName map[types.NamespacedName][]*cmapi.Certificate
	// skipped are the kinds that a rule needed and could not see.
	skipped []cluster.Kind
	// mayLackProxy is true of a member in pull mode that is read through the control plane.
	mayLackProxy bool
}

// summary is what is kept of a cluster once it has been examined.
func (c *Cluster) summary() *Cluster {
	reader := c.Reader.Release()
	return &Cluster{
		Name: c.Name, KarmadaName: c.KarmadaName, Role: c.Role, Err: c.Err, Reader: reader, Store: reader.Store,
		Client: c.Client, Config: c.Config, Policy: c.Policy, PolicyErr: c.PolicyErr, skipped: c.skipped,
	}
}

func (c *Cluster) index(namespace string) {
	c.Certificates = within(namespace, cluster.All[*cmapi.Certificate](c.Store))
	c.Challenges = within(namespace, cluster.All[*cmacme.Challenge](c.Store))
	c.Hosts = within(namespace, hosts(c.Store))
	c.Ingresses = within(namespace, cluster.All[*networkingv1.Ingress](c.Store))

	c.byDNSName = map[types.NamespacedName][]*cmapi.Certificate{}
	for _, cert := range cluster.All[*cmapi.Certificate](c.Store) {
		for _, name := range certmanager.Names(cert) {
			key := types.NamespacedName{Namespace: cert.Namespace, Name: name}
			c.byDNSName[key] = append(c.byDNSName[key], cert)
		}
	}
}

func hosts(store *cluster.Store) (found []*certmanager.Host) {
	for _, kind := range []cluster.Kind{cluster.Gateway, cluster.ListenerSet} {
		for _, object := range store.Objects(kind) {
			found = append(found, certmanager.FindHost(store.View(), string(kind), object.GetNamespace(), object.GetName()))
		}
	}
	return found
}

func within[T metav1.Object](namespace string, objects []T) []T {
	return slices.DeleteFunc(objects, func(object T) bool {
		return namespace != "" && object.GetNamespace() != namespace
	})
}

// Owned gives the objects of one type that an object controls, in order.
func Owned[T client.Object](c *Cluster, owner metav1.Object) []T {
	return cluster.Owned[T](c.Store.View(), owner)
}

// Certificate gives the Certificate of that name, or nil.
func (c *Cluster) Certificate(namespace, name string) *cmapi.Certificate {
	return cluster.Get[*cmapi.Certificate](c.Store.View(), namespace, name)
}

// CertificateOf gives the Certificate as a Challenge's Order asks for it. Where
// the chain of owners is broken, as in a dump without Orders, it goes by name
// and issuer, and failing that makes up a nameless one.
func (c *Cluster) CertificateOf(challenge *cmacme.Challenge) *cmapi.Certificate {
	if cert := c.Store.View().CertificateOfChallenge(challenge); cert != nil {
		return cert
	}
	name := certmanager.ChallengeName(challenge)
	madeUp := &cmapi.Certificate{
		ObjectMeta: metav1.ObjectMeta{Namespace: challenge.Namespace},
		Spec:       cmapi.CertificateSpec{DNSNames: []string{name}, IssuerRef: challenge.Spec.IssuerRef},
	}
	for _, cert := range c.byDNSName[types.NamespacedName{Namespace: challenge.Namespace, Name: name}] {
		if certmanager.IssuerOf(cert) == certmanager.IssuerOf(madeUp) {
			return cert
		}
	}
	return madeUp
}

// deliveredTo reads the cluster's name off what Karmada has delivered to it.
func (c *Cluster) deliveredTo() string {
	for _, kind := range cluster.Kinds(cluster.ForChecks) {
		for _, object := range c.Store.Objects(kind) {
			workNamespace := object.GetAnnotations()[workv1alpha2.WorkNamespaceAnnotation]
			if name, err := names.GetClusterName(workNamespace); err == nil {
				return name
			}
		}
	}
	return ""
}

// Controller gives the object of one type that controls another, or nil if that is gone.
func Controller[T client.Object](c *Cluster, child metav1.Object) T {
	return cluster.Controller[T](c.Store.View(), child)
}
