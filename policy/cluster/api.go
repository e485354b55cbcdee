package cluster

import (
	"context"
	"errors"
	"reflect"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/tools/pager"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// secondTry repeats a request once. More tries would only lengthen the wait for a cluster that is down.
var secondTry = wait.Backoff{Steps: 2, Duration: 250 * time.Millisecond}

// withRetry repeats a request that got no answer, or one that may be different next time.
func withRetry(ctx context.Context, request func() error) (err error) {
	_ = retry.OnError(secondTry, func(err error) bool {
		return ctx.Err() == nil &&
			!apierrors.IsForbidden(err) && !apierrors.IsUnauthorized(err) && !apierrors.IsResourceExpired(err)
	}, func() error {
		err = request() // OnError loses an error that wraps a context's
		return err
	})
	return err
}

// IgnoreGone returns nil if the API server itself says that the object does not exist.
// Any other 404, such as a proxy's or that of a kind that is not served, says nothing about it and stays an error.
func IgnoreGone(err error, kind Kind, name string) error {
	status, ok := errors.AsType[*apierrors.StatusError](err)
	if !ok || !apierrors.IsNotFound(err) || apierrors.IsUnexpectedServerError(err) {
		return err
	}
	if details := status.Status().Details; details == nil || details.Kind != kinds[kind].resource || details.Name != name {
		return err
	}
	return nil
}

// getOne reads and trims one object. It returns nil for one that does not exist.
func getOne(ctx context.Context, c client.Reader, key Key, metadataOnly bool) (client.Object, error) {
	object := key.Kind.New()
	if metadataOnly {
		object = &metav1.PartialObjectMetadata{}
		object.GetObjectKind().SetGroupVersionKind(key.Kind.GroupVersionKind())
	}
	if err := c.Get(ctx, client.ObjectKey{Namespace: key.Namespace, Name: key.Name}, object); err != nil {
		return nil, IgnoreGone(err, key.Kind, key.Name)
	}
	// People blank tls.crt in files, but an API server's empty one is what is served.
	if secret, ok := object.(*corev1.Secret); ok {
		if value, found := secret.Data[corev1.TLSCertKey]; found && len(value) == 0 {
			secret.Data[corev1.TLSCertKey] = []byte(notPEM)
		}
	}
	return trimAs(key.Kind, object), nil
}

// trimAs trims an object, and gives bare metadata the type of its kind.
func trimAs(kind Kind, object client.Object) client.Object {
	if metadata, bare := object.(*metav1.PartialObjectMetadata); bare {
		object = kind.New()
		reflect.ValueOf(object).Elem().FieldByName("ObjectMeta").Set(reflect.ValueOf(metadata.ObjectMeta))
	}
	return Trim(object)
}

// ListNow reads all objects of a kind from an API server, and trims them page by page. It asks again for a page
// that fails, and starts again if its continue token expires. A 404 is an error.
func ListNow(ctx context.Context, c client.Reader, kind Kind, options ...client.ListOption) ([]client.Object, error) {
	pages := pager.New(func(ctx context.Context, paging metav1.ListOptions) (runtime.Object, error) {
		page := kind.newList()
		if kinds[kind].metadataOnly {
			page = &metav1.PartialObjectMetadataList{}
			page.GetObjectKind().SetGroupVersionKind(kinds[kind].version.WithKind(string(kind) + "List"))
		}
		all := append([]client.ListOption{client.Limit(paging.Limit), client.Continue(paging.Continue)}, options...)
		if err := withRetry(ctx, func() error { return c.List(ctx, page, all...) }); err != nil {
			return nil, err
		}
		return page, meta.EachListItem(page, func(item runtime.Object) error {
			Trim(item.(client.Object))
			return nil
		})
	})
	pages.FullListIfExpired = false // one request for a whole kind could outlast the timeout
	list, _, err := pages.List(ctx, metav1.ListOptions{})
	if apierrors.IsResourceExpired(err) {
		list, _, err = pages.List(ctx, metav1.ListOptions{})
	}
	if err != nil {
		return nil, err
	}
	var objects []client.Object
	err = meta.EachListItem(list, func(item runtime.Object) error {
		objects = append(objects, trimAs(kind, item.(client.Object)))
		return nil
	})
	return objects, err
}
