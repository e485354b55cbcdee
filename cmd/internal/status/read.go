package status

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy/stored"
)

const (
	registrationName = "certfence"
	defaultNamespace = "certfence"
)

// An observation is what one cluster shows of certfence. What it lacks is nil.
type observation struct {
	mutating   *admissionv1.MutatingWebhookConfiguration
	validating *admissionv1.ValidatingWebhookConfiguration
	lease      *coordinationv1.Lease
	status     *stored.Status
	namespace  string
	// now is by the API server's clock, since the reader's own may be minutes out.
	now time.Time
}

// Read gives the state of certfence on a cluster. An empty namespace stands for the one that it is registered in.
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
	seen := &observation{now: time.Now()}
	config := rest.CopyConfig(c.Config)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return serverClock{next, &seen.now} })
	api, err := kubernetes.NewForConfig(config)
	if err != nil {
		return nil, err
	}

	admission := api.AdmissionregistrationV1()
	seen.mutating, err = get(ctx, admission.MutatingWebhookConfigurations().Get, registrationName)
	if err != nil {
		return nil, err
	}
	seen.validating, err = get(ctx, admission.ValidatingWebhookConfigurations().Get, registrationName)
	if err != nil {
		return nil, err
	}
	seen.namespace = cmp.Or(namespace, seen.serviceNamespace(), defaultNamespace)
	seen.lease, err = get(ctx, api.CoordinationV1().Leases(seen.namespace).Get, stored.LeaseName)
	if err != nil {
		return nil, err
	}
	configMap, err := get(ctx, api.CoreV1().ConfigMaps(seen.namespace).Get, stored.StatusConfigMap)
	if err != nil || configMap == nil {
		return seen, err
	}
	if err := json.Unmarshal([]byte(configMap.Data[stored.StatusKey]), &seen.status); err != nil {
		return nil, fmt.Errorf("ConfigMap %s/%s: %w", seen.namespace, stored.StatusConfigMap, err)
	}
	return seen, nil
}

// get gives nil for an object that does not exist. A 404 that does not name it is a proxy's, and an error.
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

// A serverClock notes the time that each response gives.
type serverClock struct {
	next http.RoundTripper
	now  *time.Time
}

func (c serverClock) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := c.next.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if date, err := http.ParseTime(response.Header.Get("Date")); err == nil {
		*c.now = date
	}
	return response, nil
}
