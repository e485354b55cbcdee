package diagnose

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy/certmanager"
)

// Issuing reports whether cert-manager is working on the Certificate.
func Issuing(cert *cmapi.Certificate) bool {
	return certmanager.Condition(cert, cmapi.CertificateConditionIssuing) != nil
}

// Failed reports whether an attempt has failed since the Certificate last issued.
func Failed(cert *cmapi.Certificate) bool {
	return cert.Status.LastFailureTime != nil || failure(cert) != nil
}

// Settled reports whether the Certificate has issued, with no later attempt.
func Settled(cert *cmapi.Certificate) bool {
	return certmanager.Ready(cert) && !Issuing(cert) && !Failed(cert)
}

// NotAfter returns when the Certificate's current certificate expires, or nil.
func NotAfter(cert *cmapi.Certificate) *time.Time {
	if cert.Status.NotAfter == nil {
		return nil
	}
	return new(cert.Status.NotAfter.UTC())
}

// Unfinished reports whether a Challenge is open, or has ended and cannot be cleaned up or deleted.
func Unfinished(challenge *cmacme.Challenge) bool {
	status := challenge.Status
	// Older releases give the provider's error with no prefix.
	validWithError := status.State == cmacme.Valid && status.Reason != "" &&
		!containsAny(status.Reason, "Successfully authorized", "challenge propagation: ")
	uncleaned := status.Processing && (validWithError || strings.Contains(status.Reason, "Error cleaning up challenge"))
	return certmanager.Open(challenge) || uncleaned || challenge.DeletionTimestamp != nil
}

// overdue reports whether something that began then should have finished.
func overdue(began, now time.Time) bool { return now.Sub(began) > certmanager.OverdueAfter }

func dead(state cmacme.State) bool {
	return state == cmacme.Invalid || state == cmacme.Expired || state == cmacme.Errored
}

// failure is the condition that cert-manager leaves between a failed attempt and the next, or nil.
func failure(cert *cmapi.Certificate) *cmapi.CertificateCondition {
	issuing := certificateCondition(cert, cmapi.CertificateConditionIssuing)
	if issuing == nil || issuing.Status != cmmeta.ConditionFalse {
		return nil
	}
	failures := []string{
		cmapi.CertificateRequestReasonFailed, cmapi.CertificateRequestReasonDenied,
		string(cmapi.CertificateRequestConditionInvalidRequest),
	}
	if cert.Status.LastFailureTime == nil && !slices.Contains(failures, issuing.Reason) {
		return nil
	}
	return issuing
}

func certificateCondition(cert *cmapi.Certificate, kind cmapi.CertificateConditionType) *cmapi.CertificateCondition {
	for i, condition := range cert.Status.Conditions {
		if condition.Type == kind {
			return &cert.Status.Conditions[i]
		}
	}
	return nil
}

// requestCondition is the zero condition if the request, or its condition of that type, is missing.
func (i *Issuance) requestCondition(kind cmapi.CertificateRequestConditionType) cmapi.CertificateRequestCondition {
	if i.Request != nil {
		for _, condition := range i.Request.Status.Conditions {
			if condition.Type == kind {
				return condition
			}
		}
	}
	return cmapi.CertificateRequestCondition{}
}

// Stuck reports whether the open Challenge, or else the issuance, should have finished by now.
func (i *Issuance) Stuck() bool {
	if open := i.Open; open != nil {
		began := cmp.Or(open.DeletionTimestamp, &open.CreationTimestamp).Time
		if wait := open.Spec.Solver.WaitInsteadOfSelfCheck; wait != nil && open.Status.Presented && open.DeletionTimestamp == nil {
			began = cmp.Or(open.Status.PresentedAt, &open.CreationTimestamp).Add(wait.Duration)
		}
		return overdue(began, i.Now)
	}
	return !Settled(i.Certificate) && overdue(i.began(), i.Now)
}

// conditionsOfProgress are a Certificate's conditions, the more informative first.
var conditionsOfProgress = []cmapi.CertificateConditionType{
	cmapi.CertificateConditionIssuing, cmapi.CertificateConditionReady,
}

func (i *Issuance) began() time.Time {
	cert := i.Certificate
	for _, kind := range conditionsOfProgress {
		if condition := certificateCondition(cert, kind); condition != nil && condition.LastTransitionTime != nil {
			return condition.LastTransitionTime.Time
		}
	}
	if i.Request != nil && !i.Request.CreationTimestamp.IsZero() {
		return i.Request.CreationTimestamp.Time
	}
	return cert.CreationTimestamp.Time
}

// Complaint is what cert-manager says of the issuance, from the object nearest to the cause. It may be empty.
func (i *Issuance) Complaint() string {
	if i.Open == nil {
		return i.attemptError()
	}
	return cmp.Or(ChallengeError(i.Open.Challenge), i.attemptError())
}

// attemptError is Complaint without the open Challenge's, which did not end the attempt.
func (i *Issuance) attemptError() string {
	var texts []string
	for _, challenge := range i.Challenges {
		if dead(challenge.Status.State) {
			texts = append(texts, challenge.Status.Reason)
		}
	}
	if i.Order != nil {
		texts = append(texts, i.Order.Status.Reason)
	}
	for _, kind := range []cmapi.CertificateRequestConditionType{
		cmapi.CertificateRequestConditionDenied, cmapi.CertificateRequestConditionInvalidRequest,
	} {
		texts = append(texts, i.requestCondition(kind).Message)
	}
	if failed := failure(i.Certificate); failed != nil && !i.attemptFailed() {
		texts = append(texts, failed.Message)
	}
	if ready := i.requestCondition(cmapi.CertificateRequestConditionReady); ready.Status == cmmeta.ConditionFalse {
		texts = append(texts, ready.Message)
	}
	for _, kind := range conditionsOfProgress {
		if condition := certificateCondition(i.Certificate, kind); condition != nil && !Settled(i.Certificate) {
			texts = append(texts, condition.Message)
		}
	}
	return Quote(cmp.Or(texts...))
}

var waitingPrefix = regexp.MustCompile(`(?i)^Waiting for (HTTP|DNS)-01 challenge propagation: `)

// ChallengeError is a Challenge's reason, without the prefix that all failed self-checks have.
func ChallengeError(challenge *cmacme.Challenge) string {
	return Quote(waitingPrefix.ReplaceAllString(challenge.Status.Reason, ""))
}

// Moment words a time for a message.
