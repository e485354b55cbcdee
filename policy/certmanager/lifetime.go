package certmanager

import (
	"time"

	apiutil "github.com/cert-manager/cert-manager/pkg/api/util"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
)

// LastSixthOf returns when the last sixth of a certificate's life begins: 15 days before the end of 90.
// By then cert-manager has been trying to renew it for as long again.
func LastSixthOf(notBefore, notAfter time.Time) time.Time {
	return notAfter.Add(-max(0, notAfter.Sub(notBefore)) / 6)
}

// LastSixth is LastSixthOf the certificate that the status describes. It returns false if there is none.
func LastSixth(cert *cmapi.Certificate) (begins time.Time, found bool) {
	if cert.Status.NotAfter == nil {
		return time.Time{}, false
	}
	notAfter := cert.Status.NotAfter.Time
	if cert.Status.NotBefore == nil {
		return LastSixthOf(notAfter.Add(-apiutil.DefaultCertDuration(cert.Spec.Duration)), notAfter), true
	}
	return LastSixthOf(cert.Status.NotBefore.Time, notAfter), true
}

// InLastSixth reports whether the current certificate is in its last sixth, or has expired.
func InLastSixth(cert *cmapi.Certificate, now time.Time) bool {
	begins, found := LastSixth(cert)
	return found && !now.Before(begins)
}
