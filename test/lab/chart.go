package lab

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"

	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/utils/ptr"
)

// An installation is what config/ ships for one role.
type installation struct {
	objects []*unstructured.Unstructured // for the API server that certfence guards
	pod     corev1.PodSpec
}

func (l *Lab) renderInstallation(ctx context.Context, options *CertfenceOptions) (*installation, error) {
	values := slices.Concat([]string{
		"role=" + string(options.Role),
		fmt.Sprint("rbac.readSecrets=", options.ReadSecrets),
		fmt.Sprint("rbac.patchGateways=", options.PatchGateways),
	}, options.Values)

	chart := "config/chart"
	if options.Release {
		chart = "bin/.release/config/chart"
	}
	if options.Role != ControlPlane {
		objects, err := l.renderChart(ctx, chart, string(options.Role), values)
		if err != nil {
			return nil, err
		}
		pod, err := podSpec(objects)
		return &installation{objects: objects, pod: pod}, err
	}

	objects, err := l.renderChart(ctx, chart, "control-plane/karmada", append(slices.Clip(values), "controlPlane.part=karmada"))
	if err != nil {
		return nil, err
	}
	// The lab has no host cluster, and wants only the Pod from that part.
	host, err := l.renderChart(ctx, chart, "control-plane/host", append(values, "controlPlane.part=host"))
	if err != nil {
		return nil, err
	}
	pod, err := podSpec(host)
	return &installation{objects: objects, pod: pod}, err
}

// renderChart returns the Namespace of a plain install in config/, then the chart's objects for it.
func (l *Lab) renderChart(ctx context.Context, chart, install string, values []string) ([]*unstructured.Unstructured, error) {
	manifest, err := os.ReadFile(filepath.Join(l.root, "config", install, "namespace.yaml"))
	if err != nil {
		return nil, err
	}
	namespace, err := decodeManifests(string(manifest))
	if err != nil {
		return nil, err
	}
	args := []string{"template", "certfence", chart, "--namespace", namespace[0].GetName()}
	for _, value := range values {
		args = append(args, "--set", value)
	}
	rendered, err := l.Run(ctx, "helm", args...)
	if err != nil {
		return nil, err
	}
	objects, err := decodeManifests(rendered)
	return append(namespace, objects...), err
}

func podSpec(objects []*unstructured.Unstructured) (corev1.PodSpec, error) {
	for _, object := range objects {
		if object.GetKind() == "Deployment" {
			var deployment appsv1.Deployment
			err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, &deployment)
			return deployment.Spec.Template.Spec, err
		}
	}
	return corev1.PodSpec{}, errors.New("the chart has no Deployment")
}

// redirectWebhooks points the registrations at another address. It is the
// lab's only change to what is shipped.
func (in *installation) redirectWebhooks(to endpoint) error {
	for _, object := range in.objects {
		var err error
		switch object.GetKind() {
		case "MutatingWebhookConfiguration":
			err = editAs(object, func(registration *admissionregistrationv1.MutatingWebhookConfiguration) (err error) {
				for i := range registration.Webhooks {
					err = errors.Join(err, redirect(&registration.Webhooks[i].ClientConfig, to))
				}
				return err
			})
		case "ValidatingWebhookConfiguration":
			err = editAs(object, func(registration *admissionregistrationv1.ValidatingWebhookConfiguration) (err error) {
				for i := range registration.Webhooks {
					err = errors.Join(err, redirect(&registration.Webhooks[i].ClientConfig, to))
				}
				return err
			})
		}
		if err != nil {
			return fmt.Errorf("redirecting %s: %w", object.GetKind(), err)
		}
	}
	return nil
}

func redirect(config *admissionregistrationv1.WebhookClientConfig, to endpoint) error {
	target, err := url.Parse(ptr.Deref(config.URL, ""))
	if err != nil {
		return err
	}
	if config.Service != nil {
		target.Path = ptr.Deref(config.Service.Path, "")
	}
	target.Scheme, target.Host = "https", to.String()
	config.Service, config.URL = nil, new(target.String())
	return nil
}

// editAs edits an unstructured object as its API type.
func editAs[T any](object *unstructured.Unstructured, edit func(*T) error) (err error) {
	typed := new(T)
	if err := runtime.DefaultUnstructuredConverter.FromUnstructured(object.Object, typed); err != nil {
		return err
	}
	if err := edit(typed); err != nil {
		return err
	}
	object.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
	return err
}
