package cluster_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/test/apitest"
)

func TestALongAnnotationIsCut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		_, live := follow(t, apitest.Decode[cmapi.Certificate](
			`{metadata: {namespace: shop, name: web, annotations: {cert-manager.io/note: %s}}, spec: {secretName: web}}`,
			strings.Repeat("x", 250_000)))
		cert := cluster.All[*cmapi.Certificate](&live.Store)[0]
		if got := len(cert.Annotations["cert-manager.io/note"]); got != 1024 || cert.Spec.SecretName != "web" {
			t.Errorf("kept %d bytes of it, and the spec %+v", got, cert.Spec)
		}
	})
}

func TestAnObjectPastTheLimitsIsNeitherKeptNorMissing(t *testing.T) {
	references := func(count int) []gwapi.Listener {
		return []gwapi.Listener{{TLS: &gwapi.ListenerTLSConfig{CertificateRefs: make([]gwapi.SecretObjectReference, count)}}}
	}
	for what, test := range map[string]struct {
		inflate  func(*gwapi.Gateway)
		tooLarge bool
	}{
		"as many Secrets as the API allows, and 20 kB of names": {func(g *gwapi.Gateway) {
			g.Spec.Listeners = references(64 * 64)
			g.Annotations = map[string]string{cmapi.AltNamesAnnotationKey: strings.Repeat("x", 20_000)}
		}, false},
		"a long spec": {func(g *gwapi.Gateway) { g.Spec.Listeners = references(20_000) }, true},
		"a long annotation": {func(g *gwapi.Gateway) {
			g.Annotations = map[string]string{cmapi.AltNamesAnnotationKey: strings.Repeat("x", 70_000)}
		}, true},
		"many labels": {func(g *gwapi.Gateway) {
			g.Labels = map[string]string{}
			for i := range 2000 {
				g.Labels[fmt.Sprint("label-", i)] = ""
			}
		}, true},
	} {
		synctest.Test(t, func(t *testing.T) {
			large := gateway("large")
			test.inflate(large)
			_, live := follow(t, large)
			view := live.AdmissionView(t.Context())
			found := view.Gateway("edge", "large")
			if !test.tooLarge {
				if found == nil || len(found.Annotations[cmapi.AltNamesAnnotationKey]) != 20_000 {
					t.Errorf("%s: not kept whole: %v", what, view.Err())
				}
				return
			}
			const want = "Gateway edge/large is too large: certfence keeps at most 512 KiB of an object, and 64 KiB of its metadata"
			if found != nil || fmt.Sprint(view.Err()) != want {
				t.Errorf("%s: got %v", what, view.Err())
			}
			if kept := fmt.Sprint(cluster.All[*gwapi.Gateway](&live.Store)[0]); len(kept) > 1000 {
				t.Errorf("%s: kept %.1000s", what, kept)
			}
		})
	}
}

func TestAValidOrderIsNotKept(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		order := func(name, state string) *cmacme.Order {
			return apitest.Decode[cmacme.Order](`{metadata: {namespace: shop, name: %s}, status: {state: %s}}`, name, state)
		}
		next := order("next", "pending")
		server, live := follow(t, order("done", "valid"), next)
		if kept := cluster.All[*cmacme.Order](&live.Store); len(kept) != 1 || kept[0].Name != "next" {
			t.Errorf("the list left %v", kept)
		}
		if err := server.Patch(t.Context(), next, client.RawPatch(types.MergePatchType, []byte(`{"status": {"state": "valid"}}`))); err != nil {
			t.Fatal(err)
		}
		synctest.Wait()
		if kept := cluster.All[*cmacme.Order](&live.Store); len(kept) > 0 {
			t.Errorf("the watch left %v", kept)
		}
	})
}
