package wake_test

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/prometheus/client_golang/prometheus"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/test/apitest"
	"github.com/certfence/certfence/webhooks/internal/audit"
	"github.com/certfence/certfence/webhooks/internal/hold"
	"github.com/certfence/certfence/webhooks/internal/metrics"
	"github.com/certfence/certfence/webhooks/internal/wake"
)

const (
	enforce  = `topology: {mode: enforce, scope: all}`
	toIssuer = `topology: {mode: enforce, action: redirect, redirect: {issuer: {kind: ClusterIssuer, name: local}}}`
	acme     = `{kind: ClusterIssuer, name: acme}`
)

func meta(name, ownerKind, owner string) string {
	return fmt.Sprintf(`{namespace: shop, name: %[1]s, uid: %[1]s, ownerReferences: [{apiVersion: %[4]s, kind: %[2]s, name: %[3]s, uid: %[3]s, controller: true}]}`,
		name, ownerKind, owner, cluster.Kind(ownerKind).GroupVersionKind().GroupVersion())
}

func owner() client.Object {
	return apitest.Decode[gwapi.Gateway](`
metadata: {namespace: shop, name: gw, uid: gw, annotations: {cert-manager.io/cluster-issuer: acme}}
spec: {listeners: [{name: https, protocol: HTTPS, port: 443, hostname: shop.example.com, tls: {certificateRefs: [{name: web}]}}]}`)
}

func certificate(issuer string) client.Object {
	return apitest.Decode[cmapi.Certificate](`{metadata: %s, spec: {secretName: web, dnsNames: [shop.example.com], issuerRef: %s}}`, meta("web", "Gateway", "gw"), issuer)
}

func request(message string) client.Object {
	return apitest.Decode[cmapi.CertificateRequest](`{metadata: %s, spec: {issuerRef: %s}, status: {conditions: [{type: Ready, status: "False", reason: Pending, message: %q}]}}`,
		meta("web-1", "Certificate", "web"), acme, message)
}

func heldRequest() client.Object { return request(hold.Denial(policy.GatewayNotFound, "web")) }

func order() client.Object {
	return apitest.Decode[cmacme.Order](`{metadata: %s, spec: {dnsNames: [shop.example.com], issuerRef: %s}, status: {state: pending, authorizations: [{url: u, initialState: pending}]}}`,
		meta("web-1-1", "CertificateRequest", "web-1"), acme)
}

// A member is a waker on a stand-in API server, whose issuer names a Gateway that is missing.
type member struct {
	*apitest.Server
	t      *testing.T
	waker  *wake.Waker
	policy atomic.Pointer[policy.Policy]
}

func start(t *testing.T, policyText string, objects ...client.Object) *member {
	t.Helper()
	m := &member{t: t, Server: apitest.New(t, append(objects,
		apitest.Decode[cmapi.ClusterIssuer](`{metadata: {name: acme}, spec: {acme: {solvers: [{http01: {gatewayHTTPRoute: {parentRefs: [{namespace: edge, name: public}]}}}]}}}`),
		apitest.Decode[cmapi.ClusterIssuer](`{metadata: {name: local}, spec: {selfSigned: {}}}`))...)}
	live := cluster.NewLive(m.Server, "certfence")
	m.waker = wake.New(wake.Options{
		Live: live, Client: m.Server, Auditor: audit.Auditor{Metrics: metrics.New(prometheus.NewRegistry())},
		Engine: func() (engine.Engine, error) {
			return engine.Engine{Role: policy.Member, Policy: m.policy.Load(), Now: time.Now()}, nil
		},
	})
	m.setPolicy(policyText)
	live.Observe(func(cluster.Key, client.Object, client.Object) { m.waker.Changed() })
	apitest.Start(t, live)
	apitest.Start(t, manager.RunnableFunc(func(ctx context.Context) error { m.waker.Run(ctx); return nil }))
	return m
}

func (m *member) setPolicy(text string) {
	document, err := policy.Parse(text)
	if err != nil {
		m.t.Fatal(err)
	}
	m.policy.Store(policy.Merge(document))
	m.waker.Changed()
}

func (m *member) addTheGateway() {
	if err := m.Create(m.t.Context(), apitest.Decode[gwapi.Gateway](
		`{metadata: {namespace: edge, name: public}, spec: {listeners: [{name: http, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}}]}}`)); err != nil {
		m.t.Fatal(err)
	}
}

func (m *member) wakes() (all int) {
	for _, kind := range []string{"Gateway", "Certificate", "CertificateRequest", "Order"} {
		all += m.Requests("patch " + kind)
	}
	return all
}

func TestWakesFollowFromState(t *testing.T) {
	causes := map[string]func(*member){
		"the Gateway appears":   (*member).addTheGateway,
		"an exemption is added": func(m *member) { m.setPolicy(enforce + "\nexemptions: [{namespaces: [shop]}]") },
		"the policy is lifted":  func(m *member) { m.setPolicy("") },
		"the policy is paused":  func(m *member) { m.setPolicy(enforce + "\npaused: true") },
	}
	for what, test := range map[string]struct {
		policy  string
		objects func() []client.Object
		woken   string
	}{
		"a rejected Certificate": {enforce, func() []client.Object { return nil }, "Gateway"},
		"a held Order":           {enforce, func() []client.Object { return []client.Object{certificate(acme), heldRequest()} }, "CertificateRequest"},
		"a rejected Challenge":   {enforce, func() []client.Object { return []client.Object{certificate(acme), request("waiting"), order()} }, "Order"},
		"a redirected issuer":    {toIssuer, func() []client.Object { return []client.Object{certificate(`{kind: ClusterIssuer, name: local}`)} }, "Certificate"},
	} {
		for cause, release := range causes {
			t.Run(what+", when "+cause, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					m := start(t, test.policy, append(test.objects(), owner())...)
					if apitest.Pass(time.Minute); m.wakes() > 0 {
						t.Fatal("woken while still blocked")
					}
					release(m)
					if apitest.Pass(3 * time.Second); m.Requests("patch "+test.woken) != 1 || m.wakes() != 1 {
						t.Errorf("%d wakes, want one of the %s", m.wakes(), test.woken)
					}
				})
			})
		}
	}
}

func TestACertificateFromBeforeTheRedirectIsTouched(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := start(t, toIssuer, owner(), certificate(acme), heldRequest())
		if apitest.Pass(3 * time.Second); m.Requests("patch Certificate") != 1 || m.wakes() != 1 {
			t.Errorf("%d wakes, want one of the Certificate", m.wakes())
		}
	})
}

func TestWakesThatDoNotHelpStop(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := start(t, "", owner())
		if apitest.Pass(time.Hour); m.wakes() != 2 {
			t.Errorf("%d wakes for a shim that is off, want 2", m.wakes())
		}
	})
}

func TestWithoutThePermissionItRarelyAsks(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := start(t, "", owner())
		m.Fail("patch Gateway", apierrors.NewForbidden(schema.GroupResource{Resource: "gateways"}, "gw", errors.New("no")))
		if apitest.Pass(25 * time.Second); m.wakes() != 1 {
			t.Errorf("%d attempts, want 1", m.wakes())
		}
	})
}
