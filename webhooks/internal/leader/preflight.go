package leader

import (
	"context"
	"math/rand/v2"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/stored"
)

const (
	// fastestRecheck is the pace for a name that has just begun to fail, or whose Order is held.
	fastestRecheck = 30 * time.Second
	slowestRecheck = 5 * time.Minute
	passingRecheck = 15 * time.Minute

	// dnsTimeout is long because an abandoned lookup's answer may expire before it is asked for again.
	dnsTimeout = 2 * time.Minute
)

func (r *refresher) refreshPreflight(ctx context.Context, j *job) (again time.Duration, err error) {
	ctx, cancel := context.WithTimeout(ctx, dnsTimeout)
	defer cancel()
	switch object := j.object.(type) {
	case *cmapi.Certificate:
		return r.preflightCertificate(ctx, j, object)
	case *cmapi.CertificateRequest:
		return r.preflightRequest(ctx, j, object)
	default:
		j.forget()
		return 0, nil
	}
}

func (r *refresher) preflightCertificate(ctx context.Context, j *job, cert *cmapi.Certificate) (time.Duration, error) {
	if cert.DeletionTimestamp != nil || j.engine.Policy.Paused {
		j.forget()
		return 0, nil
	}
	result, decision := j.evaluate(ctx, engine.Subject{Certificate: cert}, r.Live.CacheView())
	if result.Unanswered {
		r.resolvers.lookupFailed(result.Resolvers)
	}
	if j.unreadable || !result.Final {
		unsettled := j.last
		unsettled.uid, unsettled.slow = cert.UID, j.slow
		j.keep(unsettled)
		return 0, errNotYet
	}
	hasWorker := j.keepWorker()
	if !hasWorker {
		if err := r.lateWrites.Acquire(ctx, 1); err != nil {
			return 0, errNotYet
		}
		defer r.lateWrites.Release(1)
	}
	// DNS may have taken long enough for the Certificate or the policy to change.
	current, exists := r.Live.Store.Get(j.key).(*cmapi.Certificate)
	sameSpec := exists && current.UID == cert.UID && current.Generation == cert.Generation
	if eng, err := r.Engine(); err != nil || eng.Policy != j.engine.Policy || !sameSpec {
		return 0, errNotYet
	}

	latest := reportOn(cert, j.name, decision)
	latest.slow = j.slow
	// With the check off, the annotations are removed, since nothing would keep them up to date.
	var fresh stored.Preflight
	if result.Preflight != nil {
		fresh = decision.Annotations()
	}
	changed, overwriteIn, err := r.keepAndAnnotate(ctx, j, current, latest, fresh)
	if decision.Verdict.WorseThan(finding.Unknown) || current.Annotations[stored.ProblemKey] != "" {
		r.diagnoser.queue.add(j.key, j.priority(j.key, normalPriority), 0) // while the answers are cached
	}
	if err != nil || result.Preflight == nil {
		return overwriteIn, err
	}
	if changed {
		r.announce(current, decision.Finding)
	}
	auditIn, err := r.auditIssuance(ctx, j, cert, result, decision)
	age := j.engine.Now.Sub(j.reports.get(j.key).written.reasonSince)
	return soonest(recheckAfter(decision.Verdict, age, result.TTL), overwriteIn, auditIn), err
}

// recheckAfter slows down the longer a fault has lasted, and does not ask for an answer that is still cached.
func recheckAfter(verdict finding.Verdict, age, ttl time.Duration) time.Duration {
	if verdict == finding.Pass || verdict == finding.NotApplicable {
		return passingRecheck*9/10 + rand.N(passingRecheck/5)
	}
	return min(max(fastestRecheck, age/4, ttl), slowestRecheck)
}

// soonest ignores the other delays if they are zero.
func soonest(delay time.Duration, others ...time.Duration) time.Duration {
	for _, other := range others {
		if other > 0 {
			delay = min(delay, other)
		}
	}
	return delay
}
