// Package policies keeps the policy in force in step with its ConfigMaps.
package policies

import (
	"errors"
	"maps"
	"reflect"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/stored"
	"github.com/certfence/certfence/webhooks/internal/audit"
)

// maxErrorBytes leaves room for the consequence in an Event's 1 KiB.
const maxErrorBytes = 900

// A Keeper holds the policy in force.
type Keeper struct {
	auditor audit.Auditor
	store   Store
	listed  func() bool
	changed chan struct{}
	current atomic.Pointer[policy.Policy]
	// incomplete is true while the store may have a last good version that could not be read at the start.
	incomplete atomic.Bool

	mu      sync.Mutex
	set     policy.Set
	entries map[string]*entry
}

// An entry is what is known of one ConfigMap.
type entry struct {
	configMap *corev1.ConfigMap
	source    stored.Source
	// invalid is nil if the current version is in force.
	invalid  error
	lastGood *version
}

// New returns a Keeper of the default policy. The store is for last good versions,
// and listed reports whether every ConfigMap has been observed.
func New(auditor audit.Auditor, store Store, listed func() bool) *Keeper {
	k := &Keeper{
		auditor: auditor, store: store, listed: listed,
		changed: make(chan struct{}, 1), entries: map[string]*entry{}, set: policy.Set{},
	}
	k.merge()
	return k
}

// Current is the policy in force. It must not be changed.
func (k *Keeper) Current() *policy.Policy { return k.current.Load() }

// Known fails while Current may lack an invalid ConfigMap's last good version. Acting on it could end every hold.
func (k *Keeper) Known() error {
	if k.incomplete.Load() {
		return errors.New("a policy ConfigMap is invalid, and ConfigMap " + StoreName + " cannot be read yet")
	}
	return nil
}

// Describe returns the policy in force, and the ConfigMaps that it was merged from.
func (k *Keeper) Describe() (*policy.Policy, []stored.Source) {
	k.mu.Lock()
	defer k.mu.Unlock()
	sources := []stored.Source{}
	for _, name := range slices.Sorted(maps.Keys(k.entries)) {
		e := k.entries[name]
		source := e.source
		if e.invalid != nil {
			source.Error = e.explain()
		}
		sources = append(sources, source)
	}
	return k.Current(), sources
}

// Observe takes in a change to the cluster.
func (k *Keeper) Observe(key cluster.Key, _, current client.Object) {
	if key.Kind != cluster.ConfigMap {
		return
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	if configMap, exists := current.(*corev1.ConfigMap); exists {
		k.put(configMap)
	} else {
		k.remove(key.Name)
	}
	k.merge()
	select {
	case k.changed <- struct{}{}:
	default:
	}
}

func (k *Keeper) remove(name string) {
	delete(k.set, name)
	delete(k.entries, name)
}

func (k *Keeper) put(configMap *corev1.ConfigMap) {
	e := &entry{configMap: configMap}
	// A relist can hide that a ConfigMap was deleted and made again.
	if before := k.entries[configMap.Name]; before != nil && before.configMap.UID == configMap.UID {
		e.lastGood = before.lastGood
	} else {
		k.remove(configMap.Name)
	}
	k.entries[configMap.Name] = e
	e.invalid = k.set.Put(configMap)
	e.source = describe(configMap, e.invalid == nil)
	if e.invalid == nil {
		text := configMap.Data[policy.ConfigMapKey]
		e.lastGood = &version{UID: configMap.UID, ResourceVersion: configMap.ResourceVersion, Text: text}
		return
	}
	if e.lastGood == nil {
		k.adopt(e, k.storedVersion(configMap.Name))
	}
	k.auditor.Log.Error(e.invalid, "invalid policy", "configMap", configMap.Name, "consequence", e.consequence())
	k.auditor.Events.Record(audit.Event{
		Regarding: audit.Reference(configMap), Type: corev1.EventTypeWarning, Action: "LoadPolicy",
		Reason: "InvalidPolicy", Note: e.explain(),
	})
}

func (k *Keeper) countInvalid() (count int) {
	for _, e := range k.entries {
		if e.invalid != nil {
			count++
		}
	}
	return count
}

func (e *entry) explain() string {
	return finding.Printable(e.invalid.Error(), maxErrorBytes) + "; " + e.consequence()
}

func (e *entry) consequence() string {
	if e == nil || e.lastGood == nil {
		return "it is left out of the policy until it is fixed"
	}
	return "its last good version stays in force"
}

// merge puts the set in force. An unchanged policy keeps its pointer, by which others tell a change.
func (k *Keeper) merge() {
	m := k.auditor.Metrics
	m.InvalidPolicies.Set(float64(k.countInvalid()))
	merged := k.set.Policy()
	if reflect.DeepEqual(merged, k.Current()) {
		return
	}
	k.current.Store(merged)
	hash, topology, preflight := merged.Hash(), string(merged.Topology.Mode), string(merged.Preflight.Mode)
	m.PolicyInfo.Reset()
	m.PolicyInfo.WithLabelValues(hash, topology, preflight, strconv.FormatBool(merged.Paused)).Set(1)
	k.auditor.Log.Info("policy in force",
		"hash", hash, "topology", topology, "preflight", preflight, "paused", merged.Paused)
}
