package leader

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/stored"
)

// A retry is a held request that only the clearing of its last Order keeps from another try.
type retry struct {
	request *cmapi.CertificateRequest
	hold    stored.Hold
	// expiry is zero unless its certificate is still valid.
	expiry time.Time
}

// retryOne lets the most urgent of the requests that are due place another Order.
func (c *clearer) retryOne(ctx context.Context) {
	var due []retry
	for _, request := range cluster.All[*cmapi.CertificateRequest](&c.Live.Store) {
		if r, isDue := c.dueRetry(request); isDue {
			due = append(due, r)
		}
	}
	slices.SortFunc(due, byUrgency)
	for _, r := range due {
		r.hold.RetryAt = time.Time{}
		// The write itself makes cert-manager try.
		err := c.annotate(ctx, r.request, r.hold.Annotations())
		if errors.Is(err, errNotYet) {
			continue
		}
		c.nextRetry = time.Now().Add(c.Waits.BetweenRetries())
		log := c.Auditor.Log.WithValues("namespace", r.request.Namespace, "request", r.request.Name)
		if err == nil {
			c.Auditor.Metrics.OrdersRetried.Inc()
			log.Info("let a cleared Order be tried again", "cleared", r.hold.Cleared)
			return
		}
		log.Error(err, "cannot let a cleared Order be tried again")
	}
}

// dueRetry is true once the request's wait is over, or its Fail has another reason.
func (c *clearer) dueRetry(request *cmapi.CertificateRequest) (r retry, due bool) {
	r = retry{request: request, hold: stored.ReadHold(request)}
	if !r.hold.AwaitsRetry() {
		return r, false
	}
	unsure, sameReason, now := false, false, time.Now()
	for _, check := range []*check{c.topology, c.preflight} {
		latest := check.reports.get(cluster.KeyOf(request))
		if latest.uid != request.UID || (latest.wake == "" && !latest.awaitsRetry) {
			return r, false
		}
		unsure, sameReason = unsure || latest.awaitsRetry, sameReason || latest.Reason == r.hold.Reason
	}
	cert := c.Live.CacheView().CertificateOfRequest(request)
	if cert != nil && cert.Status.NotAfter != nil && cert.Status.NotAfter.After(now) {
		r.expiry = cert.Status.NotAfter.Time
	}
	return r, unsure && (!sameReason || !now.Before(r.hold.RetryAt))
}

// byUrgency puts valid certificates first, by their expiry. The others take turns.
func byUrgency(a, b retry) int {
	if a.expiry.IsZero() != b.expiry.IsZero() {
		return b.expiry.Compare(a.expiry)
	}
	return cmp.Or(a.expiry.Compare(b.expiry), a.hold.RetryAt.Compare(b.hold.RetryAt))
}
