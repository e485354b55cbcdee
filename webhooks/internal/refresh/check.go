package refresh

import (
	"context"
	"encoding/json"
	"hash/maphash"
	"math/rand/v2"
	"slices"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/webhooks/internal/stamp"
)

const (
	// FastestRecheck is the pace for a name that has just begun to fail, or whose Order is held.
	FastestRecheck = 30 * time.Second
	slowestRecheck = 5 * time.Minute
	passingRecheck = 15 * time.Minute

	// dnsPatience keeps a dead zone from tying up the workers. Its lookups go on without them.
	dnsPatience = time.Second
	retrySoon   = time.Second
	retryLater  = 5 * time.Second
)

// A check is what the refresher remembers of a Certificate.
type check struct {
	uid        types.UID
	generation int64
	// inputs and stamp are digests: of what the outcome was computed from, and of the annotations that it left.
	inputs, stamp uint64
	// replaced is the resource version that it wrote over, if it wrote.
	replaced string
	outcome  policy.Outcome
	// since is when the reason last changed.
	since, at, due time.Time
}

var seed = maphash.MakeSeed()

func digest(s stamp.Stamp) uint64 { return maphash.Comparable(seed, s) }

func digestInputs(plan engine.Plan, config policy.Preflight) uint64 {
	encoded, _ := json.Marshal(struct { // plain data always encodes
		Plan   engine.Plan
		Config policy.Preflight
	}{plan, config})
	return maphash.Bytes(seed, encoded)
}

// refresh brings one Certificate up to date, and says when to look again, if ever.
func (r *Refresher) refresh(ctx context.Context, key cluster.Key) (again time.Duration, err error) {
	eng, err := r.Engine()
	if err != nil {
		return retryLater, nil // the watch has logged it
	}
	cert, exists := r.Live.Store.Get(key).(*cmapi.Certificate)
	if !exists || cert.DeletionTimestamp != nil || eng.Policy.Paused {
		r.remember(key, nil)
		return 0, nil
	}
	if !eng.ChecksPreflight() {
		// A verdict that nothing keeps true is worse than none.
		r.remember(key, nil)
		return 0, ignoreOvertaken(r.write(ctx, cert, stamp.Stamp{}))
	}
	plan := eng.Plan(cert, r.Live.CensusView())
	if plan.Settled.Reason == policy.NotSynced {
		return retryLater, nil
	}

	last, wanted := r.recall(key)
	standing, inputs := stamp.On(cert.Annotations), digestInputs(plan, eng.Policy.Preflight)
	same := last.uid == cert.UID && last.generation == cert.Generation
	// The cache may have yet to show our own write.
	tampered := same && last.stamp != digest(standing) && last.replaced != cert.ResourceVersion
	if same && !tampered && !wanted && last.inputs == inputs && eng.Now.Before(last.due) {
		return last.due.Sub(eng.Now), nil
	}

	waiting, cancel := context.WithTimeout(ctx, dnsPatience)
	defer cancel()
	result := eng.Resolve(waiting, plan)
	if !result.Final {
		return retrySoon, nil
	}
	latest := check{uid: cert.UID, generation: cert.Generation, inputs: inputs, stamp: digest(standing), outcome: withoutMessages(result.Outcome), since: eng.Now, at: eng.Now}
	if last.outcome.Reason == result.Reason {
		latest.since = last.since
	}
	again = recheckAfter(result.Verdict, eng.Now.Sub(latest.since), result.TTL)
	latest.due = eng.Now.Add(again)

	fresh := stamp.Of(result.Outcome)
	changed := !fresh.SameVerdicts(standing)
	if changed || tampered && fresh != standing {
		if err = r.write(ctx, cert, fresh); err == nil {
			latest.stamp, latest.replaced = digest(fresh), cert.ResourceVersion
			if changed {
				r.announce(cert, policy.Verdict(standing.Verdict), result.Finding, eng.Now)
			}
		} else {
			// The write is still owed, but a release must not wait for it.
			latest.due, latest.stamp = eng.Now, last.stamp
		}
	}
	r.remember(key, &latest)
	if wanted || changed || last.inputs != inputs {
		r.Checked()
	}
	return again, ignoreOvertaken(err)
}

// ignoreOvertaken ignores the failure to write over a Certificate that has
// changed or gone, since the watch will bring it round again.
func ignoreOvertaken(err error) error {
	if apierrors.IsConflict(err) {
		return nil
	}
	return client.IgnoreNotFound(err)
}

// recheckAfter slows down the longer a fault has stood, and does not ask for an answer that is still cached.
func recheckAfter(verdict policy.Verdict, standing, ttl time.Duration) time.Duration {
	if verdict == policy.Pass || verdict == policy.NotApplicable {
		return passingRecheck*9/10 + rand.N(passingRecheck/5)
	}
	return min(max(FastestRecheck, standing/4, ttl), slowestRecheck)
}

func withoutMessages(outcome policy.Outcome) policy.Outcome {
	outcome.Message, outcome.Names = "", slices.Clone(outcome.Names)
	for i := range outcome.Names {
		outcome.Names[i].Message = ""
	}
	return outcome
}
