package policies

import (
	"bytes"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/google/go-cmp/cmp"
	admissionv1 "k8s.io/api/admission/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/test/apitest"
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

const (
	acmeIssuer  = "{metadata: {namespace: %q, name: %s}, spec: {acme: {server: %q, solvers: [{%s: {}}]}}}"
	letsEncrypt = "https://acme-v02.api.letsencrypt.org/directory"

	noResolvers = "preflight.mode is enforce, but no Order is held until preflight.resolvers is set, " +
		"since the system's resolvers may have a private view"
	noEdge = "preflight.mode is enforce, but a name that points elsewhere is not held until preflight.edge is set"
)

func issuers(all ...cmapi.GenericIssuer) Issuers {
	return func() ([]cmapi.GenericIssuer, bool) { return all, true }
}

func TestEnforceThatCannotActSaysSo(t *testing.T) {
	const ownCA, resolvers, edge = "https://ca.example.net/dir", `resolvers: ["192.0.2.53:53"], `, "edge: {addresses: [192.0.2.10]}, "
	at := func(directory, solver string) Issuers {
		return issuers(apitest.Decode[cmapi.ClusterIssuer](acmeIssuer, "", "acme", directory, solver))
	}
	for name, test := range map[string]struct {
		preflight, rest string
		role            policy.Role
		issuers         Issuers
		want            []string
	}{
		"all is set":           {preflight: resolvers + edge, issuers: at(letsEncrypt, "http01")},
		"nothing is set":       {issuers: at(letsEncrypt, "http01"), want: []string{noResolvers, noEdge}},
		"no issuer yet":        {issuers: issuers(), want: []string{noResolvers, noEdge}},
		"DNS-01 needs no edge": {preflight: resolvers, issuers: at(letsEncrypt, "dns01")},
		"a member":             {role: policy.Member, issuers: at(ownCA, "http01")},
		"paused":               {rest: "paused: true", issuers: at(ownCA, "http01")},
		"a CA with its own":    {preflight: "authorities: [{" + resolvers + edge + "directory: " + ownCA + "}], ", issuers: at(ownCA, "http01")},
		"an undeclared CA": {preflight: resolvers + edge, issuers: at(ownCA, "http01"), want: []string{
			`preflight.mode is enforce, but no Order of ClusterIssuer "acme" is held until its CA is declared in preflight.authorities`,
		}},
		"a redirect to nowhere": {role: policy.Member, rest: "topology: {mode: enforce, action: redirect}", want: []string{
			"topology.action is redirect, but certfence holds instead until topology.redirect is set",
		}},
	} {
		document, err := policy.Parse("preflight: {" + test.preflight + "mode: enforce}\n" + test.rest)
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(test.want, Warnings(policy.Merge(document), test.role, test.issuers)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestWebhookWarns(t *testing.T) {
	w := &Webhook{
		Keeper: newReplica(&memoryStore{}, fleetPolicy(1, rejecting)), Namespace: "certfence",
		Role: policy.Standalone, Issuers: issuers(
			apitest.Decode[cmapi.ClusterIssuer](acmeIssuer, "", "acme", letsEncrypt, "http01"),
			apitest.Decode[cmapi.Issuer](acmeIssuer, "shop", "own", letsEncrypt, "dns01"),
			apitest.Decode[cmapi.ClusterIssuer]("{metadata: {name: signer}, spec: {selfSigned: {}}}")),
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
		"a pause without the label": {text: "paused: true", change: func(c *corev1.ConfigMap) { c.Labels = nil }, want: []string{
			`certfence: ConfigMap 00-fleet has a policy.yaml, which is ignored until it has the label certfence.io/policy: "true"`,
		}},
		"some other ConfigMap": {change: func(c *corev1.ConfigMap) { c.Labels, c.Data = nil, nil }},
		"what the merged policy cannot do": {text: "topology: {action: redirect}", change: func(c *corev1.ConfigMap) { c.Name = "99-local" }, want: []string{
			"certfence: topology.action is redirect, but certfence holds instead until topology.redirect is set",
		}},
		"a target that places no Order": {text: "topology: {redirect: {issuer: {kind: ClusterIssuer, name: signer}}}", want: []string{
			"certfence: topology.redirect.issuer: ClusterIssuer/signer is not an ACME issuer, so certfence holds instead of redirecting; " +
				"name an ACME issuer, or override the owner's issuer annotation on this cluster",
		}},
		"another namespace": {text: mistyped, change: func(c *corev1.ConfigMap) { c.Namespace = "shop" }},
		"issuers that exist": {text: `topology: {
			controlPlaneIssuers: [ClusterIssuer/acme, Issuer/shop/own, Issuer/*/own, Issuer/*/*], redirect: {issuer: {name: own}}}`},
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
	w := &Webhook{Keeper: newReplica(&memoryStore{}), Namespace: "certfence", Issuers: func() ([]cmapi.GenericIssuer, bool) { return nil, false }}
	naming := reviewOf(t, fleetPolicy(1, "topology: {controlPlaneIssuers: [ClusterIssuer/acme]}"))
	for _, body := range [][]byte{nil, []byte("{}"), []byte(`{"request": {"object": 3}}`), naming} {
		if warnings := call(t, w, body); warnings != nil {
			t.Errorf("%s: got %q", body, warnings)
		}
	}
}
