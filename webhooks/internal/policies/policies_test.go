package policies

import (
	"context"
	"errors"
	"strconv"
	"testing"

	"github.com/go-logr/logr"
	"github.com/prometheus/client_golang/prometheus"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/webhooks/internal/audit"
	"github.com/certfence/certfence/webhooks/internal/metrics"
)

const (
	rejecting = "{version: 1, topology: {mode: enforce}}"
	holding   = "{version: 1, topology: {mode: enforce, action: hold}}"
	mistyped  = "{version: 1, topology: {mod: enforce}}"
)

type memoryStore struct {
	data    map[string]string
	refusal error
	// timeouts is how many reads fail before one works.
	timeouts int
	writes   int
}

func (m *memoryStore) Read(context.Context) (map[string]string, error) {
	if m.timeouts > 0 {
		m.timeouts--
		return nil, context.DeadlineExceeded
	}
	if m.refusal != nil {
		return nil, m.refusal
	}
	return m.data, nil
}

func (m *memoryStore) Write(_ context.Context, data map[string]string) error {
	m.data = data
	m.writes++
	return nil
}

type noEvents struct{}

func (noEvents) Record(audit.Event) {}

// newReplica has seen these versions, and has not yet synced with the store.
func newReplica(store *memoryStore, seen ...*corev1.ConfigMap) *Keeper {
	auditor := audit.Auditor{Events: noEvents{}, Metrics: metrics.New(prometheus.NewRegistry()), Log: logr.Discard()}
	k := New(auditor, store, func() bool { return true })
	for _, configMap := range seen {
		k.Observe(cluster.KeyOf(configMap), nil, configMap)
	}
	return k
}

func fleetPolicy(resourceVersion int, text string) *corev1.ConfigMap {
	return &corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{
			Namespace: "certfence", Name: "00-fleet", UID: "first", ResourceVersion: strconv.Itoa(resourceVersion),
			Labels: map[string]string{policy.ConfigMapLabel: "true"},
		},
		Data: map[string]string{policy.ConfigMapKey: text},
	}
}

func syncAll(t *testing.T, replicas ...*Keeper) {
	t.Helper()
	for _, k := range replicas {
		if err := k.sync(t.Context()); err != nil {
			t.Fatal(err)
		}
	}
}

func expectEnforcing(t *testing.T, k *Keeper) {
	t.Helper()
	const action = policy.Hold
	if p := k.Current(); p.Paused || p.Topology.Mode != policy.Enforce || p.Topology.Action != action {
		t.Errorf("got %+v, want it to enforce %s", p, action)
	}
}

func TestTheLastGoodVersionIsInForceFromTheMomentOfARestart(t *testing.T) {
	store := &memoryStore{}
	syncAll(t, newReplica(store, fleetPolicy(1, holding)))
	store.timeouts = 2
	restarted := newReplica(store, fleetPolicy(2, mistyped))
	expectEnforcing(t, restarted)

	const want = `unknown field "topology.mod"; its last good version stays in force`
	if _, sources := restarted.Describe(); len(sources) != 1 || sources[0].Error != want {
		t.Errorf("got %+v, want the error %q", sources, want)
	}
}

func TestAConfigMapIsLeftOutWithoutAUsableStoredVersion(t *testing.T) {
	for name, store := range map[string]*memoryStore{
		"nothing is stored":       {},
		"reading is forbidden":    {refusal: errors.New("forbidden")},
		"it is damaged":           {data: map[string]string{"00-fleet": "{"}},
		"it is a namesake's":      {data: map[string]string{"00-fleet": `{"uid": "other", "text": "paused: true"}`}},
		"a newer release made it": {data: map[string]string{"00-fleet": `{"uid": "first", "text": "novelty: 1"}`}},
	} {
		local := fleetPolicy(1, rejecting)
		local.Name = "99-local"
		k := newReplica(store, local, fleetPolicy(2, mistyped))
		_ = k.sync(t.Context())
		if got, want := k.Current().Hash(), newReplica(&memoryStore{}, local).Current().Hash(); got != want {
			t.Errorf("%s: the policy changed to %+v", name, k.Current())
		}
	}
}

func TestAReleasedLastGoodVersionIsRead(t *testing.T) {
	store := &memoryStore{data: map[string]string{"00-fleet": `{"uid":"first","resourceVersion":"1","text":"paused: true"}`}}
	if k := newReplica(store, fleetPolicy(2, mistyped)); !k.Current().Paused {
		t.Errorf("the policy is %+v", k.Current())
	}
}

func TestAStoreThatAnswersLateRestoresTheGoodVersion(t *testing.T) {
	store := &memoryStore{}
	syncAll(t, newReplica(store, fleetPolicy(1, holding)))
	store.refusal = errors.New("timed out")
	k := newReplica(store, fleetPolicy(2, mistyped))
	store.refusal = nil
	syncAll(t, k)
	expectEnforcing(t, k)
}

func TestReplicasAgreeOnTheNewestGoodVersion(t *testing.T) {
	store := &memoryStore{}
	behind := newReplica(store, fleetPolicy(9, rejecting), fleetPolicy(11, mistyped))
	ahead := newReplica(store, fleetPolicy(10, holding), fleetPolicy(11, mistyped))
	syncAll(t, behind, ahead, behind, ahead)
	expectEnforcing(t, behind)
	expectEnforcing(t, ahead)
	if store.writes != 2 {
		t.Errorf("got %d writes, want one from each", store.writes)
	}
}

func TestAnEditOfMetadataCausesNoWrite(t *testing.T) {
	store := &memoryStore{}
	early, late := newReplica(store, fleetPolicy(1, holding)), newReplica(store, fleetPolicy(2, holding))
	syncAll(t, early, late, early)
	if store.writes != 1 {
		t.Errorf("got %d writes, want 1", store.writes)
	}
}

func TestADeletedConfigMapIsForgotten(t *testing.T) {
	store, good := &memoryStore{}, fleetPolicy(1, holding)
	k := newReplica(store, good)
	syncAll(t, k)
	k.Observe(cluster.KeyOf(good), good, nil)
	syncAll(t, k)
	if len(store.data) != 0 {
		t.Errorf("the store has %v", store.data)
	}

	namesake := fleetPolicy(2, mistyped)
	namesake.UID = "second"
	if newReplica(store, good, namesake).Current().Topology.Mode == policy.Enforce {
		t.Error("a new ConfigMap inherited the good version of a deleted one")
	}
}

func TestDigestGoesByFields(t *testing.T) {
	digest := func(text string) string { return describe(fleetPolicy(1, text), true).Digest }
	if digest(rejecting) != digest("# the fleet's\ntopology:\n  mode: \"enforce\"\nversion: 1\n") {
		t.Error("the layout changes the digest")
	}
	if digest("version: 1") == digest("{version: 1, topology: {mode: audit}}") {
		t.Error("giving a default does not change the digest, although it overrides earlier ConfigMaps")
	}
}
