package admit_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	"github.com/google/go-cmp/cmp"
	"github.com/prometheus/client_golang/prometheus/testutil"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/stored"
	"github.com/certfence/certfence/webhooks/internal/audit"
)

const enforce = `topology: {mode: enforce}`

func TestReplayOfAllCaptures(t *testing.T) {
	doomedOrders := []string{orderCreate, "order-create.json"}
	doomed := append([]string{
		certificateCreate, "certificate-create-shim.mutating.json", "certificate-create-shim.validating.json",
		challengeCreate, "challenge-create.json",
	}, doomedOrders...)

	for what, test := range map[string]struct {
		role   policy.Role
		policy string
		denied []string
	}{
		"reject":        {policy.Member, enforce, doomed},
		"hold":          {policy.Member, `topology: {mode: enforce, action: hold}`, doomedOrders},
		"audit":         {policy.Member, ``, nil},
		"disabled":      {policy.Member, `topology: {mode: disabled}`, nil},
		"paused":        {policy.Member, enforce + "\npaused: true", nil},
		"exempt":        {policy.Member, enforce + "\nexemptions: [{issuers: [ClusterIssuer/bad]}]", nil},
		"control plane": {policy.ControlPlane, enforce, nil},
		"preflight":     {policy.ControlPlane, `preflight: {mode: enforce}`, doomedOrders},
	} {
		t.Run(what, func(t *testing.T) {
			r := newRig(t, test.role, test.policy)
			replayed := 0
			for _, file := range must(os.ReadDir("testdata")) {
				if !strings.HasSuffix(file.Name(), ".json") {
					continue
				}
				replayed++
				response := r.send(r.validate, r.mutated(capture(file.Name())))
				if want := !slices.Contains(test.denied, file.Name()); response.Allowed != want {
					t.Errorf("%s: allowed is %t, want %t: %v", file.Name(), response.Allowed, want, response.Result)
				}
			}
			if replayed < len(doomed) {
				t.Errorf("only %d captures", replayed)
			}
		})
	}
}

func TestARejectionLeavesEveryTrace(t *testing.T) {
	const why = `GatewayNotFound: ClusterIssuer "bad" solves k-wh.test through Gateway edge/missing, which this cluster does not have (namespace edge has Gateway solver); issue it on the control plane, create the Gateway, or set topology.redirect`
	r := newRig(t, policy.Member, enforce)
	response := r.send(r.validate, edited(capture(certificateCreate), `metadata: {uid: differs-at-each-attempt}`))

	if response.Allowed || response.Result.Message != why {
		t.Errorf("got %+v", response.Result)
	}
	if diff := cmp.Diff(map[string]string{"topology-action": "reject", "topology-reason": "GatewayNotFound", "topology-mode": "enforce"}, response.AuditAnnotations); diff != "" {
		t.Error(diff)
	}
	if diff := cmp.Diff([]audit.Event{{
		Regarding: corev1.ObjectReference{APIVersion: "gateway.networking.k8s.io/v1", Kind: "Gateway", Namespace: "k-wh", Name: "gw", UID: "6dc3fcba-4477-4707-aa79-a0a793fee328"},
		Related:   corev1.ObjectReference{APIVersion: "cert-manager.io/v1", Kind: "Certificate", Namespace: "k-wh", Name: "k-wh"},
		Type:      "Warning", Action: "Reject", Reason: "GatewayNotFound", Note: "certfence rejected Certificate k-wh/k-wh: " + why,
	}}, r.events); diff != "" {
		t.Error(diff)
	}
	if count := testutil.ToFloat64(r.webhooks.Auditor.Metrics.Decisions.WithLabelValues("topology", "Certificate", "reject", "GatewayNotFound", "enforce")); count != 1 {
		t.Errorf("the metric is %v", count)
	}
	if len(r.logLines) != 1 || !strings.Contains(r.logLines[0], `"reason":"GatewayNotFound"`) {
		t.Errorf("logged %q", r.logLines)
	}
}

func TestWarningsSayWhatHappens(t *testing.T) {
	const toSolver = `action: redirect, redirect: {gateway: {namespace: edge, name: solver}}`
	for _, test := range []struct{ policy, file, want string }{
		{``, certificateCreate, "would reject Certificate k-wh/k-wh: GatewayNotFound"},
		{``, orderCreate, "would reject the Order of Certificate k-wh/k-wh: GatewayNotFound"},
		{``, challengeCreate, "would reject the Challenge of Certificate k-wh/k-wh: GatewayNotFound"},
		{`topology: {action: hold}`, certificateCreate, "would hold the Order of Certificate"},
		{`topology: {mode: enforce, action: hold}`, certificateCreate, "will hold the Order of Certificate"},
		{`topology: {mode: enforce, ` + toSolver + `}`, certificateCreate, "will redirect the Challenge of Certificate k-wh/k-wh to Gateway edge/solver: GatewayNotFound"},
		{`topology: {action: redirect, redirect: {issuer: {kind: ClusterIssuer, name: good}}}`, certificateCreate, `would redirect the Order of Certificate k-wh/k-wh to ClusterIssuer "good": GatewayNotFound`},
		{`topology: {mode: enforce, action: redirect, redirect: {gateway: {name: gone}}}`, certificateCreate,
			"will hold the Order of Certificate k-wh/k-wh (not redirected, since the target, Gateway k-wh/gone, gives GatewayNotFound): GatewayNotFound"},
		{`exemptions: [{namespaces: [k-wh]}]`, certificateCreate, "admitted Certificate k-wh/k-wh (an exemption covers it)"},
	} {
		r := newRig(t, policy.Member, test.policy)
		if response := r.send(r.validate, capture(test.file)); !response.Allowed || !strings.Contains(warnings(response), test.want) || len(r.events) == 0 {
			t.Errorf("%s under %q: allowed %t, %d Events, warnings %q; want %q", test.file, test.policy, response.Allowed, len(r.events), response.Warnings, test.want)
		}
	}
}

func TestARequestIsStoppedWhereNoOrderWouldBe(t *testing.T) {
	const reserved = `topology: {mode: enforce, action: hold, controlPlaneIssuers: [ClusterIssuer/bad, ClusterIssuer/ca, ClusterIssuer/later]}`
	for what, test := range map[string]struct {
		changes string
		allowed bool
	}{
		"an ACME issuer":           {`{}`, true},
		"another":                  {`spec: {issuerRef: {name: ca}}`, false},
		"one that has yet to come": {`spec: {issuerRef: {name: later}}`, false},
		"one that is not reserved": {`spec: {issuerRef: {name: local}}`, true},
		"a temporary certificate":  {`{spec: {issuerRef: {name: ca}}, metadata: {annotations: {cert-manager.io/issue-temporary-certificate: "true"}}}`, true},
		"no Certificate":           {`{spec: {issuerRef: {name: ca}}, metadata: {ownerReferences: null}}`, true},
	} {
		r := newRig(t, policy.Member, reserved)
		r.store.Add(fromYAML[cmapi.ClusterIssuer](`{metadata: {name: ca}, spec: {ca: {}}}`))
		r.storedCertificate().ManagedFields = []metav1.ManagedFieldsEntry{{Manager: "kubectl"}}
		response := r.send(r.validate, edited(capture("karmada-member-certificaterequest-create.json"), test.changes))
		if response.Allowed != test.allowed {
			t.Errorf("%s: %+v", what, response)
		}
		if !test.allowed && !strings.HasPrefix(r.events[0].Note, "certfence held the CertificateRequest of Certificate k-wh/k-wh: IssuedByControlPlane") {
			t.Errorf("%s: %+v", what, r.events)
		}
	}
}

func TestAPlainAllowIsSilent(t *testing.T) {
	for what, changes := range map[string]string{
		"healthy":       `spec: {issuerRef: {name: good}}`,
		"not the shim":  `metadata: {managedFields: [{manager: kubectl}]}`,
		"being deleted": `metadata: {deletionTimestamp: "2030-01-01T00:00:00Z"}`,
	} {
		r := newRig(t, policy.Member, enforce)
		response := r.send(r.validate, edited(capture(certificateCreate), changes))
		if !response.Allowed || len(response.Warnings)+len(response.AuditAnnotations)+len(r.events)+len(r.logLines) > 0 {
			t.Errorf("%s: %+v, Events %v, log %v", what, response, r.events, r.logLines)
		}
	}
}

func TestADryRunGetsTheSameAnswerAndNoEvent(t *testing.T) {
	r := newRig(t, policy.Member, enforce)
	request := capture(certificateCreate)
	request.DryRun = new(true)
	dry := r.send(r.validate, request)
	if len(r.events) > 0 {
		t.Errorf("Events %v", r.events)
	}
	if diff := cmp.Diff(r.send(r.validate, capture(certificateCreate)), dry); diff != "" {
		t.Error(diff)
	}
}

func TestAnOrderIsEvaluatedOnItsOwnTerms(t *testing.T) {
	for what, changes := range map[string]string{
		"its own issuer":           `spec: {issuerRef: {name: good}}`,
		"no owner":                 `metadata: {ownerReferences: null}`,
		"an owner of an older UID": `metadata: {ownerReferences: [{kind: CertificateRequest, name: k-wh-1, uid: older, controller: true}]}`,
	} {
		r := newRig(t, policy.Member, enforce)
		if response := r.send(r.validate, edited(capture(orderCreate), changes)); !response.Allowed {
			t.Errorf("%s: %v", what, response.Result)
		}
	}
}

func TestAHoldCoversTheOrderOfAReplacedRequest(t *testing.T) {
	const (
		replaced = `metadata: {ownerReferences: [{kind: CertificateRequest, name: k-wh-1, uid: older, controller: true}]}`
		deleted  = `metadata: {ownerReferences: [{kind: CertificateRequest, name: k-wh-2, uid: gone, controller: true}]}`
	)
	for what, test := range map[string]struct {
		changes          string
		issuing, allowed bool
	}{
		"a new request has the name":   {replaced, true, false},
		"there is no new request yet":  {deleted, true, false},
		"the Certificate is at rest":   {deleted, false, true},
		"the Order never had an owner": {`metadata: {ownerReferences: null}`, true, true},
	} {
		r := newRig(t, policy.ControlPlane, `preflight: {mode: enforce}`)
		r.storedCertificate().Status.Conditions = nil
		if test.issuing {
			r.storedCertificate().Status.Conditions = []cmapi.CertificateCondition{{Type: cmapi.CertificateConditionIssuing, Status: cmmeta.ConditionTrue}}
		}
		if response := r.send(r.validate, edited(capture(orderCreate), test.changes)); response.Allowed != test.allowed {
			t.Errorf("%s: allowed is %t, want %t", what, response.Allowed, test.allowed)
		}
	}
}

func TestAnOrdersDenialNeverVaries(t *testing.T) {
	const want = `PointsElsewhere: certfence keeps this Order from the CA; the Events of Certificate "k-wh" say what to change`
	r := newRig(t, policy.ControlPlane, `preflight: {mode: enforce}`)
	forged := edited(capture(orderCreate), `metadata: {annotations: {certfence.io/preflight: Pass}}`)
	if response := r.send(r.validate, forged); response.Allowed || response.Result.Message != want {
		t.Errorf("got %+v", response.Result)
	}
	if len(r.events) != 2 || !strings.Contains(r.events[0].Note, "198.51.100.7") || r.events[0].Regarding.UID != r.storedCertificate().UID {
		t.Fatalf("the details are not in an Event on the Certificate: %+v", r.events)
	}
	if onOwner := r.events[1]; onOwner.Regarding.Kind != "Gateway" || onOwner.Related.Name != "k-wh" || onOwner.Note != r.events[0].Note {
		t.Errorf("its tenant is not told on the Gateway: %+v", onOwner)
	}
}

func TestRenewals(t *testing.T) {
	const month = 30 * 24 * time.Hour
	for _, test := range []struct {
		policy, name string
		expiresIn    time.Duration
		allowed      bool
	}{
		{`preflight: {mode: enforce}`, "k-wh.test", month, true},
		{`preflight: {mode: enforce}`, "gone.test", time.Hour, true},
		{`preflight: {mode: enforce}`, "gone.test", month, false},
		{`preflight: {mode: enforce, holdRenewals: true}`, "k-wh.test", month, false},
	} {
		r := newRig(t, policy.ControlPlane, test.policy)
		r.storedCertificate().Status.NotAfter = &metav1.Time{Time: time.Now().Add(test.expiresIn)}
		if response := r.send(r.validate, edited(capture(orderCreate), `spec: {dnsNames: [`+test.name+`]}`)); response.Allowed != test.allowed {
			t.Errorf("%+v: got %+v", test, response)
		}
	}
}

func TestAFailedLookupKeepsAHoldUntilAWake(t *testing.T) {
	r := newRig(t, policy.ControlPlane, `preflight: {mode: enforce}`)
	if err := r.dns.SetFaults("* * SERVFAIL"); err != nil {
		t.Fatal(err)
	}
	denial := stored.HoldDenial(finding.PointsElsewhere, "k-wh")
	for _, request := range cluster.All[*cmapi.CertificateRequest](&r.store) {
		request.Status.Conditions = []cmapi.CertificateRequestCondition{{Type: "Ready", Reason: "Pending", Message: denial}}
	}
	// Any other text would change the request's status, and bring on the next attempt.
	if response := r.send(r.validate, capture(orderCreate)); response.Allowed || response.Result.Message != denial {
		t.Errorf("got %+v", response)
	}
	woken := edited(capture(orderCreate), fmt.Sprintf(`metadata: {annotations: {certfence.io/wake: %q}}`, time.Now().Format(time.RFC3339Nano)))
	if response := r.send(r.validate, woken); !response.Allowed {
		t.Errorf("after a wake, got %+v", response)
	}
}

func TestPendingStartsNoHold(t *testing.T) {
	r := newRig(t, policy.ControlPlane, `preflight: {mode: enforce, budget: 20ms}`)
	if err := r.dns.SetFaults("* * TIMEOUT"); err != nil {
		t.Fatal(err)
	}
	if response := r.send(r.validate, capture(orderCreate)); !response.Allowed {
		t.Errorf("denied: %v", response.Result)
	}
	if got := reasonOn(r.mutated(capture(certificateCreate))); got != "Pending" {
		t.Errorf("annotated %q", got)
	}
}
