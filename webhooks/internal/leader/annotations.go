package leader

import (
	"context"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/stored"
	"github.com/certfence/certfence/webhooks/internal/audit"
)

// Another writer's verdict is replaced at once this many times, and then after delays that double.
// Otherwise two installs with different policies would overwrite each other as fast as they can.
const (
	promptOverwrites      = 3
	firstOverwriteDelay   = time.Minute
	longestOverwriteDelay = 16 * time.Minute
	// overwritesForgottenAfter is how long a verdict must stand for the count to start again.
	overwritesForgottenAfter = time.Hour
)

const contestedNote = "something else keeps changing the certfence.io/preflight annotations, " +
	"so certfence now restores them only every few minutes; " +
	"if certfence is installed twice on this cluster, remove one install"

// written is what the leader remembers of the verdict in a Certificate's annotations.
type written struct {
	generation int64
	// hash is that of the verdict that the leader wrote or accepted.
	hash uint64
	// replaced is the resource version that it wrote over, if it wrote.
	replaced string
	// reasonSince is when the reason last changed.
	reasonSince time.Time
	contest     contest
}

// A contest counts the times that the leader has replaced another writer's annotation.
type contest struct {
	overwrites int
	last       time.Time
}

func (c contest) recent(now time.Time) bool { return now.Sub(c.last) < overwritesForgottenAfter }

// again counts another overwrite.
func (c contest) again(now time.Time) contest {
	if !c.recent(now) {
		c.overwrites = 0
	}
	return contest{c.overwrites + 1, now}
}

// next is the earliest time for another.
func (c contest) next() time.Time {
	if c.overwrites < promptOverwrites {
		return time.Time{}
	}
	return c.last.Add(min(firstOverwriteDelay<<min(c.overwrites-promptOverwrites, 8), longestOverwriteDelay))
}

// differsFrom is false if nothing is remembered.
func (s *written) differsFrom(existing stored.Preflight) bool {
	return s != nil && s.hash != hash(existing)
}

// tamperedWith reports whether another writer has changed the verdict. It is false for the version
// from before the leader's own write, which the cache may still show.
func (s *written) tamperedWith(cert *cmapi.Certificate) bool {
	return s.differsFrom(stored.ReadPreflight(cert.Annotations)) &&
		s.generation == cert.Generation && s.replaced != cert.ResourceVersion
}

// keepAndAnnotate keeps the report, and writes the verdict to the Certificate. The zero verdict removes the annotations.
// changed is true if it wrote a new verdict. again is set if the write is postponed.
func (r *refresher) keepAndAnnotate(
	ctx context.Context, j *job, cert *cmapi.Certificate, latest report, fresh stored.Preflight,
) (changed bool, again time.Duration, err error) {
	now, existing := j.engine.Now, stored.ReadPreflight(cert.Annotations)
	before := written{generation: cert.Generation, hash: hash(existing), reasonSince: now}
	tampered := j.last.written.tamperedWith(cert)
	sameReason := j.last.written != nil && j.last.Reason == latest.Reason
	if last := j.last.written; last != nil {
		if sameReason {
			before.reasonSince = last.reasonSince
		}
		before.contest = last.contest
	}
	latest.written = &before
	if fresh == existing || (!tampered && fresh.SameButForMessages(existing)) {
		j.keep(latest)
		return false, 0, nil
	}
	if tampered {
		before.hash = j.last.written.hash
	}
	contested := tampered && sameReason
	if next := before.contest.next(); contested && now.Before(next) {
		j.keep(latest)
		return false, next.Sub(now), nil
	}

	// Keep the report first, so that the write is recognised as the leader's own when the watch shows it.
	after := before
	after.hash, after.replaced = hash(fresh), cert.ResourceVersion
	if contested {
		after.contest = before.contest.again(now)
	}
	latest.written = &after
	j.keep(latest)
	if err := r.annotate(ctx, cert, fresh.Annotations()); err != nil {
		latest.written = &before
		j.keep(latest)
		return false, 0, err
	}
	if contested && after.contest.overwrites == promptOverwrites {
		r.Auditor.Log.Info(contestedNote, "namespace", cert.Namespace, "certificate", cert.Name)
		r.Auditor.Events.Record(warning(cert, "VerdictContested", contestedNote))
	}
	return !contested && !fresh.SameVerdicts(existing), 0, nil
}

// annotate returns errNotYet if the object has changed since it was read.
func (o *Options) annotate(ctx context.Context, object client.Object, annotations map[string]string) error {
	err := patchAnnotations(ctx, o.Client, object, annotations)
	if apierrors.IsConflict(err) {
		return errNotYet
	}
	return client.IgnoreNotFound(err)
}

func warning(object client.Object, reason, note string) audit.Event {
	return audit.Event{
		Regarding: audit.Reference(object), Type: corev1.EventTypeWarning, Action: "Refresh", Reason: reason, Note: note,
	}
}

// announce logs a changed verdict, and makes an Event of one that ends a fault. The diagnoser reports the faults.
func (r *refresher) announce(cert *cmapi.Certificate, f finding.Finding) {
	before := stored.ReadPreflight(cert.Annotations).Verdict
	r.Auditor.Log.Info("verdict changed", "namespace", cert.Namespace, "certificate", cert.Name,
		"before", finding.Printable(before, 20),
		"verdict", f.Verdict, "reason", f.Reason, "message", f.Message)
	if before != "" && !f.Verdict.WorseThan(finding.Unknown) {
		event := warning(cert, string(f.Reason), f.String())
		event.Type = corev1.EventTypeNormal
		r.Auditor.Events.Record(event)
	}
}
