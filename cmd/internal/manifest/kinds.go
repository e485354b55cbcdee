package manifest

import (
	"bytes"
	"fmt"
	"reflect"
	"slices"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	workv1alpha1 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
)

type kind struct {
	empty func() client.Object
	// apiVersions share one group and one schema.
	apiVersions   []string
	clusterScoped bool
	// metadataOnly reports whether the rest of an object is none of certfence's business.
	metadataOnly func(object []byte) bool
}

var (
	core          = []string{corev1.SchemeGroupVersion.String()}
	certManager   = []string{cmapi.SchemeGroupVersion.String()}
	acme          = []string{cmacme.SchemeGroupVersion.String()}
	gatewayAPI    = []string{gwapi.GroupVersion.String(), gwapi.GroupName + "/v1beta1"}
	karmadaPolicy = []string{policyv1alpha1.GroupVersion.String()}
)

var kinds = map[string]*kind{
	"Certificate":        {empty: empty[cmapi.Certificate], apiVersions: certManager},
	"CertificateRequest": {empty: empty[cmapi.CertificateRequest], apiVersions: certManager},
	"Issuer":             {empty: empty[cmapi.Issuer], apiVersions: certManager},
	"ClusterIssuer":      {empty: empty[cmapi.ClusterIssuer], apiVersions: certManager, clusterScoped: true},
	"Order":              {empty: empty[cmacme.Order], apiVersions: acme},
	"Challenge":          {empty: empty[cmacme.Challenge], apiVersions: acme},
	"Gateway":            {empty: empty[gwapi.Gateway], apiVersions: gatewayAPI},
	"ListenerSet":        {empty: empty[gwapi.ListenerSet], apiVersions: gatewayAPI[:1]},
	"Namespace":          {empty: empty[corev1.Namespace], apiVersions: core, clusterScoped: true},
	"Secret":             {empty: empty[corev1.Secret], apiVersions: core, metadataOnly: func([]byte) bool { return true }},
	"ConfigMap":          {empty: empty[corev1.ConfigMap], apiVersions: core, metadataOnly: isNoPolicy},

	"PropagationPolicy":        {empty: empty[policyv1alpha1.PropagationPolicy], apiVersions: karmadaPolicy},
	"ClusterPropagationPolicy": {empty: empty[policyv1alpha1.ClusterPropagationPolicy], apiVersions: karmadaPolicy, clusterScoped: true},
	"Cluster":                  {empty: empty[clusterv1alpha1.Cluster], apiVersions: []string{clusterv1alpha1.GroupVersion.String()}, clusterScoped: true},
	"Work":                     {empty: empty[workv1alpha1.Work], apiVersions: []string{workv1alpha1.GroupVersion.String()}},
}

func empty[T any, P interface {
	*T
	client.Object
}]() client.Object {
	return P(new(T))
}

// isNoPolicy looks for the label too, so that an error can name a misspelt key.
func isNoPolicy(configMap []byte) bool {
	return !bytes.Contains(configMap, []byte(policy.ConfigMapKey)) && !bytes.Contains(configMap, []byte(policy.ConfigMapLabel))
}

// findKind gives nil for an unrelated kind, such as Istio's Gateway.
func findKind(typeMeta metav1.TypeMeta) (*kind, error) {
	k := kinds[typeMeta.Kind]
	// cert-manager has no other kinds, so this one is misspelt.
	if k == nil && typeMeta.APIVersion == certManager[0] && !strings.HasSuffix(typeMeta.Kind, "List") {
		return nil, fmt.Errorf("%s has no kind %q", typeMeta.APIVersion, typeMeta.Kind)
	}
	if k == nil || slices.Contains(k.apiVersions, typeMeta.APIVersion) {
		return k, nil
	}
	group, _, _ := strings.Cut(typeMeta.APIVersion, "/")
	if !strings.HasPrefix(k.apiVersions[0], group+"/") {
		return nil, nil
	}
	return nil, fmt.Errorf("certfence reads a %s as %s, not as %s", typeMeta.Kind, strings.Join(k.apiVersions, " or "), typeMeta.APIVersion)
}

// Slim drops, in place, the bulk of an object that no command reads.
func Slim(object client.Object) client.Object {
	managers := object.GetManagedFields()
	for i := range managers {
		managers[i].FieldsV1 = nil
	}
	delete(object.GetAnnotations(), corev1.LastAppliedConfigAnnotation)
	switch o := object.(type) {
	case *cmapi.CertificateRequest:
		o.Spec.Request, o.Status.Certificate, o.Status.CA = nil, nil, nil
	case *cmacme.Order:
		o.Spec.Request, o.Status.Certificate = nil, nil
	}
	return object
}

func describeType(t reflect.Type) string {
	switch t.Kind() {
	case reflect.Bool:
		return "true or false"
	case reflect.String:
		return "text"
	case reflect.Slice:
		return "a list"
	case reflect.Struct, reflect.Map:
		return "a mapping"
	default:
		return "a whole number"
	}
}
