// Package hold writes the denial of an Order, and recognises it when it comes
// back in the status of the CertificateRequest.
package hold

import (
	"fmt"
	"slices"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy"
)

// marker must stay as it is, or requests held by an earlier release would not be woken.
const marker = "certfence keeps this Order from the CA"

// Denial holds nothing that varies between attempts. cert-manager copies it into
// the request's status, and retries at once whenever that changes.
func Denial(reason policy.Reason, certificate string) string {
	return fmt.Sprintf("%s: %s; the Events of Certificate %q say what to change", reason, marker, certificate)
}

// Shows reports whether the request's last attempt at an Order was denied by certfence.
func Shows(request *cmapi.CertificateRequest) bool {
	return slices.ContainsFunc(request.Status.Conditions, func(c cmapi.CertificateRequestCondition) bool {
		return c.Type == cmapi.CertificateRequestConditionReady &&
			c.Reason == cmapi.CertificateRequestReasonPending && strings.Contains(c.Message, marker)
	})
}
