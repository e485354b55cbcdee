package cluster_test

import (
	"fmt"
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/test/apitest"
)

func TestViewReadsEachObjectOnce(t *testing.T) {
	var fetched, want []cluster.Key
	view := new(cluster.Store).ViewWith(func(key cluster.Key) (client.Object, error) {
		fetched = append(fetched, key)
		return nil, nil
	})
	for i := range 100 {
		name := fmt.Sprint("shop-", i)
		want = append(want,
			cluster.Key{Kind: cluster.Gateway, Namespace: "a", Name: name},
			cluster.Key{Kind: cluster.Gateway, Namespace: "b", Name: name},
			cluster.Key{Kind: cluster.Secret, Namespace: "a", Name: name})
	}
	for range 2 {
		for i := range 100 {
			name := fmt.Sprint("shop-", i)
			view.Gateway("a", name)
			view.Gateway("b", name)
			view.Secret("a", name)
		}
	}
	if diff := cmp.Diff(want, fetched); diff != "" {
		t.Errorf("fetched (-want +got):\n%s", diff)
	}
	if diff := cmp.Diff(want, view.Reads()); diff != "" {
		t.Errorf("Reads (-want +got):\n%s", diff)
	}
}

func TestOfManyCertificatesWithOneSecretFewAreWeighed(t *testing.T) {
	sharer := func(i int, status string) client.Object {
		return apitest.Decode[cmapi.Certificate](`{metadata: {namespace: shop, name: c%04d}, spec: {secretName: tls}, status: %s}`, i, status)
	}
	store := &cluster.Store{}
	for i := range 2000 {
		store.Add(sharer(i, "{}"))
	}
	for _, step := range []struct {
		add    client.Object
		holder string
	}{
		{sharer(1999, "{}"), "c0000"},
		{sharer(700, `{conditions: [{type: Ready, status: "True"}]}`), "c0700"},
		{apitest.Decode[corev1.Secret](`metadata: {namespace: shop, name: tls, annotations: {cert-manager.io/certificate-name: c1500}}`), "c1500"},
	} {
		store.Add(step.add)
		holder := certmanager.WriterOf(store.View(), types.NamespacedName{Namespace: "shop", Name: "tls"})
		if weighed := len(store.View().CertificatesOfSecret("shop", "tls")); holder.Name != step.holder || weighed > 4 {
			t.Errorf("got %s of %d, want %s", holder.Name, weighed, step.holder)
		}
	}
}
