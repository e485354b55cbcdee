//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/test/lab"
)

const (
	// recoveryLimit is how soon cert-manager moves again once nothing is in its way.
	recoveryLimit = 5 * time.Second
	// loopWindow is how long a test looks for a hot loop.
	loopWindow = 30 * time.Second
	// maxHeldAttempts is how often cert-manager may ask for a held Order in that time.
	maxHeldAttempts = 10

	// cert-manager retries after 5 s, and doubles that at each failure.
	pastFirstRetry = 7 * time.Second
	backoffPushes  = 4
)

// createAttempts are cert-manager's tries at creating one resource in one
// namespace. They come from the audit log, whose times no polling blurs.
type createAttempts struct {
	cluster             *lab.Cluster
	resource, namespace string
	since               time.Time
}

func attemptsToCreate(c *lab.Cluster, resource, namespace string) createAttempts {
	return createAttempts{cluster: c, resource: resource, namespace: namespace}
}

// fromNow leaves out the attempts so far.
func (a createAttempts) fromNow() createAttempts {
	a.since = time.Now()
	return a
}

func (a createAttempts) list() ([]lab.Write, error) {
	return a.cluster.Writes(lab.WriteFilter{
		Verbs: []string{"create"}, Resource: a.resource, Namespace: a.namespace, User: lab.CertManagerUser, Since: a.since,
	})
}

// allDenied checks that there was an attempt, and that a webhook denied each.
func (a createAttempts) allDenied(context.Context) error {
	attempts, err := a.list()
	if err != nil {
		return err
	}
	if len(attempts) == 0 {
		return fmt.Errorf("no attempt to create %s in %s", a.resource, a.namespace)
	}
	for _, attempt := range attempts {
		if !attempt.Denied() {
			return fmt.Errorf("an attempt to create %s in %s got status %d, want a denial", a.resource, a.namespace, attempt.Status.Code)
		}
	}
	return nil
}

// pushBackoff touches the objects for which cert-manager makes the attempts,
// until its backoff is that of a tenant who has been stuck for minutes.
func (a createAttempts) pushBackoff(t *testing.T, causes client.ObjectList) {
	t.Helper()
	eventually(t, a.allDenied)
	for i := range backoffPushes {
		a.provoke(t, causes, client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"annotations": {"example.com/touch": "%d"}}}`, i)))
	}
}

// provoke patches the objects for which cert-manager makes the attempts, and expects the next to be denied.
func (a createAttempts) provoke(t *testing.T, causes client.ObjectList, patch client.Patch) {
	t.Helper()
	next := a.fromNow()
	must(t, a.cluster.List(t.Context(), causes, client.InNamespace(a.namespace)))
	must(t, meta.EachListItem(causes, func(cause runtime.Object) error {
		// If cert-manager has just replaced the object, the new one brings on an attempt.
		return client.IgnoreNotFound(a.cluster.Patch(t.Context(), cause.(client.Object), patch))
	}))
	eventually(t, next.allDenied)
}

// backedOff follows pushBackoff, and checks that the retry which was already
// scheduled is past. The next is minutes away, and cannot be mistaken for a wake.
func (a createAttempts) backedOff(ctx context.Context) error {
	attempts, err := a.list()
	if err != nil {
		return err
	}
	if len(attempts) <= backoffPushes || time.Since(attempts[0].Completed) < pastFirstRetry {
		return fmt.Errorf("after %d attempts to create %s in %s, cert-manager has not backed off", len(attempts), a.resource, a.namespace)
	}
	return a.allDenied(ctx)
}

// awaitSuccess returns the time of the first attempt that succeeds.
func (a createAttempts) awaitSuccess(t *testing.T) (at time.Time) {
	t.Helper()
	eventually(t, func(context.Context) error {
		attempts, err := a.list()
		if err != nil {
			return err
		}
		i := slices.IndexFunc(attempts, func(w lab.Write) bool { return w.Status.Code == http.StatusCreated })
		if i < 0 {
			return fmt.Errorf("none of %d attempts to create %s in %s succeeded", len(attempts), a.resource, a.namespace)
		}
		at = attempts[i].Completed
		return nil
	})
	return at
}

// expectRecovery expects an attempt to succeed within recoveryLimit of the repair, and none before it.
func (a createAttempts) expectRecovery(t *testing.T, repaired time.Time) {
	t.Helper()
	took := a.awaitSuccess(t).Sub(repaired).Round(time.Millisecond)
	t.Logf("%s created %s after the repair", a.resource, took)
	if took < 0 || took > recoveryLimit {
		t.Errorf("want that to be within %s", recoveryLimit)
	}
}

// expectCalmHold watches for loopWindow from the first denial.
func (a createAttempts) expectCalmHold(t *testing.T) {
	t.Helper()
	eventually(t, a.allDenied)
	consistently(t, loopWindow, a.allDenied)
	attempts, err := a.list()
	must(t, err)
	t.Logf("%d attempts to create %s in %s", len(attempts), a.resource, loopWindow)
	if len(attempts) > maxHeldAttempts {
		t.Errorf("want at most %d", maxHeldAttempts)
	}
}
