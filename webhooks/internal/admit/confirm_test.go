package admit_test

import (
	"testing"
	"testing/synctest"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/test/apitest"
)

func TestADenialIsConfirmedWithTheAPIServer(t *testing.T) {
	r := newRig(t, policy.Member, enforce)
	synctest.Test(t, func(t *testing.T) {
		const issuer = `{metadata: {name: bad}, spec: {acme: {solvers: [{http01: {gatewayHTTPRoute: {parentRefs: [{namespace: edge, name: missing}]}}}]}}}`
		doomed := apitest.Decode[cmapi.ClusterIssuer](issuer)
		server := apitest.New(t, doomed, objectOf[gwapi.Gateway](capture("karmada-gateway-create-on-member.json")))
		live := cluster.NewLive(server, "certfence")
		apitest.Start(t, live)
		r.webhooks.View = live.AdmissionView

		server.Silence()
		doomed.Spec.ACME.Solvers[0].HTTP01.GatewayHTTPRoute = nil
		if err := server.Update(t.Context(), doomed); err != nil {
			t.Fatal(err)
		}
		if cached := live.Store.Get(cluster.KeyOf(doomed)).(*cmapi.ClusterIssuer); cached.Spec.ACME.Solvers[0].HTTP01.GatewayHTTPRoute == nil {
			t.Fatal("the cache has seen the repair, so the test shows nothing")
		}
		if response := r.send(r.validate, capture(certificateCreate)); !response.Allowed || len(response.Warnings) > 0 {
			t.Errorf("a stale cache gave %v, with the warnings %q", response.Result, response.Warnings)
		}
	})
}
