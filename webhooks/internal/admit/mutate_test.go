package admit_test

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	jsonpatch "github.com/evanphx/json-patch/v5"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
)

const (
	toGateway = `topology: {mode: enforce, action: redirect, redirect: {gateway: {namespace: edge, name: solver, sectionName: http}}}`
	toIssuer  = `topology: {mode: enforce, action: redirect, redirect: {issuer: {kind: ClusterIssuer, name: good}}}`
)

func reasonOn(request *admissionv1.AdmissionRequest) string {
	return objectOf[cmapi.Certificate](request).Annotations["certfence.io/preflight-reason"]
}

func TestRedirectToAGateway(t *testing.T) {
	r := newRig(t, policy.Member, toGateway)
	for _, file := range []string{certificateCreate, orderCreate} {
		if request := capture(file); !r.send(r.validate, request).Allowed || r.send(r.mutate, request).Patch != nil {
			t.Errorf("%s was not admitted as it was", file)
		}
	}
	redirected := r.mutated(capture(challengeCreate))
	parents := objectOf[cmacme.Challenge](redirected).Spec.Solver.HTTP01.GatewayHTTPRoute.ParentRefs
	if len(parents) != 1 || *parents[0].Namespace != "edge" || parents[0].Name != "solver" || *parents[0].SectionName != "http" {
		t.Errorf("the parents are %+v", parents)
	}
	if response := r.send(r.validate, redirected); !response.Allowed {
		t.Errorf("denied: %v", response.Result)
	}
}

func TestRedirectToAnIssuer(t *testing.T) {
	const forOriginal = `spec: {profile: classic, duration: 1h0m0s, replaces: a.b}`
	for what, test := range map[string]struct{ order, target, want string }{
		"a plain Order":            {`{}`, `{}`, `{}`},
		"the original's fields go": {forOriginal, `{}`, `{}`},
		"the target's come":        {`{}`, `{profile: shortlived, enableDurationFeature: true}`, `spec: {profile: shortlived, duration: 48h0m0s}`},
		"and replace them":         {forOriginal, `{profile: shortlived, enableDurationFeature: true}`, `spec: {profile: shortlived, duration: 48h0m0s}`},
	} {
		r := newRig(t, policy.Member, toIssuer)
		r.storedCertificate().Spec.Duration = &metav1.Duration{Duration: 48 * time.Hour}
		acme, settings := r.store.View().Issuer(policy.IssuerID{Kind: "ClusterIssuer", Name: "good"}).GetSpec().ACME, fromYAML[cmacme.ACMEIssuer]("%s", test.target)
		acme.Profile, acme.EnableDurationFeature = settings.Profile, settings.EnableDurationFeature

		got := r.mutated(edited(capture(orderCreate), test.order))
		want := edited(edited(capture(orderCreate), test.want), `spec: {issuerRef: {group: cert-manager.io, name: good}}`)
		if !jsonpatch.Equal(got.Object.Raw, want.Object.Raw) || !r.send(r.validate, got).Allowed {
			t.Errorf("%s: the Order became %s", what, got.Object.Raw)
		}
	}
}

func TestAnIssuerRedirectLeavesTheCertificateAlone(t *testing.T) {
	r := newRig(t, policy.Member, toIssuer)
	if patch := r.send(r.mutate, capture(certificateCreate)).Patch; patch != nil {
		t.Errorf("patched: %s", patch)
	}
}

func TestAnOrderThatWasNotRewrittenIsHeld(t *testing.T) {
	r := newRig(t, policy.Member, toIssuer)
	const want = `certfence held the Order of Certificate k-wh/k-wh (the mutating webhook did not redirect it to ClusterIssuer "good")`
	if r.send(r.validate, capture(orderCreate)).Allowed || !strings.HasPrefix(r.events[0].Note, want) {
		t.Errorf("it was admitted, or the Events are %+v", r.events)
	}
	status := &r.storedCertificate().Status
	status.NotBefore, status.NotAfter = new(metav1.NewTime(time.Now().AddDate(0, 0, -80))), new(metav1.NewTime(time.Now().AddDate(0, 0, 10)))
	if !r.send(r.validate, capture(orderCreate)).Allowed {
		t.Error("it is held in the last sixth of its certificate's life")
	}
}

func TestAChallengeThatMayWorkKeepsItsParentsBesideTheTarget(t *testing.T) {
	r := newRig(t, policy.Member, strings.Replace(toGateway, "action:", "ownerFallback: true, action:", 1))
	r.storedCertificate().Status = *fromYAML[cmapi.CertificateStatus](`{revision: 1, notAfter: "2099-01-01T00:00:00Z"}`)
	var names []gwapi.ObjectName
	for _, parent := range objectOf[cmacme.Challenge](r.mutated(capture(challengeCreate))).Spec.Solver.HTTP01.GatewayHTTPRoute.ParentRefs {
		names = append(names, parent.Name)
	}
	if got := fmt.Sprint(names); got != "[missing gw solver]" {
		t.Errorf("the parents are %s", got)
	}
}

func TestAuditModeRedirectsNothing(t *testing.T) {
	for file, policyText := range map[string]string{orderCreate: toIssuer, challengeCreate: toGateway} {
		r := newRig(t, policy.Member, strings.Replace(policyText, "enforce", "audit", 1))
		if patch := r.send(r.mutate, capture(file)).Patch; patch != nil {
			t.Errorf("%s: %s", file, patch)
		}
	}
}

func TestTheVerdictOnACertificate(t *testing.T) {
	r := newRig(t, policy.ControlPlane, ``)
	const forged = `metadata: {annotations: {certfence.io/preflight: Pass, certfence.io/preflight-reason: AtEdge}}`
	bare := edited(capture(certificateCreate), `metadata: {annotations: null}`)
	stored := r.mutated(bare)
	ownWrite := updating(stored, forged)
	ownWrite.Options.Raw = []byte(`{"fieldManager": "certfence"}`)

	for what, test := range map[string]struct {
		request *admissionv1.AdmissionRequest
		want    string
	}{
		"a create":                     {bare, "PointsElsewhere"},
		"a forged create":              {edited(bare, forged), "PointsElsewhere"},
		"a forged update":              {updating(stored, forged), "PointsElsewhere"},
		"a forged first verdict":       {updating(bare, forged), "PointsElsewhere"},
		"a replace that drops it":      {updating(stored, `metadata: {annotations: null}`), "PointsElsewhere"},
		"new names":                    {updating(stored, `spec: {dnsNames: [ok.test]}`), "AtEdge"},
		"a new issuer":                 {updating(stored, `spec: {issuerRef: {group: example.com}}`), "NotACME"},
		"the refresher's write":        {ownWrite, "AtEdge"},
		"an update before the install": {updating(bare, `metadata: {labels: {a: b}}`), ""},
	} {
		if got := reasonOn(r.mutated(test.request)); got != test.want {
			t.Errorf("%s: got %q, want %q", what, got, test.want)
		}
	}
}

func TestFieldsOfANewerCertManagerSurvive(t *testing.T) {
	const newer = `spec: {quantum: kept, issuerRef: {tenant: kept}, solver: {http01: {gatewayHTTPRoute: {hint: kept}}}}`
	for file, policyText := range map[string]string{orderCreate: toIssuer, challengeCreate: toGateway} {
		request := edited(capture(file), newer)
		after := newRig(t, policy.Standalone, policyText).mutated(request).Object.Raw
		if bytes.Count(after, []byte(`"kept"`)) != 3 || jsonpatch.Equal(after, request.Object.Raw) {
			t.Errorf("%s became %s", file, after)
		}
	}
}

func TestAMutationAppliedTwiceChangesNothingMore(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	pick := func(choices ...string) string { return choices[random.IntN(len(choices))] }
	changed := 0
	for _, policyText := range []string{toGateway, toIssuer, enforce} {
		r := newRig(t, policy.Standalone, policyText)
		for range 60 {
			request := edited(capture(pick(certificateCreate, orderCreate, challengeCreate)), fmt.Sprintf(
				`{metadata: {annotations: %s}, spec: {issuerRef: {name: %s, kind: %s}, dnsNames: [%s, %s]}}`,
				pick("null", "{}", "{certfence.io/preflight: Pass}"), pick("bad", "bad", "good", "gone"), pick("ClusterIssuer", "ClusterIssuer", "null"),
				pick("k-wh.test", "ok.test"), pick("ok.test", "gone.test", `"*.ok.test"`)))
			once := r.mutated(request)
			for _, again := range []*admissionv1.AdmissionRequest{once, updating(once, "{}")} {
				if patch := r.send(r.mutate, again).Patch; patch != nil {
					t.Fatalf("under %s, %s of %s gave %s", policyText, again.Operation, once.Object.Raw, patch)
				}
			}
			if !jsonpatch.Equal(once.Object.Raw, request.Object.Raw) {
				changed++
			}
		}
	}
	if changed < 60 {
		t.Errorf("only %d requests were mutated, so the property was hardly tried", changed)
	}
}
