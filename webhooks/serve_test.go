package webhooks

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"
)

// The bound is a least time, so a busy machine cannot fail it.
func TestRateLimitCoversAllKindsTogether(t *testing.T) {
	apiServer := httptest.NewServer(http.NotFoundHandler())
	defer apiServer.Close()
	c, err := newLimitedClient(&rest.Config{Host: apiServer.URL, QPS: requestsPerSecond, Burst: requestBurst})
	if err != nil {
		t.Fatal(err)
	}

	const reads = requestBurst + requestsPerSecond
	kinds := []client.Object{&cmapi.Certificate{}, &cmapi.Issuer{}, &cmacme.Order{}, &gwapi.Gateway{}}
	began := time.Now()
	for i := range reads {
		err := c.Get(t.Context(), client.ObjectKey{Namespace: "shop", Name: "web"}, kinds[i%len(kinds)])
		if !apierrors.IsNotFound(err) {
			t.Fatal(err)
		}
	}
	if took := time.Since(began); took < 950*time.Millisecond {
		t.Errorf("%d reads of %d kinds took %s, but the limit allows them only after 1 s", reads, len(kinds), took)
	}
}
