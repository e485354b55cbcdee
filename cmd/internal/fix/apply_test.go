package fix

import (
	"cmp"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/test/lab"
)

// These tests are of what goes wrong, on stand-in clients and a stand-in clock.
// test/e2e has fix among real controllers.

const namespace, hostname = "shop", "shop.example.com"

func doomed(name string) *cmapi.Certificate {
	return &cmapi.Certificate{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: lab.NameFor(name), UID: types.UID(name)}}
}

func planFor(certs ...*cmapi.Certificate) *plan {
	o := &override{Kind: "Gateway", Namespace: namespace, Name: "web", Policy: "certfence-gateway-web", Members: []string{"east"}}
	p := &plan{Overrides: []*override{o}, ownerKinds: map[string][]cluster.Kind{"east": {cluster.Gateway}}}
	for _, cert := range certs {
		p.Deletions = append(p.Deletions, &deletion{
			Cluster: "east", Namespace: namespace, Name: cert.Name, UID: cert.UID, secrets: []string{cert.Name}, outcome: outcome{challengeUIDs: []types.UID{"challenge"}}, after: o,
		})
	}
	return p
}

// standIn honours a UID precondition, which the fake client alone does not.
func standIn(funcs interceptor.Funcs, objects ...client.Object) client.Client {
	byUID := func(ctx context.Context, c client.WithWatch, object client.Object, options ...client.DeleteOption) error {
		wanted := new(client.DeleteOptions).ApplyOptions(options).Preconditions.UID
		if err := c.Get(ctx, client.ObjectKeyFromObject(object), object); err == nil && object.GetUID() != *wanted {
			return apierrors.NewConflict(cmapi.Resource("certificates"), object.GetName(), errors.New("UID"))
		}
		return c.Delete(ctx, object)
	}
	inner := fake.NewClientBuilder().WithScheme(lab.Scheme).WithObjects(objects...).WithInterceptorFuncs(interceptor.Funcs{Delete: byUID})
	return interceptor.NewClient(inner.Build(), funcs)
}

// carryOut applies a plan that was made when the member had a Gateway.
func carryOut(t *testing.T, p *plan, controlPlane, member client.Client) (took time.Duration) {
	t.Helper()
	hub := &fleet.Cluster{Name: "hub", Client: controlPlane}
	east := &fleet.Cluster{Name: "east", KarmadaName: "east", Client: member}
	f := &fleet.Fleet{ControlPlane: hub, Clusters: []*fleet.Cluster{hub, east}}
	synctest.Test(t, func(t *testing.T) {
		start := time.Now()
		a := &applier{rate: 2, timeout: time.Minute, fleet: f, progress: cli.NewProgress(io.Discard)}
		a.apply(t.Context(), p)
		took = time.Since(start)
	})
	return took
}

func annotatedGateway() client.Object {
	return lab.TenantGateway(namespace, "web", lab.SelfSignedIssuer("acme"), hostname)
}

// storedMembers gives the members of the Gateway's OverridePolicy, or "none" if there is no policy.
func storedMembers(t *testing.T, controlPlane client.Client) string {
	t.Helper()
	var stored policyv1alpha1.OverridePolicy
	err := controlPlane.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: "certfence-gateway-web"}, &stored)
	if apierrors.IsNotFound(err) {
		return "none"
	}
	must(t, err)
	return strings.Join(sets.List(membersOf(&stored)), ",")
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestACertificateIsKept(t *testing.T) {
	owned := lab.SecretFor(namespace, hostname)
	owned.OwnerReferences = []metav1.OwnerReference{{UID: doomed(hostname).UID}}
	refusal := errors.New("refused")
	for name, tt := range map[string]struct {
		controlPlane, member []client.Object
		funcs                interceptor.Funcs
		plannedUID           types.UID
		want                 string
	}{
		"while the override has not arrived": {
			member: []client.Object{annotatedGateway()}, want: errStillWanted.Error(),
		},
		"if someone else's policy has the name": {
			controlPlane: []client.Object{&policyv1alpha1.OverridePolicy{ObjectMeta: lab.Meta(namespace, "certfence-gateway-web")}}, want: errNoOverride.Error(),
		},
		"if it is not the one in the plan": {plannedUID: "earlier", want: errReplaced.Error()},
		"if the Gateways cannot be read": {
			funcs: interceptor.Funcs{List: func(context.Context, client.WithWatch, client.ObjectList, ...client.ListOption) error { return refusal }},
			want:  "looking for the override on the member: refused",
		},
		"if its Secret cannot be read": {
			funcs: interceptor.Funcs{Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, object client.Object, _ ...client.GetOption) error {
				if _, isSecret := object.(*metav1.PartialObjectMetadata); isSecret {
					return refusal
				}
				return c.Get(ctx, key, object)
			}},
			want: "could not be made safe: refused",
		},
		"if its Secret cannot be given another owner": {
			member: []client.Object{owned, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: namespace, UID: namespace}}},
			funcs: interceptor.Funcs{Patch: func(context.Context, client.WithWatch, client.Object, client.Patch, ...client.PatchOption) error {
				return refusal
			}},
			want: "could not be made safe: refused",
		},
	} {
		t.Run(name, func(t *testing.T) {
			cert := doomed(hostname)
			p, member := planFor(cert), standIn(tt.funcs, append(tt.member, cert)...)
			p.Deletions[0].UID = cmp.Or(tt.plannedUID, cert.UID)
			carryOut(t, p, standIn(interceptor.Funcs{}, tt.controlPlane...), member)
			if d := p.Deletions[0]; d.Deleted || p.done() || !strings.Contains(d.Error, tt.want) {
				t.Errorf("got %+v, want %q", d, tt.want)
			}
			if err := member.Get(t.Context(), client.ObjectKeyFromObject(cert), cert); err != nil {
				t.Error(err)
			}
		})
	}
}

func TestALingeringChallengeIsReportedAndKeepsItsFinalizer(t *testing.T) {
	challenge := &cmacme.Challenge{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "c", UID: "challenge", Finalizers: []string{cmacme.ACMEDomainQualifiedFinalizer}}}
	p, member := planFor(doomed(hostname)), standIn(interceptor.Funcs{}, doomed(hostname), challenge)
	carryOut(t, p, standIn(interceptor.Funcs{}), member)
	if d := p.Deletions[0]; !d.Deleted || d.Error != errLingering.Error() {
		t.Errorf("got %+v", d)
	}
	if err := member.Get(t.Context(), client.ObjectKeyFromObject(challenge), challenge); err != nil || len(challenge.Finalizers) != 1 {
		t.Errorf("got %v, %v", challenge.Finalizers, err)
	}
}

func TestDeletionsKeepToTheRate(t *testing.T) {
	var certs []*cmapi.Certificate
	var objects []client.Object
	for _, name := range lab.Hostnames("shop%d.example.com", 21) {
		certs, objects = append(certs, doomed(name)), append(objects, doomed(name))
	}
	p := planFor(certs...)
	if took := carryOut(t, p, standIn(interceptor.Funcs{}), standIn(interceptor.Funcs{}, objects...)); !p.done() || took < 10*time.Second {
		t.Errorf("done is %t after %s, at 2 a second", p.done(), took)
	}
}

func TestALaterRunAddsItsMembers(t *testing.T) {
	controlPlane, o := standIn(interceptor.Funcs{}), planFor().Overrides[0]
	for _, member := range []string{"west", "east", "east"} {
		o.Members = []string{member}
		if err := o.write(t.Context(), controlPlane); err != nil {
			t.Fatal(err)
		}
	}
	var stored policyv1alpha1.OverridePolicy
	if err := controlPlane.Get(t.Context(), client.ObjectKey{Namespace: namespace, Name: o.Policy}, &stored); err != nil {
		t.Fatal(err)
	}
	if got := stored.Spec.OverrideRules[0].TargetCluster.ClusterNames; !slices.Equal(got, []string{"east", "west"}) || stored.ResourceVersion != "2" {
		t.Errorf("got %v after %s writes", got, stored.ResourceVersion)
	}
}

func TestAnOverrideWithNoEffectIsTakenBack(t *testing.T) {
	for name, tt := range map[string]struct {
		certs         []*cmapi.Certificate
		earlier, want string
	}{
		"with a Certificate waiting":        {certs: []*cmapi.Certificate{doomed(hostname)}, want: "none"},
		"with nothing to delete":            {want: "none"},
		"beside a member of an earlier run": {earlier: "west", want: "west"},
	} {
		t.Run(name, func(t *testing.T) {
			controlPlane, p := standIn(interceptor.Funcs{}), planFor(tt.certs...)
			if tt.earlier != "" {
				earlier := planFor().Overrides[0]
				earlier.Members = []string{tt.earlier}
				must(t, earlier.write(t.Context(), controlPlane))
			}
			carryOut(t, p, controlPlane, standIn(interceptor.Funcs{}, annotatedGateway()))
			const message = "it was not seen to take effect on east, so it was taken back; see the Events of Gateway shop/web on the control plane"
			if o := p.Overrides[0]; o.Error != message || !slices.Equal(o.TakenBack, []string{"east"}) || p.done() {
				t.Errorf("got %+v", o)
			}
			if got := storedMembers(t, controlPlane); got != tt.want {
				t.Errorf("the policy names %s, want %s", got, tt.want)
			}
		})
	}
}

func TestAnOverrideThatTookEffectStays(t *testing.T) {
	controlPlane, p := standIn(interceptor.Funcs{}), planFor(doomed(hostname))
	carryOut(t, p, controlPlane, standIn(interceptor.Funcs{}, lab.Gateway(namespace, "web"), doomed(hostname)))
	if got := storedMembers(t, controlPlane); got != "east" || !p.done() || !p.Deletions[0].Deleted {
		t.Errorf("the policy names %s, after %+v and %+v", got, p.Overrides[0], p.Deletions[0])
	}
}

func TestAnOverrideIsPrunedOnlyIfItIsTheOneInThePlan(t *testing.T) {
	for planned, removed := range map[types.UID]bool{"stored": true, "earlier": false} {
		stored := &policyv1alpha1.OverridePolicy{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: "certfence-gateway-web", UID: "stored"}}
		controlPlane := standIn(interceptor.Funcs{}, stored)
		p := &plan{Removals: []*removal{{Namespace: namespace, Policy: stored.Name, uid: planned}}}
		carryOut(t, p, controlPlane, standIn(interceptor.Funcs{}))
		if gone := storedMembers(t, controlPlane) == "none"; gone != removed || p.Removals[0].Removed != removed {
			t.Errorf("for the UID %q, gone is %t after %+v", planned, gone, p.Removals[0])
		}
	}
}
