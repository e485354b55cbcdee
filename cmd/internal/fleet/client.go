package fleet

import (
	"context"
	"fmt"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	workv1alpha1 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/cmd/internal/manifest"
)

// newClient needs no discovery, which would cost each member dozens of requests.
func newClient(config *rest.Config) (client.Client, error) {
	scheme := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(corev1.AddToScheme, cmapi.AddToScheme, cmacme.AddToScheme, gwapi.Install,
		clusterv1alpha1.Install, policyv1alpha1.Install, workv1alpha1.Install)
	if err := builder.AddToScheme(scheme); err != nil {
		return nil, err
	}
	mapper := meta.NewDefaultRESTMapper(nil)
	for kind := range scheme.AllKnownTypes() {
		scope := meta.RESTScopeNamespace
		if kind.Kind == "Namespace" || strings.HasPrefix(kind.Kind, "Cluster") {
			scope = meta.RESTScopeRoot
		}
		plural, singular := meta.UnsafeGuessKindToResource(kind)
		if kind.Kind == "Gateway" {
			plural.Resource = "gateways" // not "gatewaies"
		}
		mapper.AddSpecific(kind, plural, singular, scope)
	}
	return client.New(config, client.Options{Scheme: scheme, Mapper: mapper})
}

// List reads all objects of a kind, in pages. A kind that the cluster does not serve has none.
func List(ctx context.Context, c client.Reader, empty client.ObjectList, options ...client.ListOption) ([]client.Object, error) {
	objects, err := list(ctx, c, empty, options...)
	return objects, client.IgnoreNotFound(err)
}

func list(ctx context.Context, c client.Reader, empty client.ObjectList, options ...client.ListOption) ([]client.Object, error) {
	pages := pager.New(func(ctx context.Context, page metav1.ListOptions) (runtime.Object, error) {
		into := empty.DeepCopyObject().(client.ObjectList)
		return into, c.List(ctx, into, append([]client.ListOption{client.Limit(page.Limit), client.Continue(page.Continue)}, options...)...)
	})
	var objects []client.Object
	err := pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		objects = append(objects, manifest.Slim(item.(client.Object)))
		return nil
	})
	return objects, err
}

// listWorks reads Works without their manifests.
func listWorks(ctx context.Context, c client.Reader) ([]client.Object, error) {
	empty := &metav1.PartialObjectMetadataList{}
	empty.SetGroupVersionKind(schema.GroupVersion(workv1alpha1.GroupVersion).WithKind("WorkList"))
	works, err := list(ctx, c, empty)
	for i, work := range works {
		works[i] = &workv1alpha1.Work{ObjectMeta: metav1.ObjectMeta{Namespace: work.GetNamespace(), Name: work.GetName()}}
	}
	return works, err
}

// servesKarmada asks discovery, which is open to all. A list could be Forbidden either way.
func servesKarmada(ctx context.Context, config *rest.Config) (bool, error) {
	c, err := discovery.NewDiscoveryClientForConfig(config)
	if err == nil {
		err = c.RESTClient().Get().AbsPath("/apis", clusterv1alpha1.GroupVersion.String()).Do(ctx).Error()
	}
	return err == nil, client.IgnoreNotFound(err)
}

// throughProxy reaches a member by way of Karmada's cluster proxy, as the same user.
func throughProxy(controlPlane *rest.Config, member string) *rest.Config {
	config := rest.CopyConfig(controlPlane)
	config.Host = fmt.Sprintf("%s/apis/%s/clusters/%s/proxy", strings.TrimSuffix(config.Host, "/"), clusterv1alpha1.GroupVersion, member)
	return config
}
