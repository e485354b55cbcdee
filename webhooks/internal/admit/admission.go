package admit

import (
	"context"
	"net/http"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/issuance"
	"github.com/certfence/certfence/policy/topology"
	"github.com/certfence/certfence/webhooks/internal/audit"
	"github.com/certfence/certfence/webhooks/internal/metrics"
)

// An admission is one request, and the answer so far.
type admission struct {
	*request
	webhooks *Webhooks
	engine   engine.Engine
	started  time.Time
	response admissionv1.AdmissionResponse
}

// A subject finds the Certificate that a request is about, or nil.
type subject func(*cluster.View) *cmapi.Certificate

func itself(cert *cmapi.Certificate) subject {
	return func(*cluster.View) *cmapi.Certificate { return cert }
}

// judged runs a check. If that would act, it checks what it read against the
// API server, and runs again if the cache was behind. It is not ok if the
// request is to be admitted unjudged.
func (a *admission) judged(ctx context.Context, find subject, check func(*cmapi.Certificate, *cluster.View) policy.Decision) (record audit.Record, ok bool) {
	view := a.webhooks.View(ctx)
	judge := func() {
		record = audit.Record{Kind: a.guarded(), DryRun: a.DryRun, Certificate: find(view)}
		if record.Certificate != nil {
			record.Decision = check(record.Certificate, view)
		}
	}
	if judge(); record.Certificate != nil && record.Action != policy.Allow && !view.Confirm() {
		judge()
	}
	switch {
	case record.Reason == policy.NotSynced:
		a.failOpen(metrics.NotSynced, record.Cause.String())
	case view.Err() != nil && record.Action != policy.Allow:
		a.failOpen(metrics.NotSynced, issuance.Unreadable(view.Err()).String())
	default:
		return record, record.Certificate != nil
	}
	return record, false
}

// judgedTopology is not ok, either, if the check is off or the Certificate is out of its scope.
func (a *admission) judgedTopology(ctx context.Context, find subject, check func(*cmapi.Certificate, issuance.Cluster) policy.Decision) (audit.Record, bool) {
	if !a.engine.ChecksTopology() {
		return audit.Record{}, false
	}
	inScope := func(view *cluster.View) *cmapi.Certificate {
		if cert := find(view); cert != nil && topology.InScope(cert, view, a.engine.Policy) {
			return cert
		}
		return nil
	}
	record, ok := a.judged(ctx, inScope, func(cert *cmapi.Certificate, view *cluster.View) policy.Decision { return check(cert, view) })
	record.Check, record.Mode = audit.Topology, a.engine.Policy.Topology.Mode
	return record, ok
}

// preflight waits for DNS no longer than the budget, counted from the request's arrival.
func (a *admission) preflight(ctx context.Context, cert *cmapi.Certificate, view *cluster.View) policy.Decision {
	ctx, cancel := context.WithDeadline(ctx, a.started.Add(a.engine.Policy.Preflight.Budget.Value()))
	defer cancel()
	return a.engine.Preflight(ctx, cert, view)
}

func enforced(record audit.Record) bool {
	return record.Mode == policy.Enforce && record.Action != policy.Allow
}

func (a *admission) deny(message string) {
	a.response.Allowed = false
	a.response.Result = &metav1.Status{Status: metav1.StatusFailure, Code: http.StatusForbidden, Reason: metav1.StatusReasonForbidden, Message: message}
}

func (a *admission) report(record audit.Record) { a.webhooks.Auditor.Decided(&a.response, record) }

func (a *admission) failOpen(cause metrics.FailOpenCause, why string) {
	a.webhooks.Auditor.FailedOpen(&a.response, cause, why)
}
