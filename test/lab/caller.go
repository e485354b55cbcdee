package lab

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"

	admissionv1 "k8s.io/api/admission/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/uuid"
	certutil "k8s.io/client-go/util/cert"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// A Caller stands in for the API server's side of admission. It can choose the
// replica, is much faster, and works while the API server is down.
type Caller struct {
	client *http.Client
}

// NewCaller returns a Caller that trusts what the registration trusts now.
func (f *Certfence) NewCaller(ctx context.Context) (*Caller, error) {
	registration := &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: Meta("", "certfence")}
	if err := f.cluster.Has(registration)(ctx); err != nil {
		return nil, err
	}
	roots, err := certutil.NewPoolFromBytes(registration.Webhooks[0].ClientConfig.CABundle)
	if err != nil {
		return nil, fmt.Errorf("reading the registration's CA bundle: %w", err)
	}
	transport := &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, MaxIdleConnsPerHost: 64}
	return &Caller{client: &http.Client{Transport: transport}}, nil
}

// Validate asks a replica's /validate about creating the object.
func (c *Caller) Validate(ctx context.Context, replica *Replica, object client.Object) (*admissionv1.AdmissionResponse, error) {
	return c.review(ctx, replica.WebhookURL()+"/validate", object)
}

// Mutate asks a replica's /mutate about creating the object.
func (c *Caller) Mutate(ctx context.Context, replica *Replica, object client.Object) (*admissionv1.AdmissionResponse, error) {
	return c.review(ctx, replica.WebhookURL()+"/mutate", object)
}

func (c *Caller) review(ctx context.Context, url string, object client.Object) (*admissionv1.AdmissionResponse, error) {
	kind, err := apiutil.GVKForObject(object, Scheme)
	if err != nil {
		return nil, err
	}
	uid := uuid.NewUUID()
	body, err := json.Marshal(admissionv1.AdmissionReview{
		TypeMeta: metav1.TypeMeta{APIVersion: admissionv1.SchemeGroupVersion.String(), Kind: "AdmissionReview"},
		Request: &admissionv1.AdmissionRequest{
			UID: uid, Operation: admissionv1.Create, Kind: metav1.GroupVersionKind(kind),
			Namespace: object.GetNamespace(), Name: object.GetName(), Object: runtime.RawExtension{Object: object},
		},
	})
	if err != nil {
		return nil, err
	}
	if body, err = c.post(ctx, url, body); err != nil {
		return nil, err
	}
	var reply admissionv1.AdmissionReview
	if err := json.Unmarshal(body, &reply); err != nil || reply.Response == nil || reply.Response.UID != uid {
		return nil, errors.Join(fmt.Errorf("POST %s: no answer to review %s in %q", url, uid, body), err)
	}
	return reply.Response, nil
}

func (c *Caller) post(ctx context.Context, url string, body []byte) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Content-Type", "application/json")
	response, err := c.client.Do(request)
	if err != nil {
		return nil, err
	}
	body, err = io.ReadAll(response.Body)
	return body, errors.Join(err, response.Body.Close())
}
