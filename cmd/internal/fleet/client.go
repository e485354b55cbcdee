package fleet

import (
	"context"
	"errors"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/cluster"
)

// List reads all objects of a kind. A kind that the cluster does not serve has none.
func List(
	ctx context.Context, c client.Reader, empty client.ObjectList, options ...client.ListOption,
) ([]client.Object, error) {
	objects, err := listServed(ctx, c, empty, options...)
	if !apierrors.IsNotFound(err) {
		return objects, err
	}
	// Every cluster serves Namespaces, so if they give a 404 too, both came from a proxy.
	if err := c.List(ctx, &corev1.NamespaceList{}, client.Limit(1)); !apierrors.IsForbidden(err) {
		return nil, err
	}
	return nil, nil
}

func listServed(
	ctx context.Context, c client.Reader, empty client.ObjectList, options ...client.ListOption,
) ([]client.Object, error) {
	kind := cluster.Kind(strings.TrimSuffix(reflect.TypeOf(empty).Elem().Name(), "List"))
	return cluster.ListNow(ctx, c, kind, options...)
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
