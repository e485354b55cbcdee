package leader

import (
	"testing"
	"testing/synctest"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/test/apitest"
)

func TestAStuckOrderThatMissedItsRedirectIsDeletedOnce(t *testing.T) {
	const all = `topology: {mode: enforce, scope: all, action: redirect, redirect: `
	for what, test := range map[string]struct {
		policy, parent string
		want           []string
	}{
		"to a Gateway":       {all + `{gateway: {namespace: edge, name: other}}}`, "public", []string{"a"}},
		"to an issuer":       {all + `{issuer: {kind: ClusterIssuer, name: local}}}`, "public", []string{"a"}},
		"it was redirected":  {all + `{gateway: {namespace: edge, name: other}}}`, "other", nil},
		"the target is gone": {all + `{gateway: {namespace: edge, name: gone}}}`, "public", nil},
		"paused":             {all + "{gateway: {namespace: edge, name: other}}}\npaused: true", "public", nil},
	} {
		t.Run(what, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				l := stuckOrders(t, test.policy, tenant{name: "a", left: 30 * day})
				l.create(otherGateway())
				const spec = `{"dnsName": "a.example.com", "solver": {"http01": {"gatewayHTTPRoute": {"parentRefs": [{"namespace": "edge", "name": %q}]}}}}`
				l.edit(apitest.Decode[cmacme.Challenge](`metadata: {namespace: shop, name: a-1-1-1}`), `{"spec": `+spec+`}`, test.parent)
				l.expectDeleted(5*time.Minute - time.Second)
				l.expectDeleted(30*time.Second, test.want...)

				// The replacement misses its redirect too.
				again := apitest.Decode[cmacme.Challenge](`{metadata: %s, spec: `+spec+`, status: %s}`,
					meta("again", cluster.Order, "a-1-1"), test.parent, failsSelfCheck)
				again.OwnerReferences[0].UID = "replacement"
				l.create(again)
				l.expectDeleted(time.Hour, test.want...)
			})
		})
	}
}
