package stored

import (
	"fmt"
	"slices"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy/finding"
)

// FieldManager marks certfence's own writes.
const FieldManager = "certfence"

// WakeKey is the annotation that the leader sets to the time, so that cert-manager tries an object again.
const WakeKey = "certfence.io/wake"

// marker must stay as it is, or requests held by an earlier release would not be woken.
const marker = "certfence keeps this Order from the CA"

// HoldDenial is the denial of an Order. It holds nothing that varies between attempts. cert-manager copies it into
// the request's status, and retries at once whenever that changes.
func HoldDenial(reason finding.Reason, certificate string) string {
	return fmt.Sprintf("%s: %s; the Events of Certificate %q say what to change", reason, marker, certificate)
}

// Held reports whether the request's last attempt at an Order was denied by certfence.
func Held(request *cmapi.CertificateRequest) bool {
	return slices.ContainsFunc(request.Status.Conditions, func(c cmapi.CertificateRequestCondition) bool {
		return c.Type == cmapi.CertificateRequestConditionReady &&
			c.Reason == cmapi.CertificateRequestReasonPending && strings.Contains(c.Message, marker)
	})
}
