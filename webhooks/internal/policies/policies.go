// Package policies keeps the policy in force in step with its ConfigMaps.
package policies

import (
	"strconv"
	"sync/atomic"

	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/webhooks/internal/audit"
)

// A Keeper holds the policy in force.
type Keeper struct {
	auditor audit.Auditor
	set     policy.Set
	current atomic.Pointer[policy.Policy]
}

// New returns a Keeper of the default policy.
func New(auditor audit.Auditor) *Keeper {
	k := &Keeper{auditor: auditor}
	k.publish()
	return k
}

// Current is the policy in force. It must not be changed.
func (k *Keeper) Current() *policy.Policy { return k.current.Load() }

// Observe takes in a change to the cluster. ConfigMaps come from one watch, so never two at once.
func (k *Keeper) Observe(key cluster.Key, _, current client.Object) {
	if key.Kind != cluster.ConfigMap {
		return
	}
	if configMap, exists := current.(*corev1.ConfigMap); !exists {
		k.set.Remove(key.Name)
	} else if err := k.set.Put(configMap); err != nil {
		k.reportInvalid(configMap, err)
	}
	k.publish()
}

func (k *Keeper) reportInvalid(configMap *corev1.ConfigMap, err error) {
	consequence := "its last good version stays in force"
	if !k.set.HasGoodVersion(configMap.Name) {
		consequence = "certfence knows no good version of it, and enforces nothing until it is mended"
	}
	k.auditor.Log.Error(err, "invalid policy", "configMap", configMap.Name, "consequence", consequence)
	k.auditor.Events.Record(audit.Event{
		Regarding: audit.Reference(configMap), Type: corev1.EventTypeWarning, Action: "LoadPolicy", Reason: "InvalidPolicy",
		Note: policy.Printable(err.Error(), 900) + "; " + consequence,
	})
}

func (k *Keeper) publish() {
	m := k.auditor.Metrics
	m.InvalidPolicies.Set(float64(k.set.Invalid()))
	merged := k.set.Policy()
	hash := merged.Hash()
	if before := k.Current(); before != nil && before.Hash() == hash {
		return
	}
	k.current.Store(merged)
	m.PolicyInfo.Reset()
	m.PolicyInfo.WithLabelValues(hash, string(merged.Topology.Mode), string(merged.Preflight.Mode), strconv.FormatBool(merged.Paused)).Set(1)
	k.auditor.Log.Info("policy in force", "hash", hash, "topology", merged.Topology.Mode, "preflight", merged.Preflight.Mode, "paused", merged.Paused)
}
