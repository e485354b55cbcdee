// Package cluster gives the engine its view of a cluster: a Store filled from
// files or lists, or a Live one that follows an API server.
package cluster

import (
	"fmt"
	"reflect"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"
)

// A Kind is a kind of object that certfence reads.
type Kind string

// The kinds.
const (
	Certificate        Kind = "Certificate"
	CertificateRequest Kind = "CertificateRequest"
	Challenge          Kind = "Challenge"
	ClusterIssuer      Kind = "ClusterIssuer"
	ConfigMap          Kind = "ConfigMap"
	Gateway            Kind = "Gateway"
	Issuer             Kind = "Issuer"
	ListenerSet        Kind = "ListenerSet"
	Namespace          Kind = "Namespace"
	Order              Kind = "Order"
	Secret             Kind = "Secret"
)

var groupVersions = map[Kind]schema.GroupVersion{
	Certificate:        cmapi.SchemeGroupVersion,
	CertificateRequest: cmapi.SchemeGroupVersion,
	Challenge:          cmacme.SchemeGroupVersion,
	ClusterIssuer:      cmapi.SchemeGroupVersion,
	ConfigMap:          corev1.SchemeGroupVersion,
	Gateway:            schema.GroupVersion(gwapi.GroupVersion),
	Issuer:             cmapi.SchemeGroupVersion,
	ListenerSet:        schema.GroupVersion(gwapi.GroupVersion),
	Namespace:          corev1.SchemeGroupVersion,
	Order:              cmacme.SchemeGroupVersion,
	Secret:             corev1.SchemeGroupVersion,
}

var scheme = func() *runtime.Scheme {
	s := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, eventsv1.AddToScheme, cmapi.AddToScheme, cmacme.AddToScheme, gwapi.Install)
	utilruntime.Must(builder.AddToScheme(s))
	return s
}()

// GroupVersionKind is the kind at the version that certfence reads.
func (k Kind) GroupVersionKind() schema.GroupVersionKind { return groupVersions[k].WithKind(string(k)) }

func (k Kind) namespaced() bool { return k != ClusterIssuer && k != Namespace }

func (k Kind) newObject() client.Object { return construct[client.Object](k.GroupVersionKind()) }

func (k Kind) newList() client.ObjectList {
	return construct[client.ObjectList](groupVersions[k].WithKind(string(k) + "List"))
}

func construct[T runtime.Object](kind schema.GroupVersionKind) T {
	object, err := scheme.New(kind)
	utilruntime.Must(err)
	return object.(T)
}

// kindOf relies on API types being named after their kinds, since typed objects often lack TypeMeta.
func kindOf(object client.Object) Kind { return Kind(reflect.TypeOf(object).Elem().Name()) }

// A Key names one object.
type Key struct {
	Kind            Kind
	Namespace, Name string
}

// KeyOf names a typed object.
func KeyOf(object client.Object) Key {
	key := Key{Kind: kindOf(object), Name: object.GetName()}
	if key.Kind.namespaced() {
		key.Namespace = object.GetNamespace()
	}
	return key
}

// NewClient returns a client for these kinds and for Events. It needs no
// discovery, so it works before the CRDs arrive.
func NewClient(config *rest.Config) (client.WithWatch, error) {
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(eventsv1.SchemeGroupVersion.WithKind("Event"), meta.RESTScopeNamespace)
	for kind := range groupVersions {
		scope := meta.RESTScopeRoot
		if kind.namespaced() {
			scope = meta.RESTScopeNamespace
		}
		// Left to guess, the mapper would ask for "gatewaies".
		_, singular := meta.UnsafeGuessKindToResource(kind.GroupVersionKind())
		mapper.AddSpecific(kind.GroupVersionKind(), singular.GroupVersion().WithResource(singular.Resource+"s"), singular, scope)
	}
	c, err := client.NewWithWatch(config, client.Options{Scheme: scheme, Mapper: mapper})
	if err != nil {
		return nil, fmt.Errorf("making the API client: %w", err)
	}
	return c, nil
}
