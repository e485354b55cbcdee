package stored_test

import (
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/stored"
)

func TestARequestShowsWhyItIsHeld(t *testing.T) {
	const prefix = `Failed create new order resource shop/web-1-2: admission webhook "validate.certfence.io" denied the request: `
	for message, want := range map[string]finding.Reason{
		prefix + `NoSuchName: certfence keeps this Order from the CA; the Events of Certificate "web" say what to change`: finding.NoSuchName,
		prefix + stored.HoldDenial(finding.CAAForbids, "web"):                                                             finding.CAAForbids,
		"Created Order resource shop/web-1-2":                                                                             "",
	} {
		request := &cmapi.CertificateRequest{}
		request.Status.Conditions = []cmapi.CertificateRequestCondition{{Type: "Ready", Reason: "Pending", Message: message}}
		if got := stored.HeldFor(request); got != want {
			t.Errorf("got %q from %s", got, message)
		}
	}
}

func TestTheFormatOfAHold(t *testing.T) {
	at := time.Date(2030, 1, 2, 3, 4, 5, 0, time.UTC)
	for text, hold := range map[string]stored.Hold{
		``: {},
		`{"lookupsFailingSince":"2030-01-02T03:04:05Z"}`:                                   {LookupsFailingSince: at},
		`{"cleared":2,"order":"u","reason":"NoSuchName","retryAt":"2030-01-02T03:04:05Z"}`: {Cleared: 2, Order: "u", Reason: finding.NoSuchName, RetryAt: at},
	} {
		request := &cmapi.CertificateRequest{}
		request.Annotations = hold.Annotations()
		if got := request.Annotations["certfence.io/hold"]; got != text || stored.ReadHold(request) != hold {
			t.Errorf("%+v is stored as %s, and read as %+v", hold, got, stored.ReadHold(request))
		}
	}
}
