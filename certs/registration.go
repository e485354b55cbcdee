package certs

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"

	"github.com/go-logr/logr"
	"gomodules.xyz/jsonpatch/v2"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
)

const (
	mutatingResource   = "mutatingwebhookconfigurations"
	validatingResource = "validatingwebhookconfigurations"
)

// A registration is what mutating and validating webhook configurations have in common.
type registration struct {
	metav1.ObjectMeta `json:"metadata"`
	Webhooks          []webhook `json:"webhooks"`

	resource string
}

type webhook struct {
	ClientConfig admissionv1.WebhookClientConfig `json:"clientConfig"`
}

type registrations []*registration

// getRegistrations reads those that exist: an install may apply them after the pods.
func getRegistrations(ctx context.Context, client rest.Interface, name string) (registrations, error) {
	var found registrations
	for _, resource := range []string{mutatingResource, validatingResource} {
		r := &registration{resource: resource}
		if err := r.load(ctx, client.Get().Name(name)); apierrors.IsNotFound(err) {
			continue
		} else if err != nil {
			return nil, fmt.Errorf("read %s/%s: %w", resource, name, err)
		}
		found = append(found, r)
	}
	return found, nil
}

// load sends a request, and takes the registration from the response.
func (r *registration) load(ctx context.Context, request *rest.Request) error {
	result := request.Resource(r.resource).SetHeader("Accept", "application/json").Do(ctx)
	if err := result.Error(); err != nil {
		return err
	}
	body, _ := result.Raw() // its error is the one above
	*r = registration{resource: r.resource}
	return json.Unmarshal(body, r)
}

// patch conflicts if the registration has changed since it was read.
func (r *registration) patch(ctx context.Context, client rest.Interface, operations ...jsonpatch.Operation) error {
	unchanged := jsonpatch.NewOperation("replace", "/metadata/resourceVersion", r.ResourceVersion)
	body, err := json.Marshal(append(operations, unchanged))
	if err != nil {
		return err
	}
	return r.load(ctx, client.Patch(types.JSONPatchType).Name(r.Name).Param("fieldManager", fieldManager).Body(body))
}

// inject sets each caBundle and nothing else.
func (r *registration) inject(ctx context.Context, client rest.Interface, bundle []byte) error {
	var patch []jsonpatch.Operation
	for i, webhook := range r.Webhooks {
		if !bytes.Equal(webhook.ClientConfig.CABundle, bundle) {
			path := fmt.Sprintf("/webhooks/%d/clientConfig/caBundle", i)
			patch = append(patch, jsonpatch.NewOperation("add", path, bundle))
		}
	}
	if len(patch) == 0 {
		return nil
	}
	if err := r.patch(ctx, client, patch...); err != nil {
		return fmt.Errorf("inject the CA bundle into %s/%s: %w", r.resource, r.Name, err)
	}
	logr.FromContextOrDiscard(ctx).Info("Injected the CA bundle", "resource", r.resource, "name", r.Name)
	return nil
}

// disown returns up certfence's ownership of the caBundles. An installer that uses
// server-side apply, as Helm 4 does, can then set its own without a conflict.
func (r *registration) disown(ctx context.Context, client rest.Interface) error {
	i := slices.IndexFunc(r.ManagedFields, func(e metav1.ManagedFieldsEntry) bool { return e.Manager == fieldManager })
	// The API server ignores a request to remove the only entry.
	if i < 0 || len(r.ManagedFields) == 1 {
		return nil
	}
	err := r.patch(ctx, client, jsonpatch.NewOperation("remove", fmt.Sprintf("/metadata/managedFields/%d", i), nil))
	if err != nil {
		return fmt.Errorf("give up the ownership of the CA bundle in %s/%s: %w", r.resource, r.Name, err)
	}
	return nil
}

// trust reports whether every webhook's bundle holds the CA.
func (rs registrations) trust(ca authority) bool {
	certificate := ca.certificatePEM()
	for _, r := range rs {
		for _, webhook := range r.Webhooks {
			if !bytes.Contains(webhook.ClientConfig.CABundle, certificate) {
				return false
			}
		}
	}
	return true
}

// hosts are the names and addresses that API servers expect the certificate to have, and the extra ones, sorted.
func (rs registrations) hosts(extra []string) []string {
	hosts := slices.Clone(extra)
	for _, r := range rs {
		for _, webhook := range r.Webhooks {
			switch config := webhook.ClientConfig; {
			case config.Service != nil:
				hosts = append(hosts, config.Service.Name+"."+config.Service.Namespace+".svc")
			case config.URL != nil:
				// The API server stores no URL that does not parse.
				if address, err := url.Parse(*config.URL); err == nil {
					hosts = append(hosts, address.Hostname())
				}
			}
		}
	}
	slices.Sort(hosts)
	return slices.Compact(hosts)
}
