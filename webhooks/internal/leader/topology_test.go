package leader

import (
	"errors"
	"fmt"
	"maps"
	"testing"
	"testing/synctest"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/test/apitest"
)

const (
	enforce   = `topology: {mode: enforce, scope: all, ownerFallback: false}`
	toIssuer  = `topology: {mode: enforce, action: redirect, redirect: {issuer: {kind: ClusterIssuer, name: local}}}`
	toGateway = `topology: {mode: enforce, action: redirect, redirect: {gateway: {namespace: edge, name: other}}}`

	// wakeTakes is long enough for one wake, and too short for a second.
	wakeTakes = 3 * time.Second
)

// member has the chart's default permissions, and the tenant's Gateway but not the solver's.
func member(t *testing.T, policyText string, objects ...client.Object) *rig {
	t.Helper()
	server := newServer(t, append(objects, owner())...)
	server.Fail("get Secret", apierrors.NewForbidden(corev1.Resource("secrets"), "web", errors.New("no")))
	return lead(t, server, policy.Member, policyText)
}

func otherGateway() client.Object {
	other := solverGateway()
	other.Name = "other"
	return other
}

func TestWakesFollowFromState(t *testing.T) {
	causes := map[string]func(*rig){
		"the Gateway appears":   func(l *rig) { l.create(solverGateway()) },
		"an exemption is added": func(l *rig) { l.setPolicy(enforce + "\nexemptions: [{namespaces: [shop]}]") },
		"the policy is lifted":  func(l *rig) { l.setPolicy("") },
		"the policy is paused":  func(l *rig) { l.setPolicy(enforce + "\npaused: true") },
	}
	for what, test := range map[string]struct {
		policy  string
		objects func() []client.Object
		woken   cluster.Kind
	}{
		"a rejected Certificate": {enforce, func() []client.Object { return nil }, cluster.Gateway},
		"a held Order": {enforce, func() []client.Object {
			return []client.Object{certificate(acme, unissued), heldRequest()}
		}, cluster.CertificateRequest},
		"a rejected Challenge": {enforce, func() []client.Object {
			return []client.Object{certificate(acme, unissued), request("waiting"), order()}
		}, cluster.Order},
	} {
		for cause, release := range causes {
			t.Run(what+", when "+cause, func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					l := member(t, test.policy, test.objects()...)
					l.expectWakes(time.Minute)
					release(l)
					l.expectWakes(wakeTakes, test.woken)
				})
			})
		}
	}
}

func TestAnIngressIsWokenAsAGatewayIs(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := lead(t, newServer(t, apitest.Decode[networkingv1.Ingress](`
metadata: {namespace: shop, name: web, uid: web, annotations: {cert-manager.io/cluster-issuer: acme}}
spec: {tls: [{hosts: [shop.example.com], secretName: web}]}`)),
			policy.Member, `topology: {mode: enforce, shims: [ingress], controlPlaneIssuers: [ClusterIssuer/acme]}`)
		l.expectWakes(time.Minute)
		if got := l.totals().Rejected; got != 1 {
			t.Errorf("%d rejected, want 1", got)
		}
		l.setPolicy(`topology: {mode: enforce}`)
		l.expectWakes(wakeTakes, cluster.Ingress)
	})
}

func TestARedirectWakesAHeldRequest(t *testing.T) {
	for _, redirect := range []string{toIssuer, toGateway} {
		synctest.Test(t, func(t *testing.T) {
			l := member(t, enforce, certificate(acme, unissued), heldRequest(), otherGateway())
			l.expectWakes(time.Minute)
			l.setPolicy(redirect)
			l.expectWakes(wakeTakes, cluster.CertificateRequest)
		})
	}
}

func TestAHoldCostsNothingWhileNothingChanges(t *testing.T) {
	for _, mayReadSecrets := range []bool{false, true} {
		synctest.Test(t, func(t *testing.T) {
			l := member(t, enforce, certificate(acme, unissued), heldRequest(), solverGateway(),
				apitest.Decode[corev1.Secret](`metadata: {namespace: shop, name: web, annotations: {work.karmada.io/name: work}}`))
			if mayReadSecrets {
				l.Fail("get Secret", nil)
				apitest.Pass(time.Minute)
				l.setStatus(renewing)
			} else {
				l.delete(solverGateway())
			}
			apitest.Pass(time.Minute)
			reads, evaluations := l.Requests("get Secret"), l.evaluations()
			apitest.Pass(time.Hour)
			// Each minute the leader asks whether it may read Secrets and, if so, looks at what is served.
			expected := map[bool]int{false: 60, true: 140}[mayReadSecrets]
			if l.Requests("get Secret") > reads+expected || l.evaluations() != evaluations || l.totals().Held != 1 {
				t.Errorf("%d more reads and %d more evaluations, with %+v", l.Requests("get Secret")-reads, l.evaluations()-evaluations, l.totals())
			}
		})
	}
}

func TestOnlyWhatAChangeTouchesIsEvaluated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const others = 50
		unused := apitest.Decode[cmapi.Issuer](`{metadata: {namespace: shop, name: unused}, spec: {selfSigned: {}}}`)
		objects := []client.Object{certificate(acme, issued), solverGateway(), unused}
		for i := range others {
			objects = append(objects, apitest.Decode[cmapi.Certificate](
				`{metadata: {namespace: tenant-%d, name: web}, spec: {secretName: web, dnsNames: [a.example.com], issuerRef: %s}}`, i, acme))
		}
		l := member(t, enforce, objects...)
		apitest.Pass(time.Minute)
		const label = `{"metadata": {"labels": {"edited": "yes"}}}`
		for _, test := range []struct {
			what   string
			object client.Object
			patch  string
			want   int
		}{
			{"an unused Issuer", unused, label, 0},
			{"a tenant's Gateway", owner(), label, 1},
			{"the routes of the solver's Gateway", solverGateway(), `{"status": {"listeners": [{"name": "http", "attachedRoutes": 7}]}}`, 0},
			{"the solver's Gateway", solverGateway(), label, 2 + others},
		} {
			before := l.evaluations()
			l.edit(test.object, "%s", test.patch)
			apitest.Pass(time.Minute)
			if got := l.evaluations() - before; got != test.want {
				t.Errorf("an edit of %s caused %d evaluations, want %d", test.what, got, test.want)
			}
		}
	})
}

func TestRejectedCertificatesAreCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := member(t, enforce)
		expect := func(when string, count int) {
			t.Helper()
			apitest.Pass(time.Second)
			want := map[summary]int{}
			if count > 0 {
				want[summary{Verdict: finding.Fail, Reason: finding.GatewayNotFound}] = count
			}
			if got := l.rejected(); !maps.Equal(got, want) || l.totals().Rejected != count {
				t.Errorf("%s: %v and %+v, want %d", when, got, l.totals(), count)
			}
		}
		expect("at first", 1)
		l.create(certificate(acme, unissued))
		expect("once it exists", 0)
		l.delete(certificate(acme, unissued))
		expect("once it is deleted", 1)
		l.setPolicy("")
		expect("in audit", 0)
		l.setPolicy(fmt.Sprintf("%s\nexemptions: [{namespaces: [shop], until: %q}]", enforce, time.Now().Add(time.Hour).Format(time.RFC3339)))
		expect("while it is exempt", 0)
		apitest.Pass(time.Hour)
		expect("when the exemption ends", 1)
		l.delete(owner())
		expect("without its Gateway", 0)
	})
}

func TestAKindThatReturnsHasItsReadersEvaluated(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := newServer(t, certificate(acme, unissued), heldRequest(), solverGateway())
		server.Fail("list GatewayList", errors.New("no CRD"))
		l := lead(t, server, policy.Member, enforce)
		l.expectWakes(time.Hour)
		server.Fail("list GatewayList", nil)
		for l.Live.Synced(cluster.Gateway) != nil {
			apitest.Pass(100 * time.Millisecond)
		}
		l.expectWakes(wakeTakes, cluster.CertificateRequest)
	})
}

func TestAnEvaluationThatPanickedIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := member(t, enforce, certificate(acme, unissued), heldRequest())
		l.expectWakes(time.Minute)
		l.panicking.Store(true)
		l.create(solverGateway())
		l.expectWakes(time.Second / 2)
		l.panicking.Store(false)
		l.expectWakes(time.Second+wakeTakes, cluster.CertificateRequest)
	})
}
