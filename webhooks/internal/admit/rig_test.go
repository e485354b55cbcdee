package admit_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	jsonpatch "github.com/evanphx/json-patch/v5"
	"github.com/go-logr/logr/funcr"
	"github.com/prometheus/client_golang/prometheus"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"
	"sigs.k8s.io/yaml"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/resolver"
	"github.com/certfence/certfence/test/dnstest"
	"github.com/certfence/certfence/webhooks/internal/admit"
	"github.com/certfence/certfence/webhooks/internal/audit"
	"github.com/certfence/certfence/webhooks/internal/metrics"
)

// The captures of one doomed Certificate's way down, on a Karmada member.
const (
	certificateCreate = "karmada-member-certificate-create-shim.json"
	orderCreate       = "karmada-member-order-create.json"
	challengeCreate   = "karmada-member-challenge-create.json"
)

// A rig is the two handlers, with a store standing in for the API server of the captures' cluster.
type rig struct {
	t                testing.TB
	webhooks         *admit.Webhooks
	validate, mutate http.Handler
	store            cluster.Store
	dns              *dnstest.Server
	policy           *policy.Policy
	events           []audit.Event
	logLines         []string
}

func (r *rig) Record(event audit.Event) { r.events = append(r.events, event) }

func newRig(t testing.TB, role policy.Role, policyText string) *rig {
	t.Helper()
	r := &rig{t: t}
	var err error
	if r.dns, err = dnstest.Start("k-wh.test. A 198.51.100.7\nok.test. A 192.0.2.10"); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(r.dns.Close)
	r.policy = policy.Merge(
		must(policy.Parse(fmt.Sprintf(`preflight: {resolvers: [%q], edge: {addresses: [192.0.2.10]}, authorities: [{directory: "https://127.0.0.1:14000/dir"}]}`, r.dns.Addr()))),
		must(policy.Parse(policyText)))
	dns := resolver.New(resolver.Options{})
	t.Cleanup(dns.Close)

	r.webhooks = &admit.Webhooks{
		Engine: func() (engine.Engine, error) {
			return engine.Engine{Role: role, Policy: r.policy, Resolver: dns, Now: time.Now()}, nil
		},
		View: func(context.Context) *cluster.View { return r.store.View() },
		Auditor: audit.Auditor{
			Events: r, Metrics: metrics.New(prometheus.NewRegistry()),
			Log: funcr.NewJSON(func(line string) { r.logLines = append(r.logLines, line) }, funcr.Options{}),
		},
		Namespace: "certfence",
	}
	r.validate, r.mutate = r.webhooks.Validate(), r.webhooks.Mutate()

	const issuer = `{metadata: {name: %s}, spec: {acme: {server: "https://127.0.0.1:14000/dir", solvers: [{http01: {gatewayHTTPRoute: {parentRefs: [{namespace: edge, name: %s}]}}}]}}}`
	r.store.Add(
		fromYAML[cmapi.ClusterIssuer](issuer, "bad", "missing"),
		fromYAML[cmapi.ClusterIssuer](issuer, "good", "solver"),
		fromYAML[gwapi.Gateway](`{metadata: {namespace: edge, name: solver}, spec: {listeners: [{name: http, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}}]}}`),
		objectOf[gwapi.Gateway](capture("karmada-gateway-create-on-member.json")),
	)
	r.addChain(certificateCreate, "karmada-member-certificaterequest-create.json", orderCreate)
	r.addChain("certificate-create-shim.validating.json", "certificaterequest-create.json", "order-create.json")
	return r
}

// addChain stores a Certificate, its request and its Order, with the UIDs that they went on to get.
func (r *rig) addChain(certFile, requestFile, orderFile string) {
	cert, request, order := objectOf[cmapi.Certificate](capture(certFile)), objectOf[cmapi.CertificateRequest](capture(requestFile)), objectOf[cmacme.Order](capture(orderFile))
	cert.UID, request.UID = metav1.GetControllerOf(request).UID, metav1.GetControllerOf(order).UID
	r.store.Add(cert, request, order)
}

func (r *rig) storedCertificate() *cmapi.Certificate {
	return r.store.Get(cluster.Key{Kind: cluster.Certificate, Namespace: "k-wh", Name: "k-wh"}).(*cmapi.Certificate)
}

func (r *rig) send(handler http.Handler, request *admissionv1.AdmissionRequest) *admissionv1.AdmissionResponse {
	r.t.Helper()
	response := r.post(handler, must(json.Marshal(admissionv1.AdmissionReview{Request: request})))
	if response.UID != request.UID {
		r.t.Errorf("the response has UID %q, want %q", response.UID, request.UID)
	}
	return response
}

func (r *rig) post(handler http.Handler, body []byte) *admissionv1.AdmissionResponse {
	r.t.Helper()
	reply := httptest.NewRecorder()
	handler.ServeHTTP(reply, httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body)))
	var review admissionv1.AdmissionReview
	if err := json.Unmarshal(reply.Body.Bytes(), &review); err != nil || reply.Code != http.StatusOK ||
		review.Response == nil || review.APIVersion != "admission.k8s.io/v1" || review.Kind != "AdmissionReview" {
		r.t.Fatalf("status %d and no review (%v): %s", reply.Code, err, reply.Body)
	}
	return review.Response
}

// mutated gives the request as the API server passes it on after /mutate.
func (r *rig) mutated(request *admissionv1.AdmissionRequest) *admissionv1.AdmissionRequest {
	r.t.Helper()
	response := r.send(r.mutate, request)
	if !response.Allowed {
		r.t.Fatalf("/mutate denied: %v", response.Result)
	}
	after := request.DeepCopy()
	if response.Patch != nil {
		after.Object.Raw = must(must(jsonpatch.DecodePatch(response.Patch)).Apply(request.Object.Raw))
	}
	return after
}

func capture(file string) *admissionv1.AdmissionRequest {
	var review admissionv1.AdmissionReview
	if err := json.Unmarshal(must(os.ReadFile(filepath.Join("testdata", file))), &review); err != nil {
		panic(err)
	}
	return review.Request
}

// edited merges YAML into the request's object.
func edited(request *admissionv1.AdmissionRequest, changes string) *admissionv1.AdmissionRequest {
	after := request.DeepCopy()
	after.Object.Raw = must(jsonpatch.MergePatch(request.Object.Raw, must(yaml.YAMLToJSON([]byte(changes)))))
	return after
}

// updating makes an update of the object that a request stored.
func updating(stored *admissionv1.AdmissionRequest, changes string) *admissionv1.AdmissionRequest {
	update := edited(stored, changes)
	update.Operation, update.OldObject, update.Options.Raw = admissionv1.Update, stored.Object, nil
	return update
}

func objectOf[T any](request *admissionv1.AdmissionRequest) *T {
	return fromYAML[T]("%s", request.Object.Raw)
}

func fromYAML[T any](format string, args ...any) *T {
	object := new(T)
	if err := yaml.Unmarshal(fmt.Appendf(nil, format, args...), object); err != nil {
		panic(err)
	}
	return object
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func warnings(response *admissionv1.AdmissionResponse) string {
	return strings.Join(response.Warnings, "\n")
}
