package fleet

import (
	"context"
	"errors"
	"fmt"
	"strings"

	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"
	workv1alpha1 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/discovery"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/pager"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/cluster"
)

// IgnoreGone returns nil if the API server itself says that this object does not exist.
// Any other 404, such as a proxy's, says nothing about the object and stays an error.
func IgnoreGone(err error, resource, name string) error {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsNotFound(err) || apierrors.IsUnexpectedServerError(err) {
		return err
	}
	if details := status.Status().Details; details == nil || details.Kind != resource || details.Name != name {
		return err
	}
	return nil
}

// List reads all objects of a kind. A kind that the cluster does not serve has none.
func List(
	ctx context.Context, c client.Reader, empty client.ObjectList, options ...client.ListOption,
) ([]client.Object, error) {
	objects, err := ListServed(ctx, c, empty, options...)
	if !apierrors.IsNotFound(err) {
		return objects, err
	}
	// Every cluster serves Namespaces, so if they give a 404 too, both came from a proxy.
	if err := c.List(ctx, &corev1.NamespaceList{}, client.Limit(1)); !apierrors.IsForbidden(err) {
		return nil, err
	}
	return nil, nil
}

// ListServed reads all objects of a kind that the cluster is known to serve, so a 404 is an error.
func ListServed(
	ctx context.Context, c client.Reader, empty client.ObjectList, options ...client.ListOption,
) ([]client.Object, error) {
	pages := pager.New(func(ctx context.Context, page metav1.ListOptions) (runtime.Object, error) {
		into := empty.DeepCopyObject().(client.ObjectList)
		paging := []client.ListOption{client.Limit(page.Limit), client.Continue(page.Continue)}
		return into, c.List(ctx, into, append(paging, options...)...)
	})
	var objects []client.Object
	err := pages.EachListItem(ctx, metav1.ListOptions{}, func(item runtime.Object) error {
		objects = append(objects, cluster.Trim(item.(client.Object)))
		return nil
	})
	return objects, err
}

// listWorks reads Works without their manifests.
func listWorks(ctx context.Context, c client.Reader) ([]client.Object, error) {
	empty := &metav1.PartialObjectMetadataList{}
	empty.SetGroupVersionKind(schema.GroupVersion(workv1alpha1.GroupVersion).WithKind("WorkList"))
	works, err := ListServed(ctx, c, empty)
	for i, work := range works {
		works[i] = &workv1alpha1.Work{ObjectMeta: metav1.ObjectMeta{
			Namespace: work.GetNamespace(), Name: work.GetName(), DeletionTimestamp: work.GetDeletionTimestamp(),
		}}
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
	server := strings.TrimSuffix(config.Host, "/")
	config.Host = fmt.Sprintf("%s/apis/%s/clusters/%s/proxy", server, clusterv1alpha1.GroupVersion, member)
	return config
}
