package policies

import (
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	"github.com/certfence/certfence/policy/cluster"
)

func TestAStoreThatFailsAtARestartIsNotTakenForEmpty(t *testing.T) {
	timeout, forbidden := errors.New("timed out"), apierrors.NewForbidden(corev1.Resource("configmaps"), StoreName, errors.New("no"))
	for what, test := range map[string]struct {
		first, later error
		running      bool
		wantKnown    [2]bool
	}{
		"it answers later":     {first: timeout, wantKnown: [2]bool{false, true}},
		"it keeps failing":     {first: timeout, later: timeout},
		"it is refused later":  {first: timeout, later: forbidden, wantKnown: [2]bool{false, true}},
		"it may not be read":   {first: forbidden, later: forbidden, wantKnown: [2]bool{true, true}},
		"the ConfigMap is new": {first: timeout, later: timeout, running: true, wantKnown: [2]bool{true, true}},
	} {
		store, invalid := &memoryStore{refusal: test.first}, fleetPolicy(2, mistyped)
		k := newReplica(store)
		k.listed = func() bool { return test.running }
		k.Observe(cluster.KeyOf(invalid), nil, invalid)
		atFirst := k.Known() == nil
		store.refusal = test.later
		_ = k.sync(t.Context())
		if got := [2]bool{atFirst, k.Known() == nil}; got != test.wantKnown {
			t.Errorf("%s: the policy is known: %v, want %v", what, got, test.wantKnown)
		}
	}
}
