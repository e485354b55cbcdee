package diagnose

import (
	"cmp"
	"strings"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy/finding"
)

// issuanceFailed quotes the error that ended the last attempt. The CA's own is told only on the Challenge.
func issuanceFailed(i *Issuance) finding.Finding {
	challenge := i.deadChallenge()
	if !i.failed() && (challenge == nil || challenge.Status.State != cmacme.Invalid) {
		return finding.Finding{}
	}
	last := i.Certificate.Status.LastFailureTime
	if last != nil && Issuing(i.Certificate) && !i.attemptFailed() && challenge == nil {
		says := ""
		if text := i.Complaint(); text != "" {
			says = "; cert-manager says: " + text
		}
		return finding.IssuanceFailed.Because("an attempt failed at %s, and cert-manager is trying again; "+
			"the Certificate's Events may still have the error%s", finding.Moment(last.Time), says).Quoting(i.Complaint())
	}
	text := i.withCure(refused, cmp.Or(i.attemptError(), "cert-manager gives no reason"))
	if strings.HasSuffix(text, `"invalid" state:`) {
		text = "the CA could not validate a name, and only the Challenge or its Events say why (" + text + ")"
	}
	return finding.IssuanceFailed.Because("the last attempt failed: %s%s", text, i.nextTry(time.Time{})).
		Quoting(i.attemptError())
}

// failed reports whether the last attempt failed. A retry that has reached a Challenge goes by that.
func (i *Issuance) failed() bool {
	retrying := Issuing(i.Certificate) && i.Open != nil
	return i.attemptFailed() || (Failed(i.Certificate) && !retrying)
}

// attemptFailed goes by the request and the Order, which know before the Certificate does.
func (i *Issuance) attemptFailed() bool {
	return (i.Order != nil && dead(i.Order.Status.State)) ||
		i.requestCondition(cmapi.CertificateRequestConditionReady).Reason == cmapi.CertificateRequestReasonFailed ||
		i.requestCondition(cmapi.CertificateRequestConditionDenied).Status == cmmeta.ConditionTrue ||
		i.requestCondition(cmapi.CertificateRequestConditionInvalidRequest).Status == cmmeta.ConditionTrue
}
