package refresh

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
	"github.com/certfence/certfence/webhooks/internal/annotate"
	"github.com/certfence/certfence/webhooks/internal/audit"
)

// Another writer's stamp is replaced at once this many times, and then after delays that double.
// Otherwise two installs with different policies would overwrite each other as fast as they can.
const (
	promptOverwrites      = 3
	firstOverwriteDelay   = time.Minute
	longestOverwriteDelay = 16 * time.Minute
	// overwritesForgottenAfter is how long a stamp must stand for the count to start again.
	overwritesForgottenAfter = time.Hour
)

const contestedNote = "something else keeps changing the certfence.io/preflight annotations, " +
	"so certfence now restores them only every few minutes; " +
	"if certfence is installed twice on this cluster, remove one install"

// stamped is what the leader remembers of a Certificate's stamp.
type stamped struct {
	generation int64
	// hash is that of the stamp that the leader wrote or accepted.
	hash uint64
	// replaced is the resource version that it wrote over, if it wrote.
	replaced string
	// reasonSince is when the reason last changed.
	reasonSince time.Time
	// overwrites counts the times that it has replaced another writer's stamp.
	overwrites    int
	overwrittenAt time.Time
}

// differsFrom is false if nothing is remembered.
func (s *stamped) differsFrom(standing stored.Preflight) bool {
	return s != nil && s.hash != hash(standing)
}

// tamperedWith reports whether another writer has changed the stamp. It is false for the version
// from before the leader's own write, which the cache may still show.
func (s *stamped) tamperedWith(cert *cmapi.Certificate) bool {
	return s.differsFrom(stored.ReadPreflight(cert.Annotations)) &&
		s.generation == cert.Generation && s.replaced != cert.ResourceVersion
}

func (s *stamped) nextOverwrite() time.Time {
	if s.overwrites < promptOverwrites {
		return time.Time{}
	}
	return s.overwrittenAt.Add(min(firstOverwriteDelay<<min(s.overwrites-promptOverwrites, 8), longestOverwriteDelay))
}

// keepAndStamp keeps the report, and writes the stamp to the Certificate. The zero Stamp removes it.
// changed is true if it wrote a new verdict. again is set if the write is postponed.
func (r *Refresher) keepAndStamp(
	ctx context.Context, j *job, cert *cmapi.Certificate, latest report, fresh stored.Preflight,
) (changed bool, again time.Duration, err error) {
	now, standing := j.engine.Now, stored.ReadPreflight(cert.Annotations)
	before := stamped{generation: cert.Generation, hash: hash(standing), reasonSince: now}
	tampered := j.last.stamped.tamperedWith(cert)
	sameReason := j.last.stamped != nil && j.last.Reason == latest.Reason
	if last := j.last.stamped; last != nil {
		if sameReason {
			before.reasonSince = last.reasonSince
		}
		if now.Sub(last.overwrittenAt) < overwritesForgottenAfter {
			before.overwrites, before.overwrittenAt = last.overwrites, last.overwrittenAt
		}
	}
	latest.stamped = &before
	if fresh == standing || (!tampered && fresh.SameButForMessages(standing)) {
		j.keep(latest)
		return false, 0, nil
	}
	if tampered {
		before.hash = j.last.stamped.hash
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
	latest.stamped = &after
	j.keep(latest)
	if err := r.annotate(ctx, cert, fresh.Annotations()); err != nil {
		latest.stamped = &before
		j.keep(latest)
		return false, 0, err
	}
	if contested && after.overwrites == promptOverwrites {
		r.Auditor.Log.Info(contestedNote, "namespace", cert.Namespace, "certificate", cert.Name)
		r.Auditor.Events.Record(warning(cert, "VerdictContested", contestedNote))
	}
	return !contested && !fresh.SameVerdicts(standing), 0, nil
}

// annotate returns errNotYet if the Certificate has changed since it was read.
func (r *Refresher) annotate(ctx context.Context, cert *cmapi.Certificate, annotations map[string]string) error {
	err := annotate.Object(ctx, r.Client, cert, annotations)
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
func (r *Refresher) announce(cert *cmapi.Certificate, f finding.Finding, now time.Time) {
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
