package admit_test

import (
	"context"
	"errors"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil"
	admissionv1 "k8s.io/api/admission/v1"
	"sigs.k8s.io/controller-runtime/pkg/webhook/admission"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/test/apitest"
	"github.com/certfence/certfence/webhooks/internal/audit"
	"github.com/certfence/certfence/webhooks/internal/metrics"
)

func (r *rig) expectFailOpen(response *admissionv1.AdmissionResponse, cause metrics.FailOpenCause) {
	r.t.Helper()
	count := testutil.ToFloat64(r.webhooks.Auditor.Metrics.FailOpens.WithLabelValues(string(cause)))
	if !response.Allowed || response.Result != nil || !strings.Contains(warnings(response), "unchecked") || count != 1 {
		r.t.Errorf("want it admitted, with a warning and one %s in the metric; got %v and %+v", cause, count, response)
	}
}

// This is why the handlers are not an admission.Webhook.
func TestControllerRuntimeDeniesOnErrorsAndPanics(t *testing.T) {
	for what, handler := range map[string]admission.HandlerFunc{
		"an error": func(context.Context, admission.Request) admission.Response {
			return admission.Errored(http.StatusInternalServerError, errors.New("cache not started"))
		},
		"a panic": func(context.Context, admission.Request) admission.Response { panic("bug") },
	} {
		if (&admission.Webhook{Handler: handler}).Handle(t.Context(), admission.Request{}).Allowed {
			t.Errorf("%s is admitted", what)
		}
	}
}

type panickingEvents struct{}

func (panickingEvents) Record(audit.Event) { panic("bug") }

func TestErrorsAndPanicsAdmit(t *testing.T) {
	for what, test := range map[string]struct {
		policy  string
		mutates bool
		breakIt func(*rig)
		cause   metrics.FailOpenCause
	}{
		"the policy is not known": {enforce, false, func(r *rig) {
			r.webhooks.Engine = func() (engine.Engine, error) { return engine.Engine{}, errors.New("not listed yet") }
		}, metrics.NotSynced},
		"a read fails": {toIssuer, true, func(r *rig) {
			r.webhooks.View = func(context.Context) *cluster.View {
				return apitest.ViewWithoutSecrets(&r.store, errors.New("timeout"))
			}
		}, metrics.NotSynced},
		"a panic after the denial":  {enforce, false, func(r *rig) { r.webhooks.Auditor.Events = panickingEvents{} }, metrics.Panic},
		"a panic during a mutation": {toIssuer, true, func(r *rig) { r.webhooks.Auditor.Events = panickingEvents{} }, metrics.Panic},
	} {
		t.Run(what, func(t *testing.T) {
			r := newRig(t, policy.Member, test.policy)
			test.breakIt(r)
			handler, file := r.validate, certificateCreate
			if test.mutates {
				handler, file = r.mutate, orderCreate
			}
			response := r.send(handler, capture(file))
			r.expectFailOpen(response, test.cause)
			if response.Patch != nil {
				t.Errorf("patched: %s", response.Patch)
			}
		})
	}
}

func TestBadReviewsAdmit(t *testing.T) {
	whole := string(must(os.ReadFile(filepath.Join("testdata", certificateCreate))))
	const head = `{"request": {"uid": "1", "operation": "CREATE", "kind": {"group": "cert-manager.io", "version": "v1", "kind": "Certificate"}`
	for what, test := range map[string]struct {
		body  string
		cause metrics.FailOpenCause
		uid   bool
	}{
		"empty":         {"", metrics.Malformed, false},
		"no request":    {"{}", metrics.Malformed, false},
		"cut short":     {whole[:len(whole)/2], metrics.Malformed, false},
		"no object":     {head + "}}", metrics.Malformed, true},
		"a wrong type":  {head + `, "object": {"spec": {"dnsNames": 7}}}}`, metrics.Malformed, true},
		"a bad time":    {head + `, "object": {"status": {"notAfter": "soon"}}}}`, metrics.Malformed, true},
		"deeply nested": {head + `, "object": ` + strings.Repeat("[", 100000), metrics.Malformed, false},
		"oversized":     {head + `, "object": {"spec": {"commonName": "` + strings.Repeat("x", 8<<20) + `"}}}}`, metrics.Oversized, false},
	} {
		t.Run(what, func(t *testing.T) {
			r := newRig(t, policy.Member, enforce)
			response := r.post(r.validate, []byte(test.body))
			r.expectFailOpen(response, test.cause)
			if test.uid && response.UID != "1" {
				t.Errorf("the UID is %q", response.UID)
			}
		})
	}
}

func TestOtherKindsPassSilently(t *testing.T) {
	r := newRig(t, policy.Standalone, enforce)
	request := edited(capture(certificateCreate), `spec: {dnsNames: another shape}`)
	request.Kind.Group = "networking.internal.knative.dev"
	for _, handler := range []http.Handler{r.mutate, r.validate} {
		if response := r.send(handler, request); !response.Allowed || response.Patch != nil || response.Warnings != nil {
			t.Errorf("got %+v", response)
		}
	}
}

func TestTheCanaryIsAnsweredEvenWhenPaused(t *testing.T) {
	r := newRig(t, policy.Standalone, `paused: true`)
	request := edited(capture(certificateCreate), `metadata: {name: certfence-canary}`)
	request.Namespace, request.DryRun = "certfence", new(true)
	if got := warnings(r.send(r.mutate, request)) + warnings(r.send(r.validate, request)); got != "certfence canary: /mutate is alive"+"certfence canary: /validate is alive" {
		t.Errorf("got %q", got)
	}
}

func FuzzHandlers(f *testing.F) {
	for _, path := range must(filepath.Glob("testdata/*.json")) {
		f.Add(must(os.ReadFile(path)))
	}
	rigs := []*rig{newRig(f, policy.Member, enforce), newRig(f, policy.Member, toGateway), newRig(f, policy.Standalone, toIssuer)}
	f.Fuzz(func(t *testing.T, body []byte) {
		for _, r := range rigs {
			r.t, r.events, r.logLines = t, nil, nil
			mutation, validation := r.post(r.mutate, body), r.post(r.validate, body)
			if !mutation.Allowed || validation.Patch != nil {
				t.Errorf("/mutate denied, or /validate patched: %+v, %+v", mutation, validation)
			}
			for _, response := range []*admissionv1.AdmissionResponse{mutation, validation} {
				if response.AuditAnnotations["fail-open"] == string(metrics.Panic) {
					t.Errorf("panicked: %v", r.logLines)
				}
				if text := strings.Join(response.Warnings, " "); finding.Printable(text, len(text)) != text {
					t.Errorf("a warning is not plain text: %q", text)
				}
			}
		}
	})
}
