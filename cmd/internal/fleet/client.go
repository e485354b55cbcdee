package fleet

import (
	"context"
	"errors"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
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
	kind := cluster.Kind(strings.TrimSuffix(reflect.TypeOf(empty).Elem().Name(), "List"))
	return cluster.ListNow(ctx, c, kind, options...)
}

// GetSecretMetadata asks the API server, which then sends no data. It gives nil if there is no such Secret.
func GetSecretMetadata(
	ctx context.Context, c client.Reader, name types.NamespacedName,
) (*metav1.PartialObjectMetadata, error) {
	secret := &metav1.PartialObjectMetadata{}
	secret.SetGroupVersionKind(cluster.Secret.GroupVersionKind())
	if err := c.Get(ctx, name, secret); err != nil {
		return nil, IgnoreGone(err, "secrets", name.Name)
	}
	return secret, nil
}

// ErrNoSecretsInDump is why a dump cannot tell whether a Secret exists.
var ErrNoSecretsInDump = errors.New("the dump holds no Secrets")

// View is the cluster for one evaluation. Stand-ins take the place of objects that are missing or out of sight.
func (c *Cluster) View(ctx context.Context, standIns ...client.Object) *cluster.View {
	return c.Reader.View(ctx).Assuming(standIns...)
}

// Secret returns a Secret without its keys, or nil if there is no such Secret.
func (c *Cluster) Secret(ctx context.Context, name types.NamespacedName) (client.Object, error) {
	secret, err := c.Reader.Get(ctx, cluster.Key{Kind: cluster.Secret, Namespace: name.Namespace, Name: name.Name})
	if gap, _ := errors.AsType[cluster.Gap](err); gap.Cause == cluster.LeftOut {
		return nil, ErrNoSecretsInDump
	}
	return secret, err
}

// Lists reports whether the snapshot has all objects of a kind in a namespace, so that a missing one does not exist.
func (c *Cluster) Lists(kind cluster.Kind, namespace string) bool {
	return c.Reader.Visible(kind, namespace)
}

// Unlisted names the kinds that a live cluster refused to list, and those that it listed in one namespace only.
func (c *Cluster) Unlisted() (anywhere, elsewhere []string) {
	for _, gap := range c.Reader.Gaps() {
		switch {
		case gap.Message == "" || len(gap.Objects) > 0 || gap.Kind == cluster.ConfigMap:
		case gap.ListedIn == nil:
			anywhere = append(anywhere, string(gap.Kind))
		default:
			elsewhere = append(elsewhere, string(gap.Kind))
		}
	}
	return anywhere, elsewhere
}
