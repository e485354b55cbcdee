package fleet

import (
	"reflect"
	"slices"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	"github.com/karmada-io/karmada/pkg/util/names"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/cmd/internal/judge"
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
	Err error
	// Client and Config are nil for a dump.
	Client client.Client
	Config *rest.Config
	Store  *cluster.Store

	Policy *policy.Policy
	// PolicyErr says why Policy may lack some of the cluster's own.
	PolicyErr error

	// Certificates, Challenges, Hosts and Ingresses are those in the fleet's namespace, in order.
	Certificates []*cmapi.Certificate
	Challenges   []*cmacme.Challenge
	Hosts        []*certmanager.Host
	Ingresses    []*networkingv1.Ingress

	gaps      gaps
	reads     singleReads
	bySecret  map[types.NamespacedName]*cmapi.Certificate
	byDNSName map[types.NamespacedName][]*cmapi.Certificate
	children  map[ownerKey][]client.Object
	// mayLackProxy is true of a member in pull mode that is read through the control plane.
	mayLackProxy bool
}

// summary is what is kept of a cluster once it has been examined.
func (c *Cluster) summary() *Cluster {
	return &Cluster{
		Name: c.Name, KarmadaName: c.KarmadaName, Role: c.Role, Err: c.Err,
		Client: c.Client, Config: c.Config, Store: &cluster.Store{}, Policy: c.Policy, PolicyErr: c.PolicyErr, gaps: c.gaps,
	}
}

type ownerKey struct {
	namespace, kind, name string
	uid                   types.UID
}

func (c *Cluster) index(namespace string) {
	c.Certificates = within(namespace, judge.Sorted[*cmapi.Certificate](c.Store))
	c.Challenges = within(namespace, judge.Sorted[*cmacme.Challenge](c.Store))
	c.Hosts = within(namespace, judge.Hosts(c.Store))
	c.Ingresses = within(namespace, judge.Sorted[*networkingv1.Ingress](c.Store))

	c.bySecret = map[types.NamespacedName]*cmapi.Certificate{}
	c.byDNSName = map[types.NamespacedName][]*cmapi.Certificate{}
	for _, cert := range judge.Sorted[*cmapi.Certificate](c.Store) {
		c.bySecret[types.NamespacedName{Namespace: cert.Namespace, Name: cert.Spec.SecretName}] = cert
		for _, name := range certmanager.Names(cert) {
			key := types.NamespacedName{Namespace: cert.Namespace, Name: name}
			c.byDNSName[key] = append(c.byDNSName[key], cert)
		}
	}
	c.children = map[ownerKey][]client.Object{}
	indexOwners[*cmapi.Certificate](c)
	indexOwners[*cmapi.CertificateRequest](c)
	indexOwners[*cmacme.Order](c)
	indexOwners[*cmacme.Challenge](c)
	indexOwners[*corev1.Pod](c)
	indexOwners[*gwapi.HTTPRoute](c)
	indexOwners[*networkingv1.Ingress](c)
}

func within[T metav1.Object](namespace string, objects []T) []T {
	return slices.DeleteFunc(objects, func(object T) bool {
		return namespace != "" && object.GetNamespace() != namespace
	})
}

func indexOwners[T client.Object](c *Cluster) {
	for _, child := range judge.Sorted[T](c.Store) {
		if ref := metav1.GetControllerOfNoCopy(child); ref != nil {
			key := ownerKey{child.GetNamespace(), ref.Kind, ref.Name, ref.UID}
			c.children[key] = append(c.children[key], child)
		}
	}
}

// Owned gives the objects of one type that an object controls, in order.
func Owned[T client.Object](c *Cluster, owner metav1.Object) (owned []T) {
	if host, ok := owner.(*certmanager.Host); ok {
		owner = host.Object
	}
	key := ownerKey{owner.GetNamespace(), kindOf(reflect.TypeOf(owner)), owner.GetName(), owner.GetUID()}
	for _, child := range c.children[key] {
		if typed, ok := child.(T); ok {
			owned = append(owned, typed)
		}
	}
	return owned
}

func get[T client.Object](c *Cluster, namespace, name string) T {
	kind := cluster.Kind(kindOf(reflect.TypeFor[T]()))
	object, _ := c.Store.Get(cluster.Key{Kind: kind, Namespace: namespace, Name: name}).(T)
	return object
}

// kindOf relies on API types being named after their kinds.
func kindOf(pointer reflect.Type) string { return pointer.Elem().Name() }

// Certificate gives the Certificate of that name, or nil.
func (c *Cluster) Certificate(namespace, name string) *cmapi.Certificate {
	return get[*cmapi.Certificate](c, namespace, name)
}

// Issuing gives the Certificate that writes a Secret, or nil.
func (c *Cluster) Issuing(secret types.NamespacedName) *cmapi.Certificate { return c.bySecret[secret] }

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
	var delivered []metav1.Object
	for _, host := range judge.Hosts(c.Store) {
		delivered = append(delivered, host)
	}
	delivered = appendAll[*networkingv1.Ingress](delivered, c)
	delivered = appendAll[*cmapi.Certificate](delivered, c)
	delivered = appendAll[*cmapi.ClusterIssuer](delivered, c)
	delivered = appendAll[*corev1.Namespace](delivered, c)
	for _, object := range delivered {
		workNamespace := object.GetAnnotations()[workv1alpha2.WorkNamespaceAnnotation]
		if name, err := names.GetClusterName(workNamespace); err == nil {
			return name
		}
	}
	return ""
}

func appendAll[T client.Object](objects []metav1.Object, c *Cluster) []metav1.Object {
	for _, object := range judge.Sorted[T](c.Store) {
		objects = append(objects, object)
	}
	return objects
}

// Controller gives the object of one type that controls another, or nil if that is gone.
func Controller[T client.Object](c *Cluster, child metav1.Object) (owner T) {
	ref := metav1.GetControllerOfNoCopy(child)
	if ref == nil || ref.Kind != kindOf(reflect.TypeFor[T]()) {
		return owner
	}
	found := c.Store.Get(cluster.Key{Kind: cluster.Kind(ref.Kind), Namespace: child.GetNamespace(), Name: ref.Name})
	if found != nil && found.GetUID() == ref.UID {
		owner, _ = found.(T)
	}
	return owner
}
