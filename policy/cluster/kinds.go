// Package cluster gives the engine its view of a cluster: a Store filled from
// files or lists, or a Live one that follows an API server.
package cluster

import (
	"fmt"
	"reflect"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	workv1alpha1 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	networkingv1 "k8s.io/api/networking/v1"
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

// The kinds that the engine reads. The table below also has those that only the commands do.
const (
	Certificate        Kind = "Certificate"
	CertificateRequest Kind = "CertificateRequest"
	Challenge          Kind = "Challenge"
	ClusterIssuer      Kind = "ClusterIssuer"
	ConfigMap          Kind = "ConfigMap"
	Gateway            Kind = "Gateway"
	Ingress            Kind = "Ingress"
	IngressClass       Kind = "IngressClass"
	Issuer             Kind = "Issuer"
	ListenerSet        Kind = "ListenerSet"
	Namespace          Kind = "Namespace"
	Order              Kind = "Order"
	Secret             Kind = "Secret"
)

// A kindRow says how a kind is read.
type kindRow struct {
	// version is the one that an API server is asked for.
	version schema.GroupVersion
	// alias is an older version with the same schema, which files may use.
	alias         string
	resource      string
	clusterScoped bool
	// watched kinds are followed by a Live cluster.
	watched bool
	// optional kinds may be unreadable. Only the checks that need them are then skipped.
	optional bool
}

var (
	core           = corev1.SchemeGroupVersion
	networking     = networkingv1.SchemeGroupVersion
	registration   = admissionregistrationv1.SchemeGroupVersion
	certManager    = cmapi.SchemeGroupVersion
	acme           = cmacme.SchemeGroupVersion
	gatewayAPI     = schema.GroupVersion(gwapi.GroupVersion)
	karmadaCluster = schema.GroupVersion(clusterv1alpha1.GroupVersion)
	karmadaPolicy  = schema.GroupVersion(policyv1alpha1.GroupVersion)
	karmadaWork    = schema.GroupVersion(workv1alpha1.GroupVersion)
	karmadaBinding = schema.GroupVersion(workv1alpha2.GroupVersion)
)

var kinds = map[Kind]kindRow{
	Certificate:        {version: certManager, resource: "certificates", watched: true},
	CertificateRequest: {version: certManager, resource: "certificaterequests", watched: true},
	Issuer:             {version: certManager, resource: "issuers", watched: true},
	ClusterIssuer:      {version: certManager, resource: "clusterissuers", clusterScoped: true, watched: true},
	Order:              {version: acme, resource: "orders", watched: true},
	Challenge:          {version: acme, resource: "challenges", watched: true},
	Gateway:            {version: gatewayAPI, alias: "v1beta1", resource: "gateways", watched: true},
	ListenerSet:        {version: gatewayAPI, resource: "listenersets", watched: true},
	Ingress:            {version: networking, resource: "ingresses", watched: true, optional: true},
	IngressClass: {
		version: networking, resource: "ingressclasses", clusterScoped: true, watched: true, optional: true,
	},
	Namespace: {version: core, resource: "namespaces", clusterScoped: true, watched: true},
	ConfigMap: {version: core, resource: "configmaps", watched: true},
	Secret:    {version: core, resource: "secrets", optional: true},

	"HTTPRoute": {version: gatewayAPI, alias: "v1beta1", resource: "httproutes", optional: true},
	"Pod":       {version: core, resource: "pods", optional: true},

	"Cluster":                  {version: karmadaCluster, resource: "clusters", clusterScoped: true},
	"Work":                     {version: karmadaWork, resource: "works"},
	"ResourceBinding":          {version: karmadaBinding, resource: "resourcebindings", optional: true},
	"PropagationPolicy":        {version: karmadaPolicy, resource: "propagationpolicies"},
	"ClusterPropagationPolicy": {version: karmadaPolicy, resource: "clusterpropagationpolicies", clusterScoped: true},
	"OverridePolicy":           {version: karmadaPolicy, resource: "overridepolicies", optional: true},
	"ClusterOverridePolicy": {
		version: karmadaPolicy, resource: "clusteroverridepolicies", clusterScoped: true, optional: true,
	},

	"Lease": {version: coordinationv1.SchemeGroupVersion, resource: "leases", optional: true},
	"MutatingWebhookConfiguration": {
		version: registration, resource: "mutatingwebhookconfigurations", clusterScoped: true, optional: true,
	},
	"ValidatingWebhookConfiguration": {
		version: registration, resource: "validatingwebhookconfigurations", clusterScoped: true, optional: true,
	},
}

var scheme = func() *runtime.Scheme {
	s := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(
		corev1.AddToScheme, eventsv1.AddToScheme, networkingv1.AddToScheme, coordinationv1.AddToScheme,
		admissionregistrationv1.AddToScheme, cmapi.AddToScheme, cmacme.AddToScheme, gwapi.Install,
		clusterv1alpha1.Install, policyv1alpha1.Install, workv1alpha1.Install, workv1alpha2.Install)
	utilruntime.Must(builder.AddToScheme(s))
	return s
}()

// GroupVersionKind is the kind at the version that certfence reads.
func (k Kind) GroupVersionKind() schema.GroupVersionKind { return kinds[k].version.WithKind(string(k)) }

// APIVersions are those at which a file may hold the kind. There are none for a kind that certfence does not read.
func (k Kind) APIVersions() []string {
	row, known := kinds[k]
	switch {
	case !known:
		return nil
	case row.alias == "":
		return []string{row.version.String()}
	default:
		return []string{row.version.String(), row.version.Group + "/" + row.alias}
	}
}

// Namespaced reports whether objects of the kind have a namespace.
func (k Kind) Namespaced() bool { return !kinds[k].clusterScoped }

// Optional reports whether certfence works, with fewer checks, when it cannot read the kind.
func (k Kind) Optional() bool { return kinds[k].optional }

// IsOwner reports whether a shim makes Certificates for objects of this kind.
func (k Kind) IsOwner() bool { return k == Gateway || k == ListenerSet || k == Ingress }

// New makes an empty object of the kind, which must be one that certfence reads.
func (k Kind) New() client.Object { return construct[client.Object](k.GroupVersionKind()) }

func (k Kind) newList() client.ObjectList {
	return construct[client.ObjectList](kinds[k].version.WithKind(string(k) + "List"))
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
	if key.Kind.Namespaced() {
		key.Namespace = object.GetNamespace()
	}
	return key
}

// NewClient returns a client for all these kinds and for Events. It needs no
// discovery, so it works before the CRDs arrive.
func NewClient(config *rest.Config) (client.WithWatch, error) {
	mapper := meta.NewDefaultRESTMapper(nil)
	mapper.Add(eventsv1.SchemeGroupVersion.WithKind("Event"), meta.RESTScopeNamespace)
	for kind, row := range kinds {
		scope := meta.RESTScopeNamespace
		if row.clusterScoped {
			scope = meta.RESTScopeRoot
		}
		_, singular := meta.UnsafeGuessKindToResource(kind.GroupVersionKind())
		mapper.AddSpecific(kind.GroupVersionKind(), row.version.WithResource(row.resource), singular, scope)
	}
	c, err := client.NewWithWatch(config, client.Options{Scheme: scheme, Mapper: mapper})
	if err != nil {
		return nil, fmt.Errorf("making the API client: %w", err)
	}
	return c, nil
}
