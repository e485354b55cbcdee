package lab

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/util/yaml"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// CreateAll creates the objects in order.
func (c *Cluster) CreateAll(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		if err := c.Create(ctx, object); err != nil {
			return fmt.Errorf("creating %s: %w", c.describe(object), err)
		}
	}
	return nil
}

// Ensure is [Cluster.CreateAll], but leaves alone any object that exists already.
func (c *Cluster) Ensure(ctx context.Context, objects ...client.Object) error {
	for _, object := range objects {
		if err := c.CreateAll(ctx, object); client.IgnoreAlreadyExists(err) != nil {
			return err
		}
	}
	return nil
}

// Edit reads the object afresh, calls change and updates it, again on a conflict.
func (c *Cluster) Edit(ctx context.Context, object client.Object, change func()) error {
	return retry.RetryOnConflict(retry.DefaultBackoff, func() error {
		if err := c.Has(object)(ctx); err != nil {
			return err
		}
		change()
		return c.Update(ctx, object)
	})
}

// ApplyYAML applies each document of the manifests in order, on the server side.
func (c *Cluster) ApplyYAML(ctx context.Context, manifests string) error {
	objects, err := decodeManifests(manifests)
	if err != nil {
		return err
	}
	return c.applyAll(ctx, objects)
}

func (c *Cluster) applyAll(ctx context.Context, objects []*unstructured.Unstructured) error {
	for _, object := range objects {
		err := c.Apply(ctx, client.ApplyConfigurationFromUnstructured(object), client.FieldOwner("lab"), client.ForceOwnership)
		if err != nil {
			return fmt.Errorf("applying %s: %w", c.describe(object), err)
		}
	}
	return nil
}

func decodeManifests(manifests string) ([]*unstructured.Unstructured, error) {
	var objects []*unstructured.Unstructured
	decoder := yaml.NewYAMLToJSONDecoder(strings.NewReader(manifests))
	for {
		var object *unstructured.Unstructured
		switch err := decoder.Decode(&object); {
		case errors.Is(err, io.EOF):
			return objects, nil
		case err != nil:
			return nil, fmt.Errorf("decoding manifests: %w", err)
		case object != nil: // nil is an empty document
			objects = append(objects, object)
		}
	}
}

// describe names an object for an error, as in "Gateway shop/web on member1".
func (c *Cluster) describe(object client.Object) string {
	kind := fmt.Sprintf("%T", object)
	if gvk, err := c.GroupVersionKindFor(object); err == nil {
		kind = gvk.Kind
	}
	name := strings.TrimPrefix(client.ObjectKeyFromObject(object).String(), "/")
	return fmt.Sprintf("%s %s on %s", kind, name, c.Name)
}
