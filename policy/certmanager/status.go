package certmanager

import (
	"slices"
	"time"

	apiutil "github.com/cert-manager/cert-manager/pkg/api/util"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
)

// doesNotExist is the reason of the Ready condition while there is no Secret. cert-manager does not export it.
const doesNotExist = "DoesNotExist"

// Condition returns the condition of that type if it is true, and otherwise nil.
func Condition(cert *cmapi.Certificate, conditionType cmapi.CertificateConditionType) *cmapi.CertificateCondition {
	if c := apiutil.GetCertificateCondition(cert, conditionType); c != nil && c.Status == cmmeta.ConditionTrue {
		return c
	}
	return nil
}

// Ready reports whether the Certificate says that it is.
func Ready(cert *cmapi.Certificate) bool {
	return Condition(cert, cmapi.CertificateConditionReady) != nil
}

// NotReady reports whether the Certificate says that it is not Ready, or has been edited since it said that it was.
func NotReady(cert *cmapi.Certificate) bool {
	ready := apiutil.GetCertificateCondition(cert, cmapi.CertificateConditionReady)
	if ready == nil {
		return false
	}
	stale := ready.ObservedGeneration != 0 && ready.ObservedGeneration < cert.Generation
	return ready.Status != cmmeta.ConditionTrue || stale
}

// Serving reports whether the Secret holds an issued certificate that has not expired.
func Serving(cert *cmapi.Certificate, now time.Time) bool {
	if cert.Status.NotAfter == nil {
		return Ready(cert)
	}
	return !HoldsTemporary(cert) && now.Before(cert.Status.NotAfter.Time)
}

// HoldsTemporary reports whether the expiry in a status is that of a temporary certificate, which has no revision.
func HoldsTemporary(cert *cmapi.Certificate) bool {
	return WantsTemporary(cert) && cert.Status.Revision == nil && !Ready(cert)
}

// HasCertificate reports whether the status describes a certificate, which may be temporary or expired.
func HasCertificate(cert *cmapi.Certificate) bool {
	return cert.Status.NotAfter != nil || Ready(cert)
}

// ShowsNoSecret reports whether cert-manager has said that the Secret does not exist.
func ShowsNoSecret(cert *cmapi.Certificate) bool {
	ready := apiutil.GetCertificateCondition(cert, cmapi.CertificateConditionReady)
	return ready != nil && ready.Status == cmmeta.ConditionFalse && ready.Reason == doesNotExist
}

// FoundSecret reports whether the status shows a Secret that the Certificate did not issue itself.
func FoundSecret(cert *cmapi.Certificate) bool {
	return cert.Status.Revision == nil && !ShowsNoSecret(cert) && (NotReady(cert) || HasCertificate(cert))
}

// IssuedForAnother reports whether the Secret, which may be nil, came from a request unlike the Certificate's.
func IssuedForAnother(cert *cmapi.Certificate, secret metav1.Object) bool {
	if secret != nil {
		if issuer, found := secret.GetAnnotations()[cmapi.IssuerNameAnnotationKey]; found && issuer != cert.Spec.IssuerRef.Name {
			return true
		}
	}
	ready := apiutil.GetCertificateCondition(cert, cmapi.CertificateConditionReady)
	return ready != nil && slices.Contains([]string{"IncorrectIssuer", "IncorrectCertificate", "SecretMismatch"}, ready.Reason)
}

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
