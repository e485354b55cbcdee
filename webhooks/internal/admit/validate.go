package admit

import (
	"context"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	admissionv1 "k8s.io/api/admission/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/issuance"
	"github.com/certfence/certfence/webhooks/internal/audit"
	"github.com/certfence/certfence/webhooks/internal/hold"
)

func (a *admission) validateCertificate(ctx context.Context) {
	if a.Operation != admissionv1.Create {
		return
	}
	record, ok := a.judgedTopology(ctx, itself(a.Object.certificate(a.Namespace)), a.engine.Topology)
	if !ok || !record.Verdict.WorseThan(policy.Unknown) {
		return
	}
	if record.Action == policy.Redirect && a.engine.RedirectsIssuers() {
		record.Action = policy.Hold // /mutate missed it, so it waits for the waker
	}
	if record.Action == policy.Reject && enforced(record) {
		a.deny(record.Cause.String())
	}
	record.Later = record.Action == policy.Hold || record.Action == policy.Redirect && a.engine.Policy.Topology.Redirect.Gateway != nil
	a.report(record)
}

func (a *admission) validateOrder(ctx context.Context) {
	order := a.Object.order(a.Namespace)
	find := func(view *cluster.View) *cmapi.Certificate { return view.CertificateOfOrder(order) }
	settle := func(record audit.Record, ok bool) {
		if !ok || record.Verdict != policy.Fail {
			return
		}
		if enforced(record) {
			a.deny(hold.Denial(record.Cause.Reason, record.Certificate.Name))
		}
		a.report(record)
	}

	settle(a.judgedTopology(ctx, find, a.engine.OrderTopology))
	// Renewals and DNS changes never pass through a Certificate's admission, so ask again.
	if a.response.Allowed && a.engine.ChecksPreflight() {
		record, ok := a.judged(ctx, find, func(cert *cmapi.Certificate, view *cluster.View) policy.Decision { return a.preflight(ctx, cert, view) })
		record.Check, record.Mode = audit.Preflight, a.engine.Policy.Preflight.Mode
		settle(record, ok)
	}
}

// validateChallenge carries out only a rejection: a hold would come too late to save the CA's order.
func (a *admission) validateChallenge(ctx context.Context) {
	if record, ok := a.judgedChallenge(ctx); ok && record.Action == policy.Reject {
		if enforced(record) {
			a.deny(record.Cause.String())
		}
		a.report(record)
	}
}

func (a *admission) judgedChallenge(ctx context.Context) (audit.Record, bool) {
	challenge := a.Object.challenge(a.Namespace)
	return a.judgedTopology(ctx,
		func(view *cluster.View) *cmapi.Certificate { return view.CertificateOfChallenge(challenge) },
		func(cert *cmapi.Certificate, view issuance.Cluster) policy.Decision {
			return a.engine.ChallengeTopology(challenge, cert, view)
		})
}
