//go:build integration

package config

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"slices"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	"github.com/go-logr/logr"
	"github.com/go-logr/logr/testr"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/certfence/certfence/certs"
)

// startSource runs one replica's certs.Source under the installed permissions.
func startSource(t *testing.T, options certs.Options) *certs.Source {
	t.Helper()
	return startSourceWith(t, serviceAccountConfig(t), options)
}

func startSourceWith(t *testing.T, config *rest.Config, options certs.Options) *certs.Source {
	t.Helper()
	options.Namespace = namespace
	source, err := certs.New(config, options)
	must(t, err)
	done := make(chan error)
	go func() { done <- source.Start(logr.NewContext(t.Context(), testr.New(t))) }()
	t.Cleanup(func() { must(t, <-done) })
	return source
}

func awaitReady(t *testing.T, sources ...*certs.Source) {
	t.Helper()
	for _, source := range sources {
		eventually(t, 10*time.Second, func() error { return source.Ready(nil) })
	}
}

// serveStandIn stands in for certfence's handlers: it admits everything, with
// the request's path as a warning. Each call needs a new handshake, with each
// source in turn, so no kept connection can hide a bad certificate.
func serveStandIn(t *testing.T, sources ...*certs.Source) (port int) {
	t.Helper()
	turns := make(chan *tls.Config, len(sources))
	for _, source := range sources {
		config := &tls.Config{}
		source.ConfigureTLS(config)
		turns <- config
	}
	listener, err := tls.Listen("tcp", "127.0.0.1:0", &tls.Config{GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		config := <-turns
		turns <- config
		return config, nil
	}})
	must(t, err)

	mux := http.NewServeMux()
	for _, path := range bothWebhooks {
		mux.Handle(path, &admission.Webhook{Handler: admission.HandlerFunc(func(context.Context, admission.Request) admission.Response {
			return admission.Allowed("").WithWarnings(path)
		})})
	}
	server := &http.Server{Handler: mux, ReadHeaderTimeout: time.Minute, ErrorLog: log.New(io.Discard, "", 0)}
	server.SetKeepAlivesEnabled(false)
	go func() {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			t.Error(err)
		}
	}()
	t.Cleanup(func() { must(t, server.Close()) })
	return listener.Addr().(*net.TCPAddr).Port
}

var bothWebhooks = []string{"/mutate", "/validate"}

func registrations() map[string]client.Object {
	return map[string]client.Object{
		"/mutate":   &admissionv1.MutatingWebhookConfiguration{ObjectMeta: named("certfence")},
		"/validate": &admissionv1.ValidatingWebhookConfiguration{ObjectMeta: named("certfence")},
	}
}

func mutating(t *testing.T) *admissionv1.MutatingWebhookConfiguration {
	t.Helper()
	registration := &admissionv1.MutatingWebhookConfiguration{}
	must(t, admin.Get(t.Context(), client.ObjectKey{Name: "certfence"}, registration))
	return registration
}

func jsonPatch(format string, args ...any) client.Patch {
	return client.RawPatch(types.JSONPatchType, fmt.Appendf(nil, "["+format+"]", args...))
}

// pointAt replaces each clientConfig with a loopback URL, which also removes its caBundle.
func pointAt(t *testing.T, port int) {
	t.Helper()
	for path, registration := range registrations() {
		must(t, admin.Patch(t.Context(), registration,
			jsonPatch(`{"op": "replace", "path": "/webhooks/0/clientConfig", "value": {"url": "https://127.0.0.1:%d%s"}}`, port, path)))
	}
}

type warnings []string

func (w *warnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	if slices.Contains(bothWebhooks, text) {
		*w = append(*w, text)
	}
}

// webhooksCalled gives the paths of the stand-in that answered a request.
func webhooksCalled(t *testing.T, request func(client.Client) error) []string {
	t.Helper()
	var called warnings
	config := rest.CopyConfig(adminConfig)
	config.WarningHandlerWithContext = &called
	c, err := client.New(config, client.Options{Mapper: admin.RESTMapper()})
	must(t, err)
	must(t, request(c))
	return called
}

func certificate(name string) *cmapi.Certificate {
	return &cmapi.Certificate{ObjectMeta: named(name), Spec: cmapi.CertificateSpec{
		SecretName: name, DNSNames: []string{"shop.example.com"}, IssuerRef: cmmeta.IssuerReference{Name: "acme"},
	}}
}

// probe fails unless both webhooks answer: the API server itself would not say.
func probe(t *testing.T) error {
	t.Helper()
	called := webhooksCalled(t, func(c client.Client) error { return c.Create(t.Context(), certificate("probe"), client.DryRunAll) })
	if !slices.Equal(called, bothWebhooks) {
		return fmt.Errorf("only %q answered", called)
	}
	return nil
}

func awaitAnswers(t *testing.T) {
	t.Helper()
	eventually(t, 5*time.Second, func() error { return probe(t) })
}
