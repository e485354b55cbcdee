package leader

import (
	"context"
	"slices"
	"strings"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
)

// refreshTopology reads Secrets only where they could change whom to wake.
func (r *refresher) refreshTopology(ctx context.Context, j *job) (again time.Duration, err error) {
	switch object := j.object.(type) {
	case nil:
		j.forget()
		return 0, nil
	case *cmapi.Certificate:
		return r.refreshCertificate(ctx, j, object)
	case *cmapi.CertificateRequest:
		_, again, err = r.refreshRequest(ctx, j, object, r.Live.BackgroundView(ctx))
		return again, err
	case *cmacme.Order:
		return r.refreshOrder(ctx, j, object)
	default:
		return 0, r.refreshOwner(ctx, j)
	}
}

func (r *refresher) refreshCertificate(ctx context.Context, j *job, cert *cmapi.Certificate) (time.Duration, error) {
	result, decision := j.evaluate(ctx, engine.Subject{Certificate: cert}, r.Live.CacheView())
	j.keep(reportOn(cert, j.name, decision))
	if j.unreadable {
		return 0, errNotYet
	}
	return r.auditIssuance(ctx, j, cert, result, decision)
}

// refreshOrder marks an Order for waking if it lacks Challenges that would now be admitted.
func (r *refresher) refreshOrder(ctx context.Context, j *job, order *cmacme.Order) (again time.Duration, err error) {
	if order.Status.State != cmacme.Pending || !r.synced(cluster.Challenge) || !r.lacksChallenges(order) {
		j.forget()
		return 0, nil
	}
	view := r.Live.BackgroundView(ctx)
	cert := view.CertificateOfOrder(order)
	j.read(view)
	latest := report{uid: order.UID}
	if cert != nil {
		_, decision := j.evaluate(ctx, engine.Subject{Certificate: cert, Stage: certmanager.ChallengeCreate}, view)
		if decision.Does != policy.Reject && !j.unreadable {
			latest.wake = decisionOf(decision)
		} else {
			again = untilLastSixth(cert, j.engine.Now)
		}
	}
	j.keep(latest)
	return again, j.err()
}

// synced reports whether the kind is cached. When that changes, a sweep evaluates everything again.
func (r *refresher) synced(kind cluster.Kind) bool { return r.Live.Synced(kind) == nil }

func (r *refresher) lacksChallenges(order *cmacme.Order) bool {
	needed := 0
	for _, authorization := range order.Status.Authorizations {
		if authorization.InitialState != cmacme.Valid {
			needed++
		}
	}
	return needed > len(cluster.Owned[*cmacme.Challenge](r.Live.CacheView(), order))
}

// refreshOwner evaluates the Certificates that an owner asks for and lacks. It is woken
// if none is rejected, since the shim would stop at that one again.
func (r *refresher) refreshOwner(ctx context.Context, j *job) error {
	view := r.Live.CacheView()
	owner := certmanager.FindOwner(view, string(j.key.Kind), j.key.Namespace, j.key.Name)
	if owner == nil || !r.synced(cluster.Certificate) {
		j.forget()
		return nil
	}
	latest, decisions := report{uid: owner.GetUID()}, sets.New[string]()
	subjects := slices.DeleteFunc(engine.Requested(owner, view), func(subject engine.Subject) bool {
		return subject.Refused() || subject.Certificate.Spec.IssuerRef.Name == ""
	})
	j.read(view)
	for _, subject := range subjects {
		_, decision := j.evaluate(ctx, subject, r.Live.CacheView())
		if decision.Does == policy.Hold && j.engine.Policy.Topology.Action == policy.Reject {
			// It may be held only because it is not known whether its Secret exists.
			_, decision = j.evaluate(ctx, subject, r.Live.BackgroundView(ctx))
		}
		if decision.Does == policy.Reject {
			latest.rejected = append(latest.rejected, summaryOf(decision))
		}
		decisions.Insert(decisionOf(decision))
	}
	if len(latest.rejected) == 0 && !j.unreadable {
		latest.wake = strings.Join(sets.List(decisions), ",")
	}

	// Most owners need no report: a change to one, or to which Certificates it controls, has it evaluated anyway.
	j.reads = slices.DeleteFunc(j.reads, func(read cluster.Key) bool {
		return read == j.key || (read.Kind == cluster.Certificate && controllerOf(r.Live.Store.Get(read)) == j.key)
	})
	if len(subjects) == 0 && len(j.reads) == 0 {
		j.forget()
	} else {
		j.keep(latest)
	}
	return j.err()
}

func decisionOf(decision engine.CheckResult) string {
	return string(decision.Reason) + "/" + string(decision.Does)
}
