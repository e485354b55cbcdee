package diagnose

import (
	"cmp"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy/finding"
)

// issuerUnreadyText is what a request says while it waits for its issuer.
const issuerUnreadyText = "Referenced issuer does not have a Ready status condition"

// issuerNotReady reads the issuer's status, or the request's if the issuer has none or cannot be read.
func issuerNotReady(i *Issuance) finding.Finding {
	if text, notReady := issuerError(i.Issuer); notReady {
		return finding.IssuerNotReady.Because("%s is not Ready: %s", i.describeIssuer(), i.withCure(unregistered, text)).
			Quoting(text)
	}
	waiting := i.requestCondition(cmapi.CertificateRequestConditionReady).Message == issuerUnreadyText
	if waiting && i.Stuck() && (i.Issuer == nil || len(i.Issuer.GetStatus().Conditions) == 0) {
		return finding.IssuerNotReady.Because(
			"the request waits for %s to be Ready; read its status and cert-manager's log", i.describeIssuer())
	}
	return finding.Finding{}
}

func issuerError(issuer cmapi.GenericIssuer) (text string, notReady bool) {
	if issuer == nil {
		return "", false
	}
	for _, condition := range issuer.GetStatus().Conditions {
		if condition.Type == cmapi.IssuerConditionReady && condition.Status == cmmeta.ConditionFalse {
			return Quote(cmp.Or(condition.Message, condition.Reason, "it gives no reason")), true
		}
	}
	return "", false
}
