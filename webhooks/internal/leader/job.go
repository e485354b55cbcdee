package leader

import (
	"context"
	"errors"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
)

// errNotYet asks for a retry. It is not logged: its cause is logged elsewhere, or is not a fault.
var errNotYet = errors.New("cannot be settled yet")

// A job is one evaluation of one object by one check.
type job struct {
	*check
	key    cluster.Key
	engine engine.Engine
	// object is nil if it has gone.
	object client.Object
	last   report
	// begunAt is the version of the check's reports when the job began.
	begunAt uint64
	// keepWorker keeps the job's worker until the job ends. It returns false if the job was slow and has lost it.
	keepWorker func() bool

	reads []cluster.Key
	// unreadable is true once a view has failed, and slow once DNS has taken longer than slowAfter.
	unreadable, slow bool
}

// evaluate runs the job's check. If that is off, the decision allows and has no finding.
func (j *job) evaluate(ctx context.Context, subject engine.Subject, view *cluster.View) (engine.Report, engine.CheckResult) {
	subject.Only = j.name
	started := time.Now()
	result := j.engine.Evaluate(ctx, subject, view)
	j.slow = j.name == policy.PreflightCheck && time.Since(started) > slowAfter
	j.reads = append(j.reads, view.Reads()...)
	for _, decision := range []*engine.CheckResult{result.Topology, result.Preflight} {
		if decision != nil {
			// Not view.Err, since the preflight does without Gateways that it cannot read.
			j.unreadable = j.unreadable || decision.Reason == finding.NotSynced
			return result, *decision
		}
	}
	return result, engine.CheckResult{Does: policy.Allow}
}

// read makes the job's report depend on all that the view has read so far.
func (j *job) read(view *cluster.View) {
	j.reads = append(j.reads, view.Reads()...)
	j.unreadable = j.unreadable || view.Err() != nil
}

func (j *job) err() error {
	if j.unreadable {
		return errNotYet
	}
	return nil
}

func (j *job) keep(latest report) {
	stale := j.reports.put(j.key, latest, j.reads, j.begunAt)
	if stale {
		j.queue.add(j.key, j.priority(j.key, normalPriority), 0)
	}
}

func (j *job) forget() {
	j.reports.forget(j.key)
	j.solved.Delete(j.key)
}

func summaryOf(decision engine.CheckResult) summary {
	return summary{decision.Verdict, decision.Reason}
}

func reportOn(cert *cmapi.Certificate, check policy.Check, decision engine.CheckResult) report {
	latest := report{uid: cert.UID, summary: summaryOf(decision)}
	if decision.Verdict != finding.Fail || decision.Deliberate || decision.CAUnsure {
		return latest
	}
	marked := cert.Annotations[contradictedKey] == contradiction(check, decision.Reason)
	latest.contradicted = marked && cert.Status.Revision != nil
	for _, name := range decision.Names {
		if name.Verdict == finding.Fail {
			latest.failedNames = append(latest.failedNames, name.Name)
		}
	}
	if len(latest.failedNames) == 0 {
		latest.failedNames = certmanager.Names(cert)
	}
	return latest
}
