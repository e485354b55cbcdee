package cluster

import (
	"maps"
	"slices"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
)

// A View is the cluster as one judgement sees it: each object is read once,
// and the first failure is kept. Take a new one for each Certificate.
type View struct {
	store *Store
	fetch fetchFunc
	// confirm reads from the API server. Only views that can lead to a denial have it.
	confirm func(key Key, cached client.Object) (client.Object, error)

	hiddenKinds []Kind
	reads       keyList[cachedRead]
	// lookups are reads that go to the store alone.
	lookups    keyList[struct{}]
	confirming bool
	err        error
}

var _ certmanager.Cluster = (*View)(nil)

type cachedRead struct {
	object client.Object
	// hidden is true of an object of an optional kind that certfence cannot read.
	hidden bool
}

// Hiding makes the view treat optional kinds as unreadable, so that their checks are skipped. It returns the view.
func (v *View) Hiding(kinds ...Kind) *View {
	v.hiddenKinds = append(v.hiddenKinds, kinds...)
	return v
}

// Reads names what a judgement on this view depends on, whether it exists or not.
// A key with no name stands for its whole kind. A Certificate's key also stands
// for each Certificate in that namespace whose Secret has that name.
func (v *View) Reads() []Key {
	keys := make([]Key, 0, len(v.lookups)+len(v.reads))
	for _, lookup := range v.lookups {
		keys = append(keys, lookup.key)
	}
	for _, r := range v.reads {
		keys = append(keys, r.key)
	}
	return keys
}

func (v *View) read(key Key) cachedRead {
	if r := v.reads.find(key); r != nil {
		return *r
	}
	if v.err != nil || key.Name == "" {
		return cachedRead{}
	}
	if slices.Contains(v.hiddenKinds, key.Kind) {
		return cachedRead{hidden: true}
	}
	var r cachedRead
	object, err := v.fetch(key)
	v.record(key, &r, object, err)
	if v.confirming {
		v.recheck(key, &r)
	}
	v.reads.add(key, r)
	return r
}

// record stores the result of a read. An optional kind that cannot be read is hidden, but a Secret
// only if it is Forbidden. Any other error fails the view, since that Secret might rule out a redirect.
func (v *View) record(key Key, r *cachedRead, object client.Object, err error) {
	r.object = object
	r.hidden = err != nil && key.Kind.Optional() && (key.Kind != Secret || apierrors.IsForbidden(err))
	if !r.hidden {
		v.err = err
	}
}

// Confirm checks what the view took from the cache against the API server, as
// it will from now on. If it reports false, judge again: the cache was behind,
// or the API server could not be asked.
func (v *View) Confirm() (unchanged bool) {
	v.confirming, unchanged = true, true
	for i := range v.reads {
		unchanged = v.recheck(v.reads[i].key, &v.reads[i].value) && unchanged
	}
	return unchanged
}

func (v *View) recheck(key Key, r *cachedRead) (unchanged bool) {
	// A missing object was confirmed when it was missed, and Secrets are never cached.
	if v.confirm == nil || v.err != nil || r.object == nil || key.Kind == Secret {
		return true
	}
	cached := r.object
	object, err := v.confirm(key, cached)
	v.record(key, r, object, err)
	return r.object != nil && r.object.GetResourceVersion() == cached.GetResourceVersion()
}

func get[T any](v *View, kind Kind, namespace, name string) T {
	object, _ := v.read(Key{kind, namespace, name}).object.(T)
	return object
}

func (v *View) noteLookup(key Key) {
	if v.lookups.find(key) == nil {
		v.lookups.add(key, struct{}{})
	}
}

// Err is the first failure to read.
func (v *View) Err() error { return v.err }

// Issuer gives an Issuer or a ClusterIssuer, or nil.
func (v *View) Issuer(id policy.IssuerID) cmapi.GenericIssuer {
	if kind := Kind(id.Kind); id.Group == "" && (kind == Issuer || kind == ClusterIssuer) {
		return get[cmapi.GenericIssuer](v, kind, id.Namespace, id.Name)
	}
	return nil
}

// Gateway gives a Gateway, or nil.
func (v *View) Gateway(namespace, name string) *gwapi.Gateway {
	return get[*gwapi.Gateway](v, Gateway, namespace, name)
}

// ListenerSet gives a ListenerSet, or nil.
func (v *View) ListenerSet(namespace, name string) *gwapi.ListenerSet {
	return get[*gwapi.ListenerSet](v, ListenerSet, namespace, name)
}

// Ingress gives an Ingress, or nil. known is false if Ingresses cannot be read.
func (v *View) Ingress(namespace, name string) (ingress *networkingv1.Ingress, known bool) {
	r := v.read(Key{Ingress, namespace, name})
	ingress, _ = r.object.(*networkingv1.Ingress)
	return ingress, !r.hidden
}

// IngressClasses gives those that can be read, in no order.
func (v *View) IngressClasses() []*networkingv1.IngressClass {
	if slices.Contains(v.hiddenKinds, IngressClass) {
		return nil
	}
	v.noteLookup(Key{Kind: IngressClass})
	return All[*networkingv1.IngressClass](v.store)
}

// GatewayNames gives the first few names in order, and how many there are in all.
func (v *View) GatewayNames(namespace string) (first []string, total int) {
	return v.store.names(Gateway, namespace)
}

// NamespaceLabels includes the label that the API server gives every namespace.
func (v *View) NamespaceLabels(name string) map[string]string {
	labels := map[string]string{}
	if namespace := get[*corev1.Namespace](v, Namespace, "", name); namespace != nil {
		maps.Copy(labels, namespace.Labels)
	}
	labels[corev1.LabelMetadataName] = name
	return labels
}

// Secret gives a Secret's metadata, or nil. known is false if certfence may not read the Secret.
func (v *View) Secret(namespace, name string) (secret metav1.Object, known bool) {
	r := v.read(Key{Secret, namespace, name})
	return r.object, !r.hidden
}

// SecretPropagated reports whether Karmada delivered the Secret. known is false if certfence may not read it.
func (v *View) SecretPropagated(namespace, name string) (propagated, known bool) {
	secret, known := v.Secret(namespace, name)
	return secret != nil && certmanager.Propagated(secret), known
}

// CertificatesOfSecret gives the stored Certificates that write a Secret, and any that is named after it.
func (v *View) CertificatesOfSecret(namespace, name string) []*cmapi.Certificate {
	v.noteLookup(Key{Certificate, namespace, name})
	return v.store.certificatesOfSecret(namespace, name)
}

// CertificateOfRequest follows controller owners, and gives nil where the chain is broken.
func (v *View) CertificateOfRequest(request *cmapi.CertificateRequest) *cmapi.Certificate {
	return controllerOf[*cmapi.Certificate](v, Certificate, request)
}

// CertificateOfOrder gives the Certificate as the Order asks for it, or nil where it cannot be traced.
func (v *View) CertificateOfOrder(order *cmacme.Order) *cmapi.Certificate {
	var cert *cmapi.Certificate
	if request := controllerOf[*cmapi.CertificateRequest](v, CertificateRequest, order); request != nil {
		cert = v.CertificateOfRequest(request)
	} else if ref := metav1.GetControllerOfNoCopy(order); ref != nil && ref.Kind == string(CertificateRequest) {
		cert = v.certificateOfReplacedRequest(order)
	}
	if cert == nil {
		return nil
	}
	return certmanager.AsOrdered(cert, order)
}

// certificateOfReplacedRequest is for an Order whose request is gone. cert-manager can place one for
// a request that it has just replaced, and that would reach the CA before the garbage collector acts.
func (v *View) certificateOfReplacedRequest(order *cmacme.Order) *cmapi.Certificate {
	cert := get[*cmapi.Certificate](v, Certificate, order.Namespace, order.Annotations[cmapi.CertificateNameKey])
	if cert == nil || certmanager.Condition(cert, cmapi.CertificateConditionIssuing) == nil {
		return nil
	}
	return cert
}

// CertificateOfChallenge gives the Certificate as the Challenge's Order asks for it, or nil where the chain is broken.
func (v *View) CertificateOfChallenge(challenge *cmacme.Challenge) *cmapi.Certificate {
	if order := controllerOf[*cmacme.Order](v, Order, challenge); order != nil {
		return v.CertificateOfOrder(order)
	}
	return nil
}

func controllerOf[T client.Object](v *View, kind Kind, child metav1.Object) (owner T) {
	ref := metav1.GetControllerOfNoCopy(child)
	if ref == nil || ref.Kind != string(kind) {
		return owner
	}
	key := Key{kind, child.GetNamespace(), ref.Name}
	r := v.read(key)
	if r.object != nil && r.object.GetUID() != ref.UID {
		v.recheck(key, &r) // the cache may still hold a deleted object of the same name
	}
	if r.object != nil && r.object.GetUID() == ref.UID {
		owner, _ = r.object.(T)
	}
	return owner
}
