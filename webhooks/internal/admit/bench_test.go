package admit_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/go-logr/logr"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/certfence/certfence/policy"
)

// BenchmarkValidate is for profiling the handler. "make bench" measures the whole server.
func BenchmarkValidate(b *testing.B) {
	for issuer, allowed := range map[string]bool{"good": true, "bad": false} {
		b.Run(issuer, func(b *testing.B) {
			r := newRig(b, policy.Member, enforce)
			r.webhooks.Auditor.Log = logr.Discard()
			body := must(json.Marshal(admissionv1.AdmissionReview{Request: edited(capture(certificateCreate), `spec: {issuerRef: {name: `+issuer+`}}`)}))
			if response := r.post(r.validate, body); response.Allowed != allowed {
				b.Fatalf("got %+v", response)
			}
			reader := bytes.NewReader(body)
			request := httptest.NewRequest(http.MethodPost, "/", reader)
			b.ReportAllocs()
			for b.Loop() {
				reader.Reset(body)
				r.events = r.events[:0]
				r.validate.ServeHTTP(&httptest.ResponseRecorder{}, request)
			}
		})
	}
}
