package diagnose

import (
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// renewalGrace is how long after its time a renewal counts as overdue.
const renewalGrace = time.Hour

// renewalOverdue finds a certificate that should have been replaced by now.
func renewalOverdue(i *Issuance) finding.Finding {
	cert := i.Certificate
	if !pastRenewal(cert, i.Now) || (Issuing(cert) && !i.Stuck()) || i.Secret(certmanager.SecretOf(cert)).Expired() {
		return finding.Finding{}
	}
	seen := "the certificate"
	if due := cert.Status.RenewalTime; due != nil {
		seen += " was due for renewal at " + finding.Moment(due.Time)
	} else {
		seen += " has no renewal time"
	}
	if expiry := i.Secret(certmanager.SecretOf(cert)).NotAfter(); expiry != nil {
		seen += ", and expires at " + finding.Moment(*expiry)
	}
	if !Issuing(cert) && i.componentDown() == "" {
		return finding.RenewalOverdue.Because(
			"%s; cert-manager has not started to renew it, so check that it is running and read its log", seen)
	}
	return finding.RenewalOverdue.Because("%s; %s", seen, i.progress())
}

// pastRenewal reports whether the Certificate has expired, or its renewal time is long past.
func pastRenewal(cert *cmapi.Certificate, now time.Time) bool {
	due, expiry := cert.Status.RenewalTime, cert.Status.NotAfter
	return (due != nil && now.Sub(due.Time) > renewalGrace) || (expiry != nil && expiry.Time.Before(now))
}
