package leader

import (
	"bytes"
	"context"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/resolver"
	"github.com/certfence/certfence/policy/slots"
	"github.com/certfence/certfence/policy/stored"
	"github.com/certfence/certfence/test/apitest"
	"github.com/certfence/certfence/webhooks/internal/audit"
	"github.com/certfence/certfence/webhooks/internal/metrics"
)

const (
	acme = `{kind: ClusterIssuer, name: acme}`

	// Statuses of a Certificate.
	unissued = `{conditions: [{type: Ready, status: "False", reason: DoesNotExist}, {type: Issuing, status: "True", reason: DoesNotExist}]}`
	issued   = `{revision: 1, renewalTime: "2030-02-01T00:00:00Z", notAfter: "2030-03-01T00:00:00Z", conditions: [{type: Ready, status: "True"}]}`
	renewing = `{revision: 1, notAfter: "2030-03-01T00:00:00Z", conditions: [{type: Ready, status: "True"}, {type: Issuing, status: "True", reason: Renewing}]}`
)

func meta(name string, ownerKind cluster.Kind, owner string) string {
	return fmt.Sprintf(
		`{namespace: shop, name: %[1]s, uid: %[1]s, ownerReferences: [{apiVersion: %[4]s, kind: %[2]s, name: %[3]s, uid: %[3]s, controller: true}]}`,
		name, ownerKind, owner, ownerKind.GroupVersionKind().GroupVersion())
}

// issuers are "acme", which solves through solverGateway, and "local", which needs no solver.
func issuers() []client.Object {
	return []client.Object{
		apitest.Decode[cmapi.ClusterIssuer](`
metadata: {name: acme}
spec:
  acme:
    server: https://acme-v02.api.letsencrypt.org/directory
    solvers: [{http01: {gatewayHTTPRoute: {parentRefs: [{namespace: edge, name: public}]}}}]`),
		apitest.Decode[cmapi.ClusterIssuer](`{metadata: {name: local}, spec: {acme: {server: "https://ca.example.net/dir"}}}`),
	}
}

func solverGateway() *gwapi.Gateway {
	return apitest.Decode[gwapi.Gateway](`
metadata: {namespace: edge, name: public}
spec: {listeners: [{name: http, protocol: HTTP, port: 80, allowedRoutes: {namespaces: {from: All}}}]}`)
}

func owner() *gwapi.Gateway {
	return apitest.Decode[gwapi.Gateway](`
metadata: {namespace: shop, name: gw, uid: gw, annotations: {cert-manager.io/cluster-issuer: acme}}
spec: {listeners: [{name: https, protocol: HTTPS, port: 443, hostname: shop.example.com, tls: {certificateRefs: [{name: web}]}}]}`)
}

func certificate(issuer, status string) *cmapi.Certificate {
	return apitest.Decode[cmapi.Certificate](`{metadata: %s, spec: {secretName: web, dnsNames: [shop.example.com], issuerRef: %s}, status: %s}`,
		meta("web", cluster.Gateway, "gw"), issuer, status)
}

func request(message string) *cmapi.CertificateRequest {
	return apitest.Decode[cmapi.CertificateRequest](
		`{metadata: %s, spec: {issuerRef: %s}, status: {conditions: [{type: Ready, status: "False", reason: Pending, message: %q}]}}`,
		meta("web-1", cluster.Certificate, "web"), acme, message)
}

func heldRequest() *cmapi.CertificateRequest {
	return request(stored.HoldDenial(finding.GatewayNotFound, "web"))
}

func order() *cmacme.Order {
	return apitest.Decode[cmacme.Order](
		`{metadata: %s, spec: {dnsNames: [shop.example.com], issuerRef: %s}, status: {state: pending, authorizations: [{url: u, initialState: pending}]}}`,
		meta("web-1-1", cluster.CertificateRequest, "web-1"), acme)
}

// A rig is one term of a leader on a stand-in API server.
type rig struct {
	*apitest.Server
	*term
	t       *testing.T
	policy  atomic.Pointer[policy.Policy]
	metrics *metrics.Metrics
	// panicking makes every evaluation panic.
	panicking atomic.Bool
	bypassed  atomic.Bool
	// problemWrites counts the patches of a problem's annotation.
	problemWrites atomic.Int32

	mu     sync.Mutex
	events []audit.Event
	// deleted names the tenants whose Orders the leader has tried to delete. See replacing.
	deleted   []string
	deleteErr error
	// deleteErrFor limits deleteErr to one tenant.
	deleteErrFor string
	failOpen     bool
}

// newServer has the issuers and the objects. Its Certificates are the gateway shim's.
func newServer(t *testing.T, objects ...client.Object) *apitest.Server {
	t.Helper()
	server := apitest.New(t)
	for _, object := range append(issuers(), objects...) {
		must(t, server.Create(t.Context(), object, client.FieldOwner("cert-manager-gateway-shim")))
	}
	return server
}

// lead starts a leader, which runs until the test ends.
func lead(t *testing.T, server *apitest.Server, role policy.Role, policyText string) *rig {
	t.Helper()
	l := &rig{Server: server, t: t, metrics: metrics.New(prometheus.NewRegistry())}
	l.setPolicy(policyText)
	live, dns, auditor := cluster.NewLive(server, "certfence", cluster.Kinds(cluster.ForDiagnosis)...), resolver.New(resolver.Options{}), audit.Auditor{Events: l, Metrics: l.metrics}
	l.term = newTerm(&Options{
		Role: role, Live: live, Client: replacing{server, l}, Auditor: auditor, Slots: testSlots, Waits: slots.DefaultWaits,
		Replica: func() stored.Replica { return stored.Replica{Bypassed: l.bypassed.Load()} },
		Engine: func() (engine.Engine, error) {
			if l.panicking.Load() {
				panic("on purpose")
			}
			return engine.Engine{Role: role, Policy: l.policy.Load(), Resolver: dns, Now: time.Now()}, nil
		},
	})
	live.Observe(l.observe)

	var running sync.WaitGroup
	t.Cleanup(dns.Close)
	t.Cleanup(running.Wait)
	for _, run := range []func(context.Context){l.run, func(ctx context.Context) { _ = live.Start(ctx) }} {
		running.Go(func() { run(t.Context()) })
	}
	// In a bubble this lets the watches start. The stand-in would lose a change made before that.
	time.Sleep(time.Millisecond)
	return l
}

// Patch counts the writes of problems.
func (r replacing) Patch(ctx context.Context, object client.Object, patch client.Patch, options ...client.PatchOption) error {
	if data, _ := patch.Data(object); bytes.Contains(data, []byte(stored.ProblemKey)) {
		r.problemWrites.Add(1)
	}
	return r.Server.Patch(ctx, object, patch, options...)
}

// verdictWrites counts the other patches of Certificates.
func (l *rig) verdictWrites() int {
	return l.Requests("patch Certificate") - int(l.problemWrites.Load())
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (l *rig) setPolicy(text string) {
	document, err := policy.Parse(text)
	must(l.t, err)
	l.policy.Store(policy.Merge(document))
}

func (l *rig) create(object client.Object) { must(l.t, l.Create(l.t.Context(), object)) }

func (l *rig) delete(object client.Object) { must(l.t, l.Delete(l.t.Context(), object)) }

// edit applies a merge patch that is not counted as a request.
func (l *rig) edit(object client.Object, format string, args ...any) {
	l.t.Helper()
	must(l.t, l.WithWatch.Patch(l.t.Context(), object, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, format, args...))))
}

func (l *rig) setStatus(status string) {
	cert := l.stored()
	cert.Status = certificate(acme, status).Status
	must(l.t, l.Update(l.t.Context(), cert))
}

func (l *rig) stored() *cmapi.Certificate {
	var cert cmapi.Certificate
	must(l.t, l.WithWatch.Get(l.t.Context(), client.ObjectKey{Namespace: "shop", Name: "web"}, &cert))
	return &cert
}

// Record stands in for the writer of Events.
func (l *rig) Record(event audit.Event) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.events = append(l.events, event)
}

// eventsFor returns those with the reason, or with "" all.
func (l *rig) eventsFor(reason string) []audit.Event {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(l.events), func(event audit.Event) bool { return reason != "" && event.Reason != reason })
}

func (l *rig) evaluations() (all int) {
	for _, check := range []policy.Check{policy.TopologyCheck, policy.PreflightCheck} {
		all += int(testutil.ToFloat64(l.metrics.Evaluations.WithLabelValues(string(check))))
	}
	return all
}

func (l *rig) wakes(kind cluster.Kind) int {
	return int(testutil.ToFloat64(l.metrics.Wakes.WithLabelValues(string(kind))))
}

// expectWakes lets time pass, and then expects these to be all the kinds woken so far.
func (l *rig) expectWakes(after time.Duration, want ...cluster.Kind) {
	l.t.Helper()
	apitest.Pass(after)
	var got []cluster.Kind
	for _, kind := range []cluster.Kind{cluster.Gateway, cluster.Ingress, cluster.Certificate, cluster.CertificateRequest, cluster.Order} {
		got = append(got, slices.Repeat([]cluster.Kind{kind}, l.wakes(kind))...)
	}
	if !slices.Equal(got, want) {
		l.t.Fatalf("woke %v, want %v", got, want)
	}
}
