package policies

import (
	"context"
	"fmt"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	applycorev1 "k8s.io/client-go/applyconfigurations/core/v1"
	"k8s.io/client-go/kubernetes"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const requestTimeout = 3 * time.Second

// A Store holds text under keys. Write replaces all of it.
type Store interface {
	Read(context.Context) (map[string]string, error)
	Write(context.Context, map[string]string) error
}

// A ConfigMap is a Store that only certfence writes.
type ConfigMap struct {
	Client          kubernetes.Interface
	Namespace, Name string
}

// Read returns the data, which is empty if the ConfigMap does not exist.
func (c ConfigMap) Read(ctx context.Context) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	stored, err := c.Client.CoreV1().ConfigMaps(c.Namespace).Get(ctx, c.Name, metav1.GetOptions{})
	if client.IgnoreNotFound(err) != nil {
		return nil, fmt.Errorf("reading ConfigMap %s/%s: %w", c.Namespace, c.Name, err)
	}
	return stored.Data, nil
}

// Write uses server-side apply, which RBAC can limit to one name even when it creates.
func (c ConfigMap) Write(ctx context.Context, data map[string]string) error {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	wanted := applycorev1.ConfigMap(c.Name, c.Namespace).WithData(data).WithLabels(map[string]string{
		"app.kubernetes.io/name": "certfence",
		// Karmada lets no propagation policy select an object that is claimed already.
		"resourcetemplate.karmada.io/claimed-by": "certfence",
	})
	options := metav1.ApplyOptions{FieldManager: "certfence", Force: true}
	if _, err := c.Client.CoreV1().ConfigMaps(c.Namespace).Apply(ctx, wanted, options); err != nil {
		return fmt.Errorf("writing ConfigMap %s/%s: %w", c.Namespace, c.Name, err)
	}
	return nil
}
