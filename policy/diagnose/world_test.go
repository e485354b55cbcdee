package diagnose

import (
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/resolver"
	"github.com/certfence/certfence/test/dnstest"
	"github.com/certfence/certfence/test/lab"
)

var now = time.Date(2030, time.June, 15, 12, 0, 0, 0, time.UTC)

const (
	day = 24 * time.Hour

	selfCheck = "Waiting for HTTP-01 challenge propagation: "
	notFound  = selfCheck + "wrong status code '404', expected '200'"
	get       = selfCheck + "failed to perform self check GET request 'http://shop.example.com/x': Get "
	limitText = "Failed to create Order: 429 urn:ietf:params:acme:error:rateLimited: "
)

func ago(d time.Duration) *metav1.Time { return new(metav1.NewTime(now.Add(-d))) }

func object(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: "shop", Name: name, CreationTimestamp: *ago(2 * time.Hour)}
}

func controlledBy[T client.Object](owner client.Object, child T) T {
	kind := schema.GroupVersionKind{Kind: string(cluster.KeyOf(owner).Kind)}
	child.SetOwnerReferences([]metav1.OwnerReference{*metav1.NewControllerRef(owner, kind)})
	return child
}

// A world is one cluster and its DNS. An object that a change sets to nil is left out.
type world struct {
	role       policy.Role
	issuer     *cmapi.ClusterIssuer
	gateway    *gwapi.Gateway
	cert       *cmapi.Certificate
	request    *cmapi.CertificateRequest
	order      *cmacme.Order
	challenge  *cmacme.Challenge
	others     []client.Object
	zone, edge string
	// dnsFault is a line of dnstest's faults.
	dnsFault string
}

// A change is one way in which a row's world differs from the usual one.
type change = func(*world)

// newWorld has a first issuance, which passes both checks and has failed its HTTP-01 self-check for two hours.
func newWorld(changes ...change) *world {
	w := &world{
		role: policy.Standalone, edge: lab.EdgeAddress, zone: "shop.example.com. A " + lab.EdgeAddress + "\n",
		issuer: &cmapi.ClusterIssuer{ObjectMeta: lab.Meta("", "acme")}, gateway: lab.Gateway("edge", "public", lab.HTTPListener()),
	}
	solver := lab.GatewaySolver("edge", "public")
	w.issuer.Spec.ACME = &cmacme.ACMEIssuer{
		Server: "https://acme-v02.api.letsencrypt.org/directory", Solvers: []cmacme.ACMEChallengeSolver{solver},
	}
	w.cert = lab.Certificate("shop", w.issuer, "shop.example.com")
	w.cert.ObjectMeta, w.cert.Spec.SecretName = object("web"), "web"
	w.cert.Status.Conditions = []cmapi.CertificateCondition{{Type: cmapi.CertificateConditionIssuing, Status: cmmeta.ConditionTrue}}
	w.request = controlledBy(w.cert, &cmapi.CertificateRequest{ObjectMeta: object("web-1")})
	w.order = controlledBy(w.request, &cmacme.Order{
		ObjectMeta: object("web-1-2"),
		Spec:       cmacme.OrderSpec{DNSNames: w.cert.Spec.DNSNames, IssuerRef: w.cert.Spec.IssuerRef},
		Status:     cmacme.OrderStatus{State: cmacme.Pending},
	})
	w.challenge = controlledBy(w.order, &cmacme.Challenge{
		ObjectMeta: object("web-1-2-3"),
		Spec: cmacme.ChallengeSpec{
			DNSName: "shop.example.com", Type: cmacme.ACMEChallengeTypeHTTP01, Key: "key",
			IssuerRef: w.cert.Spec.IssuerRef, Solver: solver,
		},
		Status: cmacme.ChallengeStatus{State: cmacme.Pending, Processing: true, Presented: true, Reason: notFound},
	})
	for _, apply := range changes {
		apply(w)
	}
	return w
}

// problems diagnoses the world as scan does.
func (w *world) problems(t *testing.T) []*Problem {
	t.Helper()
	dns, err := dnstest.Start(w.zone)
	if err == nil {
		t.Cleanup(dns.Close)
		err = dns.SetFaults(w.dnsFault)
	}
	if err != nil {
		t.Fatal(err)
	}
	objects := slices.DeleteFunc(append([]client.Object{w.issuer, w.gateway, w.cert, w.request, w.order, w.challenge}, w.others...),
		func(object client.Object) bool { return reflect.ValueOf(object).IsNil() })
	store := &cluster.Store{}
	store.Add(objects...)
	in := Input{ClusterName: "east", Reader: cluster.Restore(store, nil)}
	in.Role, in.Now, in.Resolver, in.Policy = w.role, now, resolver.New(resolver.Options{}), policy.Default()
	t.Cleanup(in.Resolver.Close)
	in.Policy.Preflight.Resolvers, in.Policy.Preflight.Edge.Addresses = []string{dns.Addr()}, policy.Ranges{w.edge}

	pass := NewPass(t.Context(), in)
	result := pass.Result(pass.Cases(pass.Subjects()))
	_, fleetWide := Conclude(t.Context(), []*Result{result})
	expectTheLeaderAgrees(t, in, objects, result.Problems)
	return append(result.Problems, fleetWide...)
}

// cause returns the world's first, or the zero Cause.
func (w *world) cause(t *testing.T) Cause {
	t.Helper()
	if problems := w.problems(t); len(problems) > 0 {
		return problems[0].Cause
	}
	return Cause{}
}

func saying(reason string) change { return func(w *world) { w.challenge.Status.Reason = reason } }

func unpresentedFor(reason string) change {
	return func(w *world) { w.challenge.Status.Presented, w.challenge.Status.Reason = false, reason }
}

func solvedBy(solver cmacme.ACMEChallengeSolver) change {
	return func(w *world) { w.issuer.Spec.ACME.Solvers[0], w.challenge.Spec.Solver = solver, solver }
}

func byDNS01(txt ...string) change {
	return func(w *world) {
		solvedBy(cmacme.ACMEChallengeSolver{DNS01: &cmacme.ACMEChallengeSolverDNS01{}})(w)
		w.challenge.Spec.Type = cmacme.ACMEChallengeTypeDNS01
		w.challenge.Status.Reason = `Waiting for DNS-01 challenge propagation: DNS record for "shop.example.com" not yet propagated`
		w.zone += "shop.example.com. SOA ns.example.net. admin.example.net. 1 60 60 60 60\nshop.example.com. NS ns.example.net.\n"
		for _, value := range txt {
			w.zone += "_acme-challenge.shop.example.com. TXT " + value + "\n"
		}
	}
}

func challengeEnded(state cmacme.State, reason string) change {
	return func(w *world) { w.challenge.Status = cmacme.ChallengeStatus{State: state, Reason: reason} }
}

// orderFailed is the third failure, half an hour ago.
func orderFailed(reason string) change {
	return func(w *world) {
		if w.order.Status = (cmacme.OrderStatus{State: cmacme.Errored, Reason: reason}); reason != "" {
			w.challenge = nil
		}
		w.cert.Status.Conditions[0].Status = cmmeta.ConditionFalse
		w.cert.Status.LastFailureTime, w.cert.Status.FailedIssuanceAttempts = ago(30*time.Minute), new(3)
	}
}

func noOrder(w *world) { w.order, w.challenge = nil, nil }

func requestSays(kind cmapi.CertificateRequestConditionType, status cmmeta.ConditionStatus, message string) change {
	return func(w *world) {
		noOrder(w)
		w.request.Status.Conditions = []cmapi.CertificateRequestCondition{{Type: kind, Status: status, Message: message}}
	}
}

func issuerSays(message string) change {
	return func(w *world) {
		w.issuer.Status.Conditions = []cmapi.IssuerCondition{{Type: cmapi.IssuerConditionReady, Status: cmmeta.ConditionFalse, Message: message}}
	}
}

func pod(status corev1.PodStatus) change {
	return func(w *world) {
		name := "solver" + strings.Repeat("-next", len(w.others))
		w.others = append(w.others, controlledBy(w.challenge, &corev1.Pod{ObjectMeta: object(name), Status: status}))
	}
}

func route(accepted ...metav1.ConditionStatus) change {
	return func(w *world) {
		r := controlledBy(w.challenge, &gwapi.HTTPRoute{ObjectMeta: object("solver")})
		for _, status := range accepted {
			r.Status.Parents = append(r.Status.Parents, gwapi.RouteParentStatus{
				ParentRef:  gwapi.ParentReference{Name: "public"},
				Conditions: []metav1.Condition{{Type: "Accepted", Status: status, Reason: "NotAllowedByListeners"}},
			})
		}
		w.others = append(w.others, r)
	}
}

func servedAt(address string) change {
	return func(w *world) { w.gateway.Status.Addresses = []gwapi.GatewayStatusAddress{{Value: address}} }
}

func addresslessIngress(w *world) {
	w.others = append(w.others, controlledBy(w.challenge, &networkingv1.Ingress{
		ObjectMeta: object("solver"), Spec: networkingv1.IngressSpec{IngressClassName: new("ngnix")},
	}))
}

// behind has the Challenge wait for another of the same name, which the changes apply to.
func behind(changes ...func(rival *cmacme.Challenge)) change {
	return func(w *world) {
		rival := w.challenge.DeepCopy()
		rival.Name, rival.Status.Reason, w.challenge.Status = "work", "", cmacme.ChallengeStatus{}
		for _, apply := range changes {
			apply(rival)
		}
		w.others = append(w.others, rival)
	}
}

func issued(renewedAgo, expiredAgo time.Duration) change {
	return func(w *world) {
		w.request, w.order, w.challenge = nil, nil, nil
		w.cert.Status = cmapi.CertificateStatus{
			Conditions:  []cmapi.CertificateCondition{{Type: cmapi.CertificateConditionReady, Status: cmmeta.ConditionTrue}},
			RenewalTime: ago(renewedAgo), NotAfter: ago(expiredAgo),
		}
	}
}
