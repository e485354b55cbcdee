package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/watch"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/test/apitest"
)

func gateway(name string) *gwapi.Gateway {
	return apitest.Decode[gwapi.Gateway](`metadata: {namespace: edge, name: %s}`, name)
}

func follow(t *testing.T, objects ...client.Object) (*apitest.Server, *cluster.Live) {
	t.Helper()
	server := apitest.New(t, objects...)
	live := cluster.NewLive(server, "certfence")
	apitest.Start(t, live)
	return server, live
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestMissingIsConfirmedForOneSecond(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, live := follow(t)
		exists := func() bool { return live.AdmissionView(t.Context()).Gateway("edge", "public") != nil }
		for range 100 {
			if exists() {
				t.Fatal("it exists")
			}
		}
		if got := server.Requests("get Gateway"); got != 1 {
			t.Errorf("%d requests, want 1", got)
		}
		server.Silence()
		check(t, server.Create(t.Context(), gateway("public")))
		if apitest.Pass(time.Second); !exists() {
			t.Error("a silent watch hides it for over a second")
		}
	})
}

func TestTheWatchEndsAConfirmation(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, live := follow(t)
		live.AdmissionView(t.Context()).Gateway("edge", "public")
		check(t, server.Create(t.Context(), gateway("public")))
		synctest.Wait()
		if view := live.AdmissionView(t.Context()); view.Gateway("edge", "public") == nil || !view.Confirm() {
			t.Error("it is still missing")
		}
	})
}

func TestThePolicysWatchIsRenewed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, _ := follow(t)
		apitest.Pass(time.Minute)
		if watches, lists := server.Requests("watch ConfigMapList"), server.Requests("list ConfigMapList"); watches != 7 || lists != 1 {
			t.Errorf("%d watches and %d lists, want 7 and 1", watches, lists)
		}
	})
}

// Over HTTP/2, stopping a watch can deliver an error first, which a stand-in server does not show.
func TestRenewingThePolicysWatchIsNoError(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := apitest.New(t)
		apitest.Start(t, cluster.NewLive(noisyStops{server}, "certfence"))
		apitest.Pass(time.Minute)
		if lists := server.Requests("list ConfigMapList"); lists != 1 {
			t.Errorf("%d lists, want 1", lists)
		}
	})
}

type noisyStops struct{ *apitest.Server }

func (s noisyStops) Watch(ctx context.Context, list client.ObjectList, options ...client.ListOption) (watch.Interface, error) {
	events, err := s.Server.Watch(ctx, list, options...)
	if _, isPolicy := list.(*corev1.ConfigMapList); err != nil || !isPolicy {
		return events, err
	}
	events.Stop()
	return noisyWatch{watch.NewRaceFreeFake(), time.Now()}, nil
}

type noisyWatch struct {
	*watch.RaceFreeFakeWatcher
	started time.Time
}

func (w noisyWatch) Stop() {
	if !w.IsStopped() && time.Since(w.started) >= 10*time.Second {
		w.Error(&apierrors.NewInternalError(errors.New("http2: response body closed")).ErrStatus)
	}
	w.RaceFreeFakeWatcher.Stop()
}

func TestConfirmSeesPastAStaleCache(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		public := gateway("public")
		server, live := follow(t, public)
		server.Silence()
		public.Spec.Listeners = []gwapi.Listener{{Name: "http"}}
		check(t, server.Update(t.Context(), public))

		view := live.AdmissionView(t.Context())
		if len(view.Gateway("edge", "public").Spec.Listeners) != 0 || view.Confirm() || len(view.Gateway("edge", "public").Spec.Listeners) != 1 {
			t.Error("want the cached Gateway, then a difference, then the stored one")
		}
	})
}

func TestConfirmationsOfCachedObjectsAreBounded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var gateways []client.Object
		for i := range 300 {
			gateways = append(gateways, gateway(fmt.Sprint("gw-", i)))
		}
		server, live := follow(t, gateways...)
		for _, g := range gateways {
			if view := live.AdmissionView(t.Context()); view.Gateway("edge", g.GetName()) == nil || !view.Confirm() {
				t.Fatalf("%s: %v", g.GetName(), view.Err())
			}
		}
		if got := server.Requests("get Gateway"); got != 100 {
			t.Errorf("%d requests, want the burst of 100", got)
		}
		if first, total := live.CacheView().GatewayNames("edge"); total != 300 || !cmp.Equal(first, []string{"gw-0", "gw-1", "gw-10", "gw-100", "gw-101"}) {
			t.Errorf("the names are %v of %d", first, total)
		}
	})
}

func TestAFailedReadIsNotMissing(t *testing.T) {
	gateways := schema.GroupResource{Resource: "gateways"}
	for what, failure := range map[string]error{
		"unreachable":     errors.New("connection refused"),
		"forbidden":       apierrors.NewForbidden(gateways, "public", errors.New("no")),
		"the CRD is gone": apierrors.NewGenericServerResponse(http.StatusNotFound, "get", gateways, "public", "404 page not found", 0, true),
		"no such route":   apierrors.NewGenericServerResponse(http.StatusNotFound, "", schema.GroupResource{}, "", "", 0, false),
	} {
		synctest.Test(t, func(t *testing.T) {
			server, live := follow(t)
			server.Fail("get Gateway", failure)
			if view := live.AdmissionView(t.Context()); view.Gateway("edge", "public") != nil || view.Err() == nil {
				t.Errorf("%s: no error", what)
			}
		})
	}
}

func TestAKindComesAndGoes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, live := follow(t, gateway("old"))
		server.Fail("list GatewayList", errors.New("no CRD"))
		server.CloseWatches()
		apitest.Pass(time.Minute)
		if live.Synced(cluster.Gateway) == nil || live.Synced(cluster.Issuer) != nil || live.Ready(nil) != nil {
			t.Errorf("want only Gateways unsynced, and the server ready: %v", live.SyncedKinds())
		}

		check(t, errors.Join(server.Delete(t.Context(), gateway("old")), server.Create(t.Context(), gateway("new"))))
		server.Fail("list GatewayList", nil)
		apitest.Pass(6 * time.Second)
		if names, _ := live.CacheView().GatewayNames("edge"); live.Synced(cluster.Gateway) != nil || !cmp.Equal(names, []string{"new"}) {
			t.Errorf("has %v: %v", names, live.Synced(cluster.Gateway))
		}
	})
}

func TestSecretsAreReadByNameOnly(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, live := follow(t, apitest.Decode[corev1.Secret](`metadata: {namespace: shop, name: web, annotations: {work.karmada.io/name: work}}`))
		if secret, known := live.AdmissionView(t.Context()).Secret("shop", "web"); !known || !certmanager.Propagated(secret) {
			t.Errorf("got %v, known %t", secret, known)
		}
		if server.Requests("list SecretList") > 0 {
			t.Error("Secrets were listed")
		}
	})
}

func TestOneViewReadsFewSecrets(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, live := follow(t)
		for namespace, view := range map[string]*cluster.View{"a": live.AdmissionView(t.Context()), "b": live.BackgroundView(t.Context())} {
			for i := range 64 {
				if _, known := view.Secret(namespace, fmt.Sprint(i)); known != (i < 16) || view.Err() != nil {
					t.Errorf("Secret %s/%d: known %t, %v", namespace, i, known, view.Err())
				}
			}
		}
		if got := server.Requests("get Secret"); got != 32 {
			t.Errorf("%d requests, want 32", got)
		}
	})
}

func TestAKindThatIsNotCachedIsNotSynced(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, live := follow(t)
		if err := live.Synced(cluster.Secret); err == nil || err.Error() != "Secret objects are not cached" {
			t.Errorf("got %v", err)
		}
	})
}

func TestAnOptionalKindMayBeRefused(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server := apitest.New(t, apitest.Decode[networkingv1.Ingress](`metadata: {namespace: shop, name: web}`))
		server.Fail("list IngressList", apierrors.NewForbidden(networkingv1.Resource("ingresses"), "", errors.New("no")))
		live := cluster.NewLive(server, "certfence")
		apitest.Start(t, live)
		apitest.Pass(10 * time.Minute)
		view := live.AdmissionView(t.Context())
		_, known := view.Ingress("shop", "web")
		_, reported := live.SyncedKinds()[cluster.Ingress]
		if known || reported || view.Err() != nil || live.Ready(nil) != nil {
			t.Errorf("known %t, reported %t, %v, %v", known, reported, view.Err(), live.Ready(nil))
		}
		if asked := server.Requests("list IngressList") + server.Requests("get Ingress"); asked > 10 {
			t.Errorf("%d requests in 10 minutes", asked)
		}
		server.Fail("list IngressList", nil)
		apitest.Pass(70 * time.Second)
		if ingress, _ := live.CacheView().Ingress("shop", "web"); ingress == nil || !live.SyncedKinds()[cluster.Ingress] {
			t.Error("a permission given a minute ago is not used")
		}
	})
}

func TestARefusalOfSecretsIsRemembered(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, live := follow(t)
		server.Fail("get Secret", apierrors.NewForbidden(corev1.Resource("secrets"), "web", errors.New("no")))
		known := func(name string) bool {
			_, known := live.BackgroundView(t.Context()).Secret("shop", name)
			return known
		}
		if known("a") || known("b") || server.Requests("get Secret") != 1 {
			t.Errorf("%d requests, want 1 and nothing known", server.Requests("get Secret"))
		}
		server.Fail("get Secret", nil)
		apitest.Pass(time.Minute)
		if !known("a") {
			t.Error("a permission given a minute ago is not used")
		}
	})
}

func TestAnObserverThatPanicsStopsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		live, seen := cluster.NewLive(apitest.New(t, gateway("a"), gateway("b")), "certfence"), 0
		live.Observe(func(cluster.Key, client.Object, client.Object) { panic("a bug") })
		live.Observe(func(cluster.Key, client.Object, client.Object) { seen++ })
		apitest.Start(t, live)
		if err := live.Synced(cluster.Gateway); err != nil || seen != 2 {
			t.Errorf("the next observer saw %d of 2 changes: %v", seen, err)
		}
	})
}

func TestCachedObjectsAreStripped(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		server, live := follow(t)
		check(t, server.Create(t.Context(), apitest.Decode[cmapi.Certificate](`
metadata:
  namespace: shop
  name: web
  labels: {tier: web}
  annotations: {kubectl.kubernetes.io/last-applied-configuration: large, certfence.io/preflight: Pass}
spec: {secretName: web, dnsNames: [shop.example.com], usages: [signing]}`), client.FieldOwner("someone")))
		synctest.Wait()
		want := apitest.Decode[cmapi.Certificate](`
metadata:
  namespace: shop
  name: web
  resourceVersion: "1"
  labels: {tier: web}
  annotations: {certfence.io/preflight: Pass}
  managedFields: [{manager: someone}]
spec: {secretName: web, dnsNames: [shop.example.com]}`)
		if diff := cmp.Diff([]*cmapi.Certificate{want}, cluster.All[*cmapi.Certificate](&live.Store)); diff != "" {
			t.Error(diff)
		}
	})
}

// "certfence status" tells an override from a member that is cut off by when each copy's data was written.
func TestAPolicyKeepsItsManagedFields(t *testing.T) {
	configMap := apitest.Decode[corev1.ConfigMap](`metadata: {managedFields: [{manager: kubectl, fieldsV1: {"f:data": {}}}]}`)
	if cluster.Trim(configMap).GetManagedFields()[0].FieldsV1 == nil {
		t.Error("the fields were dropped")
	}
}
