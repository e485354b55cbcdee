// Package cluster reads a cluster. A Reader is either the server's Live cache or a
// command's Snapshot of an API server or of files, and rules see both through a View.
package cluster

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	workv1alpha1 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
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

	"github.com/certfence/certfence/policy"
)

// A Kind is a kind of object that certfence reads.
type Kind string

// The kinds.
const (
	Certificate                    Kind = "Certificate"
	CertificateRequest             Kind = "CertificateRequest"
	Challenge                      Kind = "Challenge"
	Cluster                        Kind = "Cluster"
	ClusterIssuer                  Kind = "ClusterIssuer"
	ClusterOverridePolicy          Kind = "ClusterOverridePolicy"
	ClusterPropagationPolicy       Kind = "ClusterPropagationPolicy"
	ConfigMap                      Kind = "ConfigMap"
	Deployment                     Kind = "Deployment"
	Gateway                        Kind = "Gateway"
	HTTPRoute                      Kind = "HTTPRoute"
	Ingress                        Kind = "Ingress"
	IngressClass                   Kind = "IngressClass"
	Issuer                         Kind = "Issuer"
	Lease                          Kind = "Lease"
	ListenerSet                    Kind = "ListenerSet"
	MutatingWebhookConfiguration   Kind = "MutatingWebhookConfiguration"
	Namespace                      Kind = "Namespace"
	Order                          Kind = "Order"
	OverridePolicy                 Kind = "OverridePolicy"
	Pod                            Kind = "Pod"
	PropagationPolicy              Kind = "PropagationPolicy"
	ResourceBinding                Kind = "ResourceBinding"
	Secret                         Kind = "Secret"
	ValidatingWebhookConfiguration Kind = "ValidatingWebhookConfiguration"
	Work                           Kind = "Work"
)

// A Use is a reason to list a kind. Uses combine with |.
type Use int

// The uses. A kind with none is only read by name.
const (
	// ForChecks is what the topology check and the preflight read.
	ForChecks Use = 1 << iota
	// ForIssuance is what cert-manager makes as it issues.
	ForIssuance
	// ForPolicy is certfence's own policy.
	ForPolicy
	// ForDiagnosis is what only explains a cause.
	ForDiagnosis
	// ForPlacement is what decides where Karmada sends an object, and how it changes it.
	ForPlacement
	// ForDelivery is Karmada's record of what it has sent.
	ForDelivery

	forServer = ForChecks | ForIssuance | ForPolicy
)

// A kindRow says how a kind is read.
type kindRow struct {
	// version is the one that an API server is asked for.
	version schema.GroupVersion
	// alias is an older version with the same schema, which files may use.
	alias         string
	resource      string
	clusterScoped bool
	use           Use
	// optional kinds may be unreadable. Only the checks that need them are then skipped.
	optional bool
	// local kinds matter only to their own namespace, so a report on one namespace lists them only there.
	local bool
	// selectors narrow a list to the objects that match any of them.
	selectors []string
	// metadataOnly keeps an API server from sending the rest.
	metadataOnly bool
	// shownBy has the kinds of which files must hold some object for this kind to count as included in them.
	// With none, files always count as including it.
	shownBy []Kind
	// managersOf has prefixes of the fields whose managers are read. Other managers lose their lists of fields.
	managersOf []string
	// trim drops what nothing reads, and strip then drops what only the commands read.
	trim, strip func(client.Object)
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

	everyField        = []string{""}
	issuerAnnotations = []string{"cert-manager.io/cluster-issuer", "cert-manager.io/issuer", "kubernetes.io/tls-acme"}
)

const (
	solvers = cmacme.SolverIdentificationLabelKey + "=true"
	// controllers selects cert-manager's own, and the ingress and Gateway controllers with known faults.
	controllers = "app.kubernetes.io/name in (cert-manager,cert-manager-approver-policy,webhook,cert-manager-webhook," +
		"ingress-nginx,traefik,envoy-gateway,gateway-helm,contour,istiod,cilium-operator,kong,nginx-ingress," +
		"nginx-gateway-fabric,aws-load-balancer-controller)"
)

var kinds = map[Kind]kindRow{
	Certificate:   {version: certManager, resource: "certificates", use: ForChecks, strip: typed(stripCertificate)},
	Issuer:        {version: certManager, resource: "issuers", use: ForChecks, local: true},
	ClusterIssuer: {version: certManager, resource: "clusterissuers", clusterScoped: true, use: ForChecks},
	Namespace:     {version: core, resource: "namespaces", clusterScoped: true, use: ForChecks},
	Gateway: {
		version: gatewayAPI, alias: "v1beta1", resource: "gateways", use: ForChecks,
		managersOf: issuerAnnotations, strip: typed(stripGateway),
	},
	ListenerSet: {
		version: gatewayAPI, resource: "listenersets", use: ForChecks,
		managersOf: issuerAnnotations, strip: typed(stripListenerSet),
	},
	Ingress: {
		version: networking, resource: "ingresses", use: ForChecks, optional: true, shownBy: []Kind{Ingress},
		managersOf: issuerAnnotations, strip: typed(stripIngress),
	},
	IngressClass: {
		version: networking, resource: "ingressclasses", clusterScoped: true, use: ForChecks, optional: true,
		shownBy: []Kind{Ingress},
	},
	Secret: {
		version: core, resource: "secrets", optional: true, shownBy: []Kind{Secret},
		managersOf: everyField, trim: typed(trimSecret),
	},
	// A policy's managed fields tell when it was last edited.
	ConfigMap: {
		version: core, resource: "configmaps", use: ForPolicy,
		selectors: []string{policy.ConfigMapLabel + "=true"}, managersOf: everyField,
	},

	CertificateRequest: {
		version: certManager, resource: "certificaterequests", use: ForIssuance, local: true,
		shownBy: []Kind{CertificateRequest}, trim: typed(trimRequest), strip: typed(stripRequest),
	},
	Order: {
		version: acme, resource: "orders", use: ForIssuance, local: true, shownBy: []Kind{Order},
		trim: typed(trimOrder), strip: typed(stripOrder),
	},
	Challenge: {version: acme, resource: "challenges", use: ForIssuance, local: true},

	HTTPRoute: {
		version: gatewayAPI, alias: "v1beta1", resource: "httproutes", use: ForDiagnosis, optional: true, local: true,
		selectors: []string{solvers}, shownBy: []Kind{HTTPRoute},
	},
	Pod: {
		version: core, resource: "pods", use: ForDiagnosis, optional: true,
		selectors: []string{solvers, controllers}, shownBy: []Kind{Pod}, trim: typed(trimPod),
	},
	Deployment: {
		version: appsv1.SchemeGroupVersion, resource: "deployments", use: ForDiagnosis, optional: true,
		selectors: []string{controllers}, shownBy: []Kind{Deployment}, trim: typed(trimDeployment),
	},

	Cluster: {
		version: karmadaCluster, resource: "clusters", clusterScoped: true, use: ForPlacement, shownBy: []Kind{Cluster},
	},
	PropagationPolicy: {
		version: karmadaPolicy, resource: "propagationpolicies", use: ForPlacement,
		shownBy: []Kind{PropagationPolicy, ClusterPropagationPolicy},
	},
	ClusterPropagationPolicy: {
		version: karmadaPolicy, resource: "clusterpropagationpolicies", clusterScoped: true, use: ForPlacement,
		shownBy: []Kind{PropagationPolicy, ClusterPropagationPolicy},
	},
	OverridePolicy: {version: karmadaPolicy, resource: "overridepolicies", use: ForPlacement, optional: true},
	ClusterOverridePolicy: {
		version: karmadaPolicy, resource: "clusteroverridepolicies", clusterScoped: true, use: ForPlacement,
		optional: true,
	},
	Work: {
		version: karmadaWork, resource: "works", use: ForDelivery, metadataOnly: true, shownBy: []Kind{Work},
		trim: typed(trimWork),
	},
	ResourceBinding: {
		version: karmadaBinding, resource: "resourcebindings", use: ForDelivery, optional: true,
		shownBy: []Kind{ResourceBinding}, trim: typed(trimBinding),
	},

	Lease: {version: coordinationv1.SchemeGroupVersion, resource: "leases", optional: true},
	MutatingWebhookConfiguration: {
		version: registration, resource: "mutatingwebhookconfigurations", clusterScoped: true, optional: true,
	},
	ValidatingWebhookConfiguration: {
		version: registration, resource: "validatingwebhookconfigurations", clusterScoped: true, optional: true,
	},
}

// Kinds returns, in order, the kinds that are listed for any of the uses.
func Kinds(uses Use) []Kind {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(kinds)), func(k Kind) bool { return kinds[k].use&uses == 0 })
}

var scheme = func() *runtime.Scheme {
	s := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(
		corev1.AddToScheme, eventsv1.AddToScheme, networkingv1.AddToScheme, coordinationv1.AddToScheme,
		appsv1.AddToScheme, admissionregistrationv1.AddToScheme, cmapi.AddToScheme, cmacme.AddToScheme, gwapi.Install,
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

// Plural returns "Gateways" or "PropagationPolicies".
func (k Kind) Plural() string { return string(k[:len(k)-1]) + kinds[k].resource[len(k)-1:] }

// Resource returns the kind's group and resource, as RBAC names them.
func (k Kind) Resource() schema.GroupResource {
	return kinds[k].version.WithResource(kinds[k].resource).GroupResource()
}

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

func kindFor[T client.Object]() Kind { return Kind(reflect.TypeFor[T]().Elem().Name()) }

// A Key names one object.
type Key struct {
	Kind            Kind
	Namespace, Name string
}

// String names the object in a message, as in "Gateway shop/web".
func (k Key) String() string {
	return string(k.Kind) + " " + strings.TrimPrefix(k.Namespace+"/"+k.Name, "/")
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
