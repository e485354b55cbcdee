package leader

import (
	"context"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/stored"
)

// settleTime is how long a new leader leaves held requests alone. Any write to one has cert-manager try its
// Order, which is admitted unchecked if the API server does not reach a restarted replica yet.
const settleTime = time.Minute

// refreshRequest marks a held request for waking if the job's check would now admit its Order.
// It returns the zero Report if there was nothing to evaluate.
func (r *refresher) refreshRequest(
	ctx context.Context, j *job, request *cmapi.CertificateRequest, view *cluster.View,
) (result engine.Report, again time.Duration, err error) {
	if !stored.Held(request) {
		j.forget()
		return result, 0, nil
	}
	cert := view.CertificateOfRequest(request)
	j.read(view)
	var latest report
	switch {
	case cert == nil:
	case !j.engine.Enforces(j.name):
		latest = report{uid: request.UID, wake: string(policy.Allow)}
	default:
		var decision engine.CheckResult
		result, decision = j.evaluate(ctx, engine.Subject{
			Certificate: certmanager.AsRequested(cert, request), Request: request, Stage: certmanager.OrderCreate,
		}, view)
		latest = report{uid: request.UID, summary: summary{decision.Verdict, decision.Cause.Reason}, slow: j.slow}
		switch {
		case !result.Final || j.unreadable:
		case !decision.Denies():
			latest.wake = string(policy.Allow)
		default:
			latest.awaitsRetry, again = decision.Unsure, untilLastSixth(cert, j.engine.Now)
		}
	}
	j.keep(latest)
	return result, again, j.err()
}

// untilLastSixth says when to evaluate a denial again, since the last sixth lifts it. It is zero if that has begun.
// It is at most a day, so that the queue does not keep the keys of deleted objects for long.
func untilLastSixth(cert *cmapi.Certificate, now time.Time) time.Duration {
	begins, _ := certmanager.LastSixth(cert)
	return min(max(0, begins.Sub(now)), 24*time.Hour)
}

func (r *refresher) preflightRequest(
	ctx context.Context, j *job, request *cmapi.CertificateRequest,
) (time.Duration, error) {
	result, again, err := r.refreshRequest(ctx, j, request, r.Live.CacheView())
	if result.Preflight == nil {
		return 0, err
	}
	// The Certificate's verdict is rechecked less often, and should not lag behind the hold.
	certificate := controllerOf(request)
	if reason := result.Preflight.Cause.Reason; reason != j.last.Reason && reason != j.reports.get(certificate).Reason {
		j.queue.add(certificate, j.priority(certificate, normalPriority), 0)
	}
	if result.Unanswered {
		r.resolvers.lookupFailed(result.Resolvers)
	}
	if err == nil && result.Preflight.Denies() && j.engine.Now.Sub(r.started) >= settleTime {
		err = r.recordLookups(ctx, request, result.Unanswered, j.engine.Now)
	}
	return soonest(min(max(fastestRecheck, result.TTL), slowestRecheck), again), err
}

// recordLookups keeps on the request the time since when its lookups have failed, which bounds its hold.
func (r *refresher) recordLookups(
	ctx context.Context, request *cmapi.CertificateRequest, failing bool, now time.Time,
) error {
	hold := stored.ReadHold(request)
	if failing == !hold.LookupsFailingSince.IsZero() {
		return nil
	}
	hold.LookupsFailingSince = time.Time{}
	if failing {
		hold.LookupsFailingSince = now
	}
	return r.annotate(ctx, request, hold.Annotations())
}
