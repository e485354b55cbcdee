package admit_test

import (
	"encoding/base64"
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	admissionv1 "k8s.io/api/admission/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/stored"
	"github.com/certfence/certfence/test/apitest"
)

const privateKey = "c2VjcmV0IGtleSBtYXRlcmlhbA=="

// overwriting is cert-manager's write over Karmada's copy, whose certificate is unreadable.
func overwriting(version string) *admissionv1.AdmissionRequest {
	const secret = `{metadata: {namespace: k-wh, name: k-wh, resourceVersion: %q, annotations: {work.karmada.io/name: w, cert-manager.io/certificate-name: k-wh}},
		data: {tls.crt: %s, tls.key: "` + privateKey + `"}}`
	return fromYAML[admissionv1.AdmissionRequest](`{uid: u, kind: {version: v1, kind: Secret}, operation: UPDATE, namespace: k-wh,
		options: {fieldManager: cert-manager-certificates-issuing}, oldObject: `+secret+`, object: `+secret+`}`, version, "b2xk", version, "bmV3")
}

// withServer stores the rig's Certificate in a mock API server, and returns a function that brings the cache up to date.
func (r *rig) withServer(t *testing.T) (sync func() *cmapi.Certificate) {
	cert := r.storedCertificate().DeepCopy()
	cert.ManagedFields = nil
	server := apitest.New(t, cert)
	r.webhooks.Client = server
	sync = func() *cmapi.Certificate {
		current := &cmapi.Certificate{}
		if err := server.Get(t.Context(), client.ObjectKeyFromObject(cert), current); err != nil {
			t.Fatal(err)
		}
		r.store.Add(current)
		return current
	}
	sync()
	return sync
}

func TestACopyIsReplacedOnce(t *testing.T) {
	r := newRig(t, policy.Member, enforce)
	sync := r.withServer(t)

	dryRun := overwriting("5")
	dryRun.DryRun = new(true)
	if response := r.send(r.validate, dryRun); !response.Allowed || sync().Annotations[stored.ReplacedCopyKey] != "" {
		t.Errorf("a dry run was denied or recorded: %v", response.Result)
	}
	if response := r.send(r.validate, overwriting("5")); !response.Allowed {
		t.Errorf("the first write was denied: %v", response.Result)
	}
	if r.send(r.validate, overwriting("7")).Allowed {
		t.Error("a replica whose cache lacks the record admitted a second write")
	}
	sync()
	if r.send(r.validate, overwriting("7")).Allowed {
		t.Error("a second write was admitted")
	}
	const want = "certfence rejected the write to the Secret of Certificate k-wh/k-wh " +
		"(the copy is unreadable, but Karmada put it back after it was replaced; renew its source): SecretPropagated: " +
		"Karmada delivers Secret k-wh/k-wh, and issuing here would overwrite it; " +
		"take the issuer annotation off this member's Gateway, or stop propagating the Secret"
	if got := r.events[len(r.events)-1].Note; got != want {
		t.Errorf("the Event says %q", got)
	}

	for what, change := range map[string]func(*admissionv1.AdmissionRequest){
		"another writer":       func(review *admissionv1.AdmissionRequest) { review.Options.Raw = []byte(`{"fieldManager": "kubectl"}`) },
		"the same certificate": func(review *admissionv1.AdmissionRequest) { review.Object = review.OldObject },
		"a create":             func(review *admissionv1.AdmissionRequest) { review.Operation = admissionv1.Create },
	} {
		review := overwriting("7")
		change(review)
		if response := r.send(r.validate, review); !response.Allowed || response.Warnings != nil {
			t.Errorf("%s: %+v", what, response)
		}
	}
}

func TestAPrivateKeyIsNeverEchoed(t *testing.T) {
	whole := string(must(json.Marshal(admissionv1.AdmissionReview{Request: overwriting("5")})))
	for what, body := range map[string]string{
		"a whole review":        whole,
		"one that is cut short": whole[:strings.LastIndex(whole, privateKey)+len(privateKey)],
		"a key in tls.crt":      strings.ReplaceAll(whole, "b2xk", privateKey),
		"which is not base64":   strings.ReplaceAll(whole, "b2xk", privateKey+"!"),
		"a key for a time":      strings.ReplaceAll(whole, `"resourceVersion":"5"`, `"creationTimestamp":"`+privateKey+`"`),
	} {
		r := newRig(t, policy.Member, enforce)
		r.withServer(t)
		traces := fmt.Sprint(r.post(r.validate, []byte(body)), r.events, r.logLines)
		decoded := string(must(base64.StdEncoding.DecodeString(privateKey)))
		if len(r.logLines) == 0 || strings.Contains(traces, privateKey[:12]) || strings.Contains(traces, decoded) {
			t.Errorf("%s: %s", what, traces)
		}
	}
}
