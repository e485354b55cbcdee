package leader

import (
	"context"
	"fmt"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/certmanager"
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
	// overwrites counts the times that it has replaced another writer's verdict.
	overwrites    int
	overwrittenAt time.Time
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

func (s *written) nextOverwrite() time.Time {
	if s.overwrites < promptOverwrites {
		return time.Time{}
	}
	return s.overwrittenAt.Add(min(firstOverwriteDelay<<min(s.overwrites-promptOverwrites, 8), longestOverwriteDelay))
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
		if now.Sub(last.overwrittenAt) < overwritesForgottenAfter {
			before.overwrites, before.overwrittenAt = last.overwrites, last.overwrittenAt
		}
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
	if next := before.nextOverwrite(); contested && now.Before(next) {
		j.keep(latest)
		return false, next.Sub(now), nil
	}

	// Keep the report first, so that the write is recognised as the leader's own when the watch shows it.
	after := before
	after.hash, after.replaced = hash(fresh), cert.ResourceVersion
	if contested {
		after.overwrites, after.overwrittenAt = before.overwrites+1, now
	}
	latest.written = &after
	j.keep(latest)
	if err := r.annotate(ctx, cert, fresh.Annotations()); err != nil {
		latest.written = &before
		j.keep(latest)
		return false, 0, err
	}
	if contested && after.overwrites == promptOverwrites {
		r.Auditor.Log.Info(contestedNote, "namespace", cert.Namespace, "certificate", cert.Name)
		r.Auditor.Events.Record(warning(cert, "VerdictContested", contestedNote))
	}
	return !contested && !fresh.SameVerdicts(existing), 0, nil
}

// annotate returns errNotYet if the object has changed since it was read.
func (r *refresher) annotate(ctx context.Context, object client.Object, annotations map[string]string) error {
	err := patchAnnotations(ctx, r.Client, object, annotations)
	if apierrors.IsConflict(err) {
		return errNotYet
	}
	return client.IgnoreNotFound(err)
}

func warning(cert *cmapi.Certificate, reason, note string) audit.Event {
	return audit.Event{
		Regarding: audit.Reference(cert), Type: corev1.EventTypeWarning, Action: "Refresh", Reason: reason, Note: note,
	}
}

// announce reports a changed verdict. A first one that shows no fault makes no
// Event, or an install would make one for every Certificate.
func (r *refresher) announce(cert *cmapi.Certificate, f finding.Finding, now time.Time) {
	before := stored.ReadPreflight(cert.Annotations).Verdict
	r.Auditor.Log.Info("verdict changed", "namespace", cert.Namespace, "certificate", cert.Name,
		"before", finding.Printable(before, 20),
		"verdict", f.Verdict, "reason", f.Reason, "message", f.Message)
	event := warning(cert, string(f.Reason), f.String())
	switch {
	case f.Verdict.WorseThan(finding.Unknown):
		// The dates come first, since a long note is truncated.
		event.Note = deadlines(cert, now) + event.Note
	case before == "":
		return
	default:
		event.Type = corev1.EventTypeNormal
	}
	if f.Verdict == finding.Fail {
		r.Auditor.Tell(event, cert)
	} else {
		r.Auditor.Events.Record(event)
	}
}

func deadlines(cert *cmapi.Certificate, now time.Time) string {
	renewal, expiry := cert.Status.RenewalTime, cert.Status.NotAfter
	switch {
	case expiry == nil || !certmanager.Serving(cert, now):
		return ""
	case renewal == nil:
		return fmt.Sprintf("the serving certificate expires on %s, and its renewal is at risk: ",
			expiry.UTC().Format(time.RFC3339))
	default:
		return fmt.Sprintf("the serving certificate is due for renewal on %s and expires on %s; "+
			"the renewal is at risk: ",
			renewal.UTC().Format(time.RFC3339), expiry.UTC().Format(time.RFC3339))
	}
}
