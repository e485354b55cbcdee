package cluster

import (
	"maps"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/issuance"
)

// A View is the cluster as one judgement sees it: each object is read once,
// and the first failure is kept. Take a new one for each Certificate.
type View struct {
	store *Store
	fetch func(Key) (client.Object, error)
	// confirm reads from the API server. Only views that can lead to a denial have it.
	confirm func(key Key, cached client.Object) (client.Object, error)

	seen       []sighting
	confirming bool
	err        error
}

var _ issuance.Cluster = (*View)(nil)

type sighting struct {
	key    Key
	object client.Object
	// hidden is true of a Secret that certfence may not read.
	hidden bool
}

func (v *View) read(key Key) sighting {
	for _, s := range v.seen {
		if s.key == key {
			return s
		}
	}
	if v.err != nil || key.Name == "" {
		return sighting{}
	}
	object, err := v.fetch(key)
	s := sighting{key: key, object: object, hidden: key.Kind == Secret && apierrors.IsForbidden(err)}
	if !s.hidden {
		v.err = err
	}
	if v.confirming {
		v.recheck(&s)
	}
	v.seen = append(v.seen, s)
	return s
}

// Confirm checks what the view took from the cache against the API server, as
// it will from now on. If it reports false, judge again: the cache was behind,
// or the API server could not be asked.
func (v *View) Confirm() (unchanged bool) {
	v.confirming, unchanged = true, true
	for i := range v.seen {
		unchanged = v.recheck(&v.seen[i]) && unchanged
	}
	return unchanged
}

func (v *View) recheck(s *sighting) (unchanged bool) {
	// A missing object was confirmed when it was missed, and Secrets are never cached.
	if v.confirm == nil || v.err != nil || s.object == nil || s.key.Kind == Secret {
		return true
	}
	cached := s.object
	s.object, v.err = v.confirm(s.key, cached)
	return s.object != nil && s.object.GetResourceVersion() == cached.GetResourceVersion()
}

func get[T any](v *View, kind Kind, namespace, name string) T {
	object, _ := v.read(Key{kind, namespace, name}).object.(T)
	return object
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

// SecretPropagated is not known where certfence may not read the Secret.
func (v *View) SecretPropagated(namespace, name string) (propagated, known bool) {
	s := v.read(Key{Secret, namespace, name})
	return s.object != nil && issuance.Propagated(s.object), !s.hidden
}

// CertificateOfRequest follows controller owners, and gives nil where the chain is broken.
func (v *View) CertificateOfRequest(request *cmapi.CertificateRequest) *cmapi.Certificate {
	return controllerOf[*cmapi.Certificate](v, Certificate, request)
}

// CertificateOfOrder gives the Certificate as the Order asks for it, or nil where the chain is broken.
func (v *View) CertificateOfOrder(order *cmacme.Order) *cmapi.Certificate {
	if request := controllerOf[*cmapi.CertificateRequest](v, CertificateRequest, order); request != nil {
		if cert := v.CertificateOfRequest(request); cert != nil {
			return issuance.AsOrdered(cert, order)
		}
	}
	return nil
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
	s := v.read(Key{kind, child.GetNamespace(), ref.Name})
	if s.object != nil && s.object.GetUID() != ref.UID {
		v.recheck(&s) // the cache may still hold a deleted namesake
	}
	if s.object != nil && s.object.GetUID() == ref.UID {
		owner, _ = s.object.(T)
	}
	return owner
}
