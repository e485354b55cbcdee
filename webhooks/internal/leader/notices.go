package leader

import (
	"context"
	"fmt"
	"slices"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/diagnose"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/stored"
)

// One fault can give every Certificate a problem at once. Those writes leave room for verdicts and wakes.
const (
	problemWritesPerSecond = 50
	problemWriteBurst      = 100
)

// report keeps an object's problems for the gauges and, unless the policy is paused, writes those that are new.
// postponed is set if a write has to wait.
func (d *diagnoser) report(
	ctx context.Context, eng engine.Engine, object client.Object, found diagnose.Assessment, keepWorker func() bool,
) (latest diagnosis, postponed time.Duration, err error) {
	key := cluster.KeyOf(object)
	last := d.problems.get(key)
	if last.uid != object.GetUID() {
		last = diagnosis{}
	}
	latest = last
	latest.uid, latest.alerts = object.GetUID(), alertsOf(found)
	if last.uid == "" || !slices.Equal(latest.alerts, last.alerts) {
		latest.since = eng.Now
	}
	d.problems.put(key, latest) // a write may wait for its turn

	// Karmada would put back the annotations of a Certificate that it has sent.
	cert, isCertificate := object.(*cmapi.Certificate)
	switch {
	case eng.Policy.Paused:
	case isCertificate && !certmanager.Propagated(cert):
		postponed, err = d.annotateProblem(ctx, eng.Now, cert, found.Notices, &latest, keepWorker)
	default:
		latest.announced = nil
		for _, n := range found.Notices {
			id := hash([3]string{n.Object.Namespace, n.Name, n.Stored.Annotation()})
			if latest.announced = append(latest.announced, id); !slices.Contains(last.announced, id) {
				d.announce(eng.Now, object, n, true)
			}
		}
	}
	if len(found.Notices)+len(found.ClusterFaults) == 0 && !found.Underway && !latest.contest.recent(eng.Now) {
		latest = diagnosis{}
	}
	d.problems.put(key, latest)
	return latest, postponed, err
}

// annotateProblem writes or removes the Certificate's annotation. That is the record of what has been announced,
// so a problem that has not changed causes no write under any leader.
func (d *diagnoser) annotateProblem(
	ctx context.Context, now time.Time, cert *cmapi.Certificate, notices []diagnose.Notice, latest *diagnosis, keepWorker func() bool,
) (postponed time.Duration, err error) {
	fresh := ""
	if len(notices) > 0 {
		fresh = notices[0].Stored.Annotation()
	}
	if fresh == cert.Annotations[stored.ProblemKey] || (fresh != "" && notices[0].Earlier) {
		latest.announced = []uint64{hash(cert.Annotations[stored.ProblemKey])}
		return 0, nil
	}
	// If the problem is as it was, another writer has changed the annotation.
	contested := slices.Contains(latest.announced, hash(fresh)) || (latest.announced == nil && fresh == "")
	if next := latest.contest.next(); contested && now.Before(next) {
		return next.Sub(now), nil
	}
	if err := takeTurn(ctx, d.writes, keepWorker); err != nil {
		return 0, errNotYet
	}
	// No version is required, since the cache may not show the verdict that has just been written.
	named := &cmapi.Certificate{ObjectMeta: metav1.ObjectMeta{Namespace: cert.Namespace, Name: cert.Name}}
	if err := d.annotate(ctx, named, map[string]string{stored.ProblemKey: fresh}); err != nil {
		return 0, err
	}
	latest.announced = []uint64{hash(fresh)}
	switch {
	case contested:
		latest.contest = latest.contest.again(now)
	case fresh == "":
		d.Auditor.Log.Info("problem ended", "namespace", cert.Namespace, "name", cert.Name)
	default:
		d.announce(now, cert, notices[0], false)
	}
	return 0, nil
}

// announce logs a problem in full, and tells the object's namespace what it may know.
// With once, nothing is written if the Event exists, as from an earlier leader.
func (d *diagnoser) announce(now time.Time, object client.Object, n diagnose.Notice, once bool) {
	d.Auditor.Log.Info("problem", "namespace", n.Object.Namespace, "name", n.Name,
		"reason", n.Reason, "who", n.Who(), "message", n.Describe())
	// Anyone can refer to another namespace's Secret, and must not learn of it by that. Admission reports a rejection.
	if foreign := n.Secret.Namespace != "" && n.Secret.Namespace != object.GetNamespace(); foreign || n.Rejected() {
		return
	}
	event := warning(object, string(n.Reason), n.Note)
	if !n.Unexcused.Found() {
		event.Type = corev1.EventTypeNormal
	}
	if once {
		event.Once, event.NoteVaries, event.About = true, true, n.Name+n.Stored.Annotation()
	}
	cert, isCertificate := object.(*cmapi.Certificate)
	// What it is about comes first, since a long note is truncated.
	switch {
	case isCertificate && certmanager.Serving(cert, now) && cert.Status.NotAfter != nil:
		event.Note = deadlines(cert) + event.Note
	case !isCertificate && n.NotAfter != nil:
		event.Note = fmt.Sprintf("Secret %s, whose certificate ends on %s: %s", n.Name, n.NotAfter.Format(time.RFC3339), n.Note)
	case !isCertificate && n.Secret.Name != "":
		event.Note = "Secret " + n.Name + ": " + n.Note
	}
	if isCertificate {
		d.Auditor.Tell(event, cert)
	} else {
		d.Auditor.Events.Record(event)
	}
}

func deadlines(cert *cmapi.Certificate) string {
	renewal := ""
	if due := cert.Status.RenewalTime; due != nil {
		renewal = "is due for renewal on " + due.UTC().Format(time.RFC3339) + " and "
	}
	return "the serving certificate " + renewal + "expires on " + cert.Status.NotAfter.UTC().Format(time.RFC3339) + "; "
}
