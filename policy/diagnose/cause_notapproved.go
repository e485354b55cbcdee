package diagnose

import (
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// notApproved finds a request that no approver has decided on. No issuer signs one before that.
func notApproved(i *Issuance) finding.Finding {
	builtIn := !i.Controller().Disables("certificaterequests-approver")
	// Where cert-manager is down, so is its approver, and that is a finding of its own.
	if !i.awaitsApproval() || !overdue(i.Request.CreationTimestamp.Time, i.Now) || (builtIn && i.Controller().Down()) {
		return finding.Finding{}
	}
	approver, group := i.workload(certmanager.ApproverProgram), certmanager.IssuerOf(i.Certificate).Group
	var cure string
	switch {
	case approver.Down():
		cure = "approver-policy's " + describeDown(approver) + "; read its log"
	case approver.Deployment != nil:
		cure = "approver-policy ignores a request unless a CertificateRequestPolicy selects it, and RBAC lets " +
			"cert-manager's ServiceAccount use that policy; add one, and check approver-policy's approveSignerNames"
	case !builtIn:
		cure = "cert-manager's own approver is turned off, and approver-policy was not found; " +
			"if an approver runs, give it a policy for this request that RBAC lets cert-manager use; " +
			"if none does, install one, or unset the chart's disableAutoApproval"
	case group != "":
		cure = "cert-manager approves for the API group " + group + " only if RBAC lets its ServiceAccount approve " +
			"those signers; check the issuer's group, and add it to the chart's approveSignerNames"
	default:
		cure = "check that cert-manager's approver or approver-policy runs, and that RBAC lets it approve for the issuer"
	}
	return finding.NotApproved.Because("CertificateRequest %s has been neither approved nor denied since %s: %s",
		i.Request.Name, finding.Moment(i.Request.CreationTimestamp.Time), cure)
}

// awaitsApproval is false once an issuer has taken the request up, since some external ones do not wait.
func (i *Issuance) awaitsApproval() bool {
	ready := i.requestCondition(cmapi.CertificateRequestConditionReady)
	takenUp := i.Order != nil || len(i.Challenges) > 0 || i.attemptFailed() ||
		(ready.Message != "" && !containsAny(ready.Message, "approv", "Approv", "Initializing", "started reconciling"))
	return i.Request != nil && !takenUp &&
		i.requestCondition(cmapi.CertificateRequestConditionApproved).Status != cmmeta.ConditionTrue
}
