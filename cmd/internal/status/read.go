package status

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/stored"
)

// defaultName is that of the namespace and of the webhook configurations, unless the install says otherwise.
const defaultName = "certfence"

// An observation is what one cluster shows of certfence. What it lacks is nil.
type observation struct {
	mutating   *admissionv1.MutatingWebhookConfiguration
	validating *admissionv1.ValidatingWebhookConfiguration
	lease      *coordinationv1.Lease
	status     *stored.Status
	// unlabelled are the namespace's ConfigMaps that are not marked as policy.
	unlabelled              []corev1.ConfigMap
	namespace, registration string
	// now is by the API server's clock, since the reader's own may be minutes out.
	now time.Time
}

// Read returns the state of certfence on a cluster. An empty namespace stands for the one that it is registered in.
func Read(ctx context.Context, c *fleet.Cluster, namespace string) *Cluster {
	seen, err := observe(ctx, c, namespace)
	if err != nil {
		notes := []string{"cannot be read: " + err.Error()}
		return &Cluster{Name: c.Name, Role: c.Role, State: Unknown, Notes: notes, err: err}
	}
	return assess(c.Name, c.Role, seen)
}

func observe(ctx context.Context, c *fleet.Cluster, namespace string) (*observation, error) {
	if c.Err != nil {
		return nil, c.Err
	}
	if c.Config == nil {
		return nil, errors.New("a dump does not show whether certfence is running")
	}
	var clock cluster.Clock
	config := rest.CopyConfig(c.Config)
	config.Wrap(clock.Wrap)
	api, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	seen := &observation{}
	if err := seen.readRegistrations(ctx, api, defaultName); err != nil {
		return nil, err
	}
	seen.namespace = cmp.Or(namespace, seen.serviceNamespace(), defaultName)
	if err := seen.readNamespace(ctx, api); err != nil {
		return nil, err
	}
	if seen.status != nil && cmp.Or(seen.status.Registration, defaultName) != defaultName {
		err = seen.readRegistrations(ctx, api, seen.status.Registration)
	}
	seen.now = clock.Now()
	return seen, err
}

func (o *observation) readRegistrations(ctx context.Context, api kubernetes.Interface, name string) (err error) {
	admission := api.AdmissionregistrationV1()
	o.registration = name
	if o.mutating, err = get(ctx, admission.MutatingWebhookConfigurations().Get, name); err != nil {
		return err
	}
	o.validating, err = get(ctx, admission.ValidatingWebhookConfigurations().Get, name)
	return err
}

func (o *observation) readNamespace(ctx context.Context, api kubernetes.Interface) (err error) {
	if o.lease, err = get(ctx, api.CoordinationV1().Leases(o.namespace).Get, stored.LeaseName); err != nil {
		return err
	}
	configMaps := api.CoreV1().ConfigMaps(o.namespace)
	published, err := get(ctx, configMaps.Get, stored.StatusConfigMap)
	if err != nil || published == nil {
		return err
	}
	if err := json.Unmarshal([]byte(published.Data[stored.StatusKey]), &o.status); err != nil {
		return fmt.Errorf("ConfigMap %s/%s: %w", o.namespace, stored.StatusConfigMap, err)
	}
	others, err := configMaps.List(ctx, metav1.ListOptions{LabelSelector: policy.ConfigMapLabel + "!=true"})
	if apierrors.IsForbidden(err) {
		return nil // the permission is optional
	}
	o.unlabelled = others.Items
	return err
}

// get returns nil for an object that does not exist. A 404 that does not name it is a proxy's, and an error.
func get[T any](
	ctx context.Context, read func(context.Context, string, metav1.GetOptions) (*T, error), name string,
) (*T, error) {
	object, err := read(ctx, name, metav1.GetOptions{})
	failure, ok := errors.AsType[*apierrors.StatusError](err)
	if ok && apierrors.IsNotFound(err) && !apierrors.IsUnexpectedServerError(err) {
		if details := failure.ErrStatus.Details; details != nil && details.Name == name {
			return nil, nil
		}
	}
	return object, err
}

func (o *observation) serviceNamespace() string {
	if o.validating != nil {
		for _, webhook := range o.validating.Webhooks {
			if service := webhook.ClientConfig.Service; service != nil {
				return service.Namespace
			}
		}
	}
	return ""
}
