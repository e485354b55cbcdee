package slots

import (
	"errors"
	"testing"
	"testing/synctest"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/certfence/certfence/test/apitest"
)

func TestBackoff(t *testing.T) {
	const day = 24 * time.Hour
	for what, test := range map[string]struct {
		cleared    int
		left, want time.Duration
	}{
		"the first":                {1, 30 * day, time.Hour},
		"the third":                {3, 30 * day, 4 * time.Hour},
		"the sixth":                {6, 30 * day, day},
		"the thousandth":           {1000, 30 * day, day},
		"a quarter of what's left": {6, 8 * time.Hour, 2 * time.Hour},
		"the last minutes":         {6, 20 * time.Minute, 10 * time.Minute},
		"after the expiry":         {3, -day, 4 * time.Hour},
	} {
		if got := DefaultWaits.backoff(test.cleared, test.left); got != test.want {
			t.Errorf("%s: waits %s, want %s", what, got, test.want)
		}
	}
}

func TestOnlyAnUnsureFailNeedsPermissionToRecordItsHold(t *testing.T) {
	for unsure, wantDeleted := range map[bool]bool{true: false, false: true} {
		synctest.Test(t, func(t *testing.T) {
			server := apitest.New(t,
				apitest.Decode[cmapi.CertificateRequest](`metadata: {namespace: shop, name: web}`),
				apitest.Decode[cmacme.Order](`{metadata: {namespace: shop, name: web, uid: u}, status: {state: pending}}`))
			server.Fail("patch CertificateRequest", apierrors.NewForbidden(cmapi.Resource("certificaterequests"), "web", errors.New("no")))
			candidate := Candidate{Namespace: "shop", Name: "web", Request: "web", UID: "u", Unsure: unsure}
			deleted, err := Clearer{Client: server, Waits: DefaultWaits}.Clear(t.Context(), candidate)
			if deleted != wantDeleted || apierrors.IsForbidden(err) != unsure {
				t.Errorf("unsure is %t: deleted is %t, with %v", unsure, deleted, err)
			}
		})
	}
}
