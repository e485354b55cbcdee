package admit

import (
	"context"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/stored"
	"github.com/certfence/certfence/webhooks/internal/audit"
)

func (a *admission) validateCertificate(ctx context.Context) {
	if a.Operation != admissionv1.Create {
		return
	}
	subject := engine.Subject{Stage: certmanager.CertificateCreate, Only: policy.TopologyCheck}
	record, ok := a.decide(ctx, subject, itself(a.Object.certificate(a.Namespace)))
	if !ok || !record.Verdict.WorseThan(finding.Unknown) {
		return
	}
	if record.Does == policy.Reject {
		a.deny(record.Cause.String())
	}
	a.report(record)
}

// validateRequest stops an issuance that will have no Order to stop it at. cert-manager retries within 30 s.
func (a *admission) validateRequest(ctx context.Context) {
	if !a.engine.ChecksTopology() {
		return
	}
	request := a.Object.certificateRequest(a.Namespace)
	find := func(view *cluster.View) *cmapi.Certificate {
		cert := view.CertificateOfRequest(request)
		if cert == nil {
			return nil
		}
		cert = certmanager.AsRequested(cert, request)
		if issuer, _ := certmanager.ACMEIssuer(cert, view); !stoppedAtRequest(cert, issuer) {
			return nil
		}
		return cert
	}
	record, ok := a.decide(ctx, engine.Subject{Stage: certmanager.OrderCreate, Only: policy.TopologyCheck}, find)
	if !ok || record.Verdict != finding.Fail {
		return
	}
	if record.Does != policy.Allow {
		a.deny(record.Cause.String())
	}
	a.report(record)
}

// stoppedAtRequest includes an issuer that is missing, since it may turn out to sign at once.
// A temporary certificate is written only once there is a request.
func stoppedAtRequest(cert *cmapi.Certificate, acmeIssuer cmapi.GenericIssuer) bool {
	return acmeIssuer == nil && !certmanager.WantsTemporary(cert)
}

// validateOrder runs the preflight again, since renewals and DNS changes never pass through a Certificate's admission.
func (a *admission) validateOrder(ctx context.Context) {
	// The checks run one at a time, so that a denial does not wait for DNS,
	// and a Gateway that cannot be read does not stop the preflight.
	for _, check := range a.checks() {
		record, ok := a.decideOnOrder(ctx, check)
		if !ok || record.Verdict != finding.Fail {
			continue
		}
		if record.Action == policy.Redirect {
			// /mutate has missed it, or has only audited it. As with any hold, a certificate must not expire untried.
			if record.Does == policy.Allow || certmanager.InLastSixth(record.Certificate, a.engine.Now) {
				continue
			}
			record.Action, record.Does = policy.Hold, policy.Hold
			record.HeldBecause = "the mutating webhook did not redirect it to " + record.RedirectedTo
		}
		if record.Does != policy.Allow {
			a.deny(stored.HoldDenial(record.Cause.Reason, record.Certificate.Name))
		}
		a.report(record)
		if !a.response.Allowed {
			return
		}
	}
}

func (a *admission) decideOnOrder(ctx context.Context, check policy.Check) (audit.Record, bool) {
	order := a.Object.order(a.Namespace)
	find := func(view *cluster.View) *cmapi.Certificate { return view.CertificateOfOrder(order) }
	return a.decide(ctx, engine.Subject{Stage: certmanager.OrderCreate, Only: check}, find)
}

// checks lists those that the role and the policy enable, so that no owner is looked up for a disabled one.
func (a *admission) checks() (checks []policy.Check) {
	if a.engine.ChecksTopology() {
		checks = append(checks, policy.TopologyCheck)
	}
	if a.engine.ChecksPreflight() {
		checks = append(checks, policy.PreflightCheck)
	}
	return checks
}

// validateChallenge carries out only a rejection: a hold would come too late to save the CA's order.
func (a *admission) validateChallenge(ctx context.Context) {
	record, ok := a.decideOnChallenge(ctx)
	if !ok || record.Action != policy.Reject {
		return
	}
	if record.Does == policy.Reject {
		a.deny(record.Cause.String())
	}
	a.report(record)
}

func (a *admission) decideOnChallenge(ctx context.Context) (audit.Record, bool) {
	if !a.engine.ChecksTopology() {
		return audit.Record{}, false
	}
	challenge := a.Object.challenge(a.Namespace)
	subject := engine.Subject{Stage: certmanager.ChallengeCreate, Challenge: challenge, Only: policy.TopologyCheck}
	find := func(view *cluster.View) *cmapi.Certificate { return view.CertificateOfChallenge(challenge) }
	return a.decide(ctx, subject, find)
}
