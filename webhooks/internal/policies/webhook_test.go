package policies

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/certfence/certfence/policy"
)

// call fails the test unless the webhook admits.
func call(t *testing.T, w *Webhook, body []byte) []string {
	t.Helper()
	out := httptest.NewRecorder()
	w.ServeHTTP(out, httptest.NewRequest(http.MethodPost, "/validate-policy", bytes.NewReader(body)))
	var review admissionv1.AdmissionReview
	if err := json.Unmarshal(out.Body.Bytes(), &review); err != nil || !review.Response.Allowed {
		t.Fatalf("got %s: %v", out.Body, err)
	}
	return review.Response.Warnings
}

func reviewOf(t *testing.T, configMap *corev1.ConfigMap) []byte {
	t.Helper()
	body, err := json.Marshal(admissionv1.AdmissionReview{Request: &admissionv1.AdmissionRequest{
		Namespace: configMap.Namespace, Object: runtime.RawExtension{Object: configMap},
	}})
	if err != nil {
		t.Fatal(err)
	}
	return body
}

func TestWebhookWarns(t *testing.T) {
	w := &Webhook{
		Keeper: newReplica(&memoryStore{}, fleetPolicy(1, rejecting)), Namespace: "certfence",
		Issuers: func() ([]policy.IssuerID, bool) {
			return []policy.IssuerID{{Kind: "ClusterIssuer", Name: "acme"}, {Kind: "Issuer", Namespace: "shop", Name: "own"}}, true
		},
	}
	for name, test := range map[string]struct {
		text   string
		change func(*corev1.ConfigMap)
		want   []string
	}{
		"valid": {text: holding},
		"a typo": {text: mistyped, want: []string{
			`certfence: invalid policy: unknown field "topology.mod"; its last good version stays in force`,
		}},
		"a typo in a new ConfigMap": {text: "paused: 1", change: func(c *corev1.ConfigMap) { c.Name = "99-local" }, want: []string{
			"certfence: invalid policy: paused: must be true or false, but is of type number; " +
				"it is left out of the policy until it is fixed",
		}},
		"the label is being removed": {text: mistyped, change: func(c *corev1.ConfigMap) { c.Labels = nil }},
		"another namespace":          {text: mistyped, change: func(c *corev1.ConfigMap) { c.Namespace = "shop" }},
		"issuers that exist": {text: `topology: {
			controlPlaneIssuers: [ClusterIssuer/acme, Issuer/shop/own, Issuer/*/own], redirect: {issuer: {name: own}}}`},
		"issuers that do not": {
			text: `{topology: {controlPlaneIssuers: [ClusterIssuer/acme, Issuer/*/acme], externallySolvedIssuers: [Issuer/blog/own],
				redirect: {issuer: {kind: ClusterIssuer, name: own}}}, exemptions: [{issuers: [ClusterIssuer/acne]}]}`,
			want: []string{
				"certfence: topology.controlPlaneIssuers[1]: this cluster has no Issuer/*/acme",
				"certfence: topology.externallySolvedIssuers[0]: this cluster has no Issuer/blog/own",
				"certfence: topology.redirect.issuer: this cluster has no ClusterIssuer/own",
				"certfence: exemptions[0].issuers[0]: this cluster has no ClusterIssuer/acne",
			},
		},
	} {
		configMap := fleetPolicy(2, strings.ReplaceAll(test.text, "\t", " "))
		if test.change != nil {
			test.change(configMap)
		}
		if diff := cmp.Diff(test.want, call(t, w, reviewOf(t, configMap))); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestWebhookSaysNothingOfWhatItCannotRead(t *testing.T) {
	w := &Webhook{Namespace: "certfence", Issuers: func() ([]policy.IssuerID, bool) { return nil, false }}
	naming := reviewOf(t, fleetPolicy(1, "topology: {controlPlaneIssuers: [ClusterIssuer/acme]}"))
	for _, body := range [][]byte{nil, []byte("{}"), []byte(`{"request": {"object": 3}}`), naming} {
		if warnings := call(t, w, body); warnings != nil {
			t.Errorf("%s: got %q", body, warnings)
		}
	}
}
