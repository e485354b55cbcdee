package admit

import (
	"context"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/attempt"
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
	subject := engine.Subject{Stage: attempt.CertificateCreate, Only: policy.TopologyCheck}
	cert := a.Object.certificate(a.Namespace)
	record, ok := a.judge(ctx, subject, itself(cert))
	if !ok || !record.Verdict.WorseThan(finding.Unknown) {
		return
	}
	if record.Certificate.Spec.IssuerRef != cert.Spec.IssuerRef {
		// /mutate missed it, so its Order is held until the leader has it redirected.
		record.Action, record.Does = policy.Hold, policy.Hold
	}
	if record.Does == policy.Reject {
		a.deny(record.Cause.String())
	}
	toGateway := record.Action == policy.Redirect && a.engine.Policy.Topology.Redirect.Gateway != nil
	record.Later = record.Action == policy.Hold || toGateway
	a.report(record)
}

// validateOrder runs the preflight again, since renewals and DNS changes never pass through a Certificate's admission.
func (a *admission) validateOrder(ctx context.Context) {
	order := a.Object.order(a.Namespace)
	find := func(view *cluster.View) *cmapi.Certificate { return view.CertificateOfOrder(order) }
	// The checks run one at a time, so that a denial does not wait for DNS,
	// and a Gateway that cannot be read does not stop the preflight.
	for _, check := range a.checks() {
		record, ok := a.judge(ctx, engine.Subject{Stage: attempt.OrderCreate, Only: check}, find)
		if !ok || record.Verdict != finding.Fail {
			continue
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
	record, ok := a.judgeChallenge(ctx, a.Object.challenge(a.Namespace))
	if !ok || record.Action != policy.Reject {
		return
	}
	if record.Does == policy.Reject {
		a.deny(record.Cause.String())
	}
	a.report(record)
}

func (a *admission) judgeChallenge(ctx context.Context, challenge *cmacme.Challenge) (audit.Record, bool) {
	if !a.engine.ChecksTopology() {
		return audit.Record{}, false
	}
	subject := engine.Subject{Stage: attempt.ChallengeCreate, Challenge: challenge, Only: policy.TopologyCheck}
	find := func(view *cluster.View) *cmapi.Certificate { return view.CertificateOfChallenge(challenge) }
	return a.judge(ctx, subject, find)
}
