package admit

import (
	"cmp"
	"context"
	"net/http"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/webhooks/internal/audit"
	"github.com/certfence/certfence/webhooks/internal/metrics"
)

// An admission is one request, and the answer so far.
type admission struct {
	*request
	// secret is set if the request is about one.
	secret   *secretReview
	webhooks *Webhooks
	engine   engine.Engine
	started  time.Time
	response admissionv1.AdmissionResponse
}

// A finder returns the Certificate that a request is about, or nil.
type finder func(*cluster.View) *cmapi.Certificate

func itself(cert *cmapi.Certificate) finder {
	return func(*cluster.View) *cmapi.Certificate { return cert }
}

// decide runs the one check that the subject names. If that would act, it confirms what it read
// with the API server, and evaluates again if the cache was behind. It returns false if the check
// does not apply, or the cluster could not be read.
func (a *admission) decide(ctx context.Context, subject engine.Subject, find finder) (audit.Record, bool) {
	view := a.webhooks.View(ctx)
	record, ok := a.evaluate(ctx, subject, find, view)
	if ok && record.Action != policy.Allow {
		confirmed := view.Confirm()
		if !confirmed {
			record, ok = a.evaluate(ctx, subject, find, view)
		}
	}
	switch {
	case record.Reason == finding.NotSynced:
		a.failOpen(metrics.NotSynced, record.Cause.String())
	case view.Err() != nil && record.Action != policy.Allow:
		a.failOpen(metrics.NotSynced, certmanager.Unreadable(view.Err()).String())
	default:
		return record, ok
	}
	return record, false
}

// evaluate waits for DNS no longer than the budget, counted from the request's arrival.
func (a *admission) evaluate(
	ctx context.Context, subject engine.Subject, find finder, view *cluster.View,
) (audit.Record, bool) {
	subject.Certificate = find(view)
	if subject.Certificate == nil {
		return audit.Record{}, false
	}
	if a.guarded() == cluster.Order {
		subject.Request = cluster.Controller[*cmapi.CertificateRequest](view, a.Object.order(a.Namespace))
	}
	if subject.Only == policy.PreflightCheck {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(ctx, a.started.Add(a.engine.Policy.Preflight.Budget.Value()))
		defer cancel()
	}
	report := a.engine.Evaluate(ctx, subject, view)
	checked := cmp.Or(report.Topology, report.Preflight)
	if checked == nil {
		return audit.Record{}, false
	}
	record := audit.Record{
		CheckResult: *checked, Check: subject.Only, Kind: a.guarded(), Certificate: report.Certificate, DryRun: a.DryRun,
	}
	if record.Kind == cluster.Certificate {
		record.Later = a.laterKind(checked.Action, report)
	}
	return record, true
}

// laterKind returns the kind that an action will fall on once the Certificate is admitted, or "".
func (a *admission) laterKind(action policy.Action, report engine.Report) cluster.Kind {
	switch {
	case action == policy.Redirect && a.engine.Policy.Topology.Redirect.Gateway != nil:
		return cluster.Challenge
	case action == policy.Hold && stoppedAtRequest(report.Certificate, report.Issuer):
		return cluster.CertificateRequest
	case action == policy.Hold, action == policy.Redirect:
		return cluster.Order
	default:
		return ""
	}
}

func (a *admission) deny(message string) {
	a.response.Allowed = false
	a.response.Result = &metav1.Status{
		Status: metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden,
		Message: message,
	}
}

func (a *admission) report(record audit.Record) { a.webhooks.Auditor.Decided(&a.response, record) }

func (a *admission) failOpen(cause metrics.FailOpenCause, why string) {
	a.webhooks.Auditor.FailedOpen(&a.response, cause, why)
}
