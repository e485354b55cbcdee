package leader

import (
	"context"
	"fmt"
	"slices"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/ptr"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/resolver"
)

// contradictedKey marks a Certificate that issued despite its Fail. Unlike an Event or a report, it lasts.
const contradictedKey = "certfence.io/contradicted"

// watchLag is how long a contradiction waits for the watches of other kinds, which may be behind the Certificates'.
const watchLag = 5 * time.Second

func contradiction(check policy.Check, reason finding.Reason) string {
	return string(check) + "/" + string(reason)
}

// A solvedChallenge is one that a Certificate's Fail said could not be solved.
type solvedChallenge struct {
	name   string
	reason finding.Reason
	// The Certificate, as it was then.
	uid        types.UID
	generation int64
	revision   int
	// confirmAt is set once the new revision is seen.
	confirmAt time.Time
}

// noteIfSolved needs a Challenge to have been presented: one that the CA remembers as valid proves nothing.
func (r *refresher) noteIfSolved(old, challenge *cmacme.Challenge) {
	if old == nil || old.Status.State == cmacme.Valid || challenge.Status.State != cmacme.Valid {
		return
	}
	ordered := r.Live.CacheView().CertificateOfChallenge(challenge)
	if ordered == nil || (!old.Status.Presented && !challenge.Status.Presented) {
		return
	}
	key, name := cluster.KeyOf(ordered), certmanager.ChallengeName(challenge)
	cert, exists := r.Live.Store.Get(key).(*cmapi.Certificate)
	if !exists || r.tookAnotherRoute(cert, challenge) {
		return
	}
	for _, c := range []*check{r.topology, r.preflight} {
		if before := c.reports.get(key); before.uid == cert.UID && slices.Contains(before.failedNames, name) {
			c.solved.Store(key, solvedChallenge{
				name: name, reason: before.Reason,
				uid: cert.UID, generation: cert.Generation, revision: ptr.Deref(cert.Status.Revision, 0),
			})
		}
	}
}

// tookAnotherRoute reports whether the Certificate's verdict does not apply to the Challenge,
// because it was redirected, or because the Certificate or its issuer has been edited since.
func (r *refresher) tookAnotherRoute(cert *cmapi.Certificate, challenge *cmacme.Challenge) bool {
	eng, err := r.Engine()
	asOrdered := *cert
	asOrdered.Spec.IssuerRef = challenge.Spec.IssuerRef
	if err != nil || certmanager.IssuerOf(&asOrdered) != certmanager.IssuerOf(cert) {
		return true
	}
	if r.topology.reports.get(cluster.KeyOf(cert)).Verdict != finding.Fail {
		return false
	}
	subject := engine.Subject{Certificate: cert, Challenge: challenge, Only: policy.TopologyCheck}
	own := eng.Evaluate(context.Background(), subject, r.Live.CacheView()).Topology
	return own == nil || own.Verdict != finding.Fail
}

// auditIssuance reports a Certificate that has a new revision, and the same Fail as when its Challenge was solved.
func (r *refresher) auditIssuance(
	ctx context.Context, j *job, cert *cmapi.Certificate, result engine.Report, decision engine.CheckResult,
) (again time.Duration, err error) {
	stored, _ := j.solved.Load(j.key)
	solved, found := stored.(solvedChallenge)
	if !found {
		return 0, nil
	}
	sameFail := decision.Reason == solved.reason && slices.Contains(j.reports.get(j.key).failedNames, solved.name)
	if !sameFail || cert.UID != solved.uid || cert.Generation != solved.generation {
		j.solved.Delete(j.key)
		return 0, nil
	}
	if ptr.Deref(cert.Status.Revision, 0) <= solved.revision {
		return 0, nil
	}
	// The tenant may have fixed a record that the resolvers still have in their caches.
	if solved.confirmAt.IsZero() {
		solved.confirmAt = j.engine.Now.Add(max(result.TTL, watchLag))
		j.solved.Store(j.key, solved)
	}
	if j.engine.Now.Before(solved.confirmAt) {
		return solved.confirmAt.Sub(j.engine.Now), nil
	}
	if j.name == policy.PreflightCheck && r.uncachedReason(ctx, *j, cert) != solved.reason {
		j.solved.Delete(j.key)
		return 0, nil
	}

	mark := map[string]string{contradictedKey: contradiction(j.name, solved.reason)}
	if err := r.annotate(ctx, cert, mark); err != nil {
		return 0, err
	}
	j.solved.Delete(j.key)
	note := fmt.Sprintf("revision %d was issued after a Challenge for %s was solved here, "+
		"although the %s verdict was and is Fail; enforcing would block it wrongly, "+
		"so describe in the policy what certfence cannot see, or exempt it: %s",
		*cert.Status.Revision, solved.name, j.name, decision.Finding)
	r.Auditor.Log.Info("verdict contradicted",
		"namespace", cert.Namespace, "certificate", cert.Name, "check", j.name, "reason", solved.reason)
	r.Auditor.Events.Record(warning(cert, "VerdictContradicted", note))
	return 0, nil
}

// uncachedReason runs the preflight without certfence's DNS cache. It changes only its copy of the job.
func (r *refresher) uncachedReason(ctx context.Context, j job, cert *cmapi.Certificate) finding.Reason {
	j.engine.Resolver = resolver.New(resolver.Options{})
	defer j.engine.Resolver.Close()
	_, decision := j.evaluate(ctx, engine.Subject{Certificate: cert}, r.Live.CacheView())
	return decision.Reason
}
