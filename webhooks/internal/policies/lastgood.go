package policies

import (
	"context"
	"encoding/json"
	"maps"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/resourceversion"
	"k8s.io/client-go/util/retry"

	"github.com/certfence/certfence/policy"
)

// StoreName is the ConfigMap that holds the last good version of each policy ConfigMap, under its name.
// They cannot be kept on the ConfigMaps themselves, which Karmada and GitOps tools overwrite.
const StoreName = "certfence-last-good-policy"

// How long a replica waits between looks at the store, unless a ConfigMap changes.
const (
	whileListing = 250 * time.Millisecond
	whileInvalid = 5 * time.Second
	whileValid   = time.Minute
)

// A version is one valid text of a ConfigMap. Later releases must be able to read its JSON.
type version struct {
	UID             types.UID `json:"uid"`
	ResourceVersion string    `json:"resourceVersion"`
	Text            string    `json:"text"`
}

// decodeVersion returns the zero version, which is no ConfigMap's, for missing or damaged text.
func decodeVersion(text string) (v version) {
	if err := json.Unmarshal([]byte(text), &v); err != nil {
		return version{}
	}
	return v
}

func (v *version) olderThan(other version) bool {
	order, err := resourceversion.CompareResourceVersion(v.ResourceVersion, other.ResourceVersion)
	return err == nil && order < 0
}

// Start keeps the store and this replica in agreement until the context ends. It needs
// no leader: replicas that have seen the same ConfigMaps want the same data stored.
func (k *Keeper) Start(ctx context.Context) error {
	failing := false
	for ctx.Err() == nil {
		delay := whileListing
		if k.listed() {
			err := k.sync(ctx)
			if err != nil && !failing && ctx.Err() == nil {
				k.auditor.Log.Info("last good policies are kept only in memory for now", "cause", err.Error())
			}
			failing, delay = err != nil, k.syncInterval()
		}
		select {
		case <-ctx.Done():
		case <-k.changed:
		case <-time.After(delay):
		}
	}
	return nil
}

func (k *Keeper) syncInterval() time.Duration {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.countInvalid() > 0 {
		return whileInvalid
	}
	return whileValid
}

func (k *Keeper) sync(ctx context.Context) error {
	stored, err := k.store.Read(ctx)
	if !transient(err) {
		defer k.incomplete.Store(false)
	}
	if err != nil {
		return err
	}
	if wanted := k.reconcile(stored); !maps.Equal(wanted, stored) {
		return k.store.Write(ctx, wanted)
	}
	return nil
}

// reconcile adopts the stored versions that this replica missed, and returns what the store should hold.
func (k *Keeper) reconcile(stored map[string]string) map[string]string {
	k.mu.Lock()
	defer k.mu.Unlock()
	wanted := map[string]string{}
	for name, e := range k.entries {
		theirs := decodeVersion(stored[name])
		if e.invalid != nil {
			k.adopt(e, theirs)
		}
		switch {
		case e.agreesWith(theirs):
			wanted[name] = stored[name]
		case e.lastGood != nil:
			encoded, _ := json.Marshal(e.lastGood) // strings always encode
			wanted[name] = string(encoded)
		}
	}
	k.merge()
	return wanted
}

// agreesWith reports whether this replica has nothing better than the stored version.
func (e *entry) agreesWith(stored version) bool {
	if stored.UID != e.configMap.UID {
		return false
	}
	return e.isBehind(stored) || e.lastGood.Text == stored.Text
}

// isBehind reports whether an invalid ConfigMap had a good version that this replica missed.
func (e *entry) isBehind(stored version) bool {
	return e.invalid != nil && stored.UID == e.configMap.UID && (e.lastGood == nil || e.lastGood.olderThan(stored))
}

// adopt puts a missed version in force.
func (k *Keeper) adopt(e *entry, stored version) {
	if !e.isBehind(stored) {
		return
	}
	good := &corev1.ConfigMap{
		ObjectMeta: e.configMap.ObjectMeta,
		Data:       map[string]string{policy.ConfigMapKey: stored.Text},
	}
	// A newer release may have stored fields that this one does not know.
	if err := k.set.Put(good); err == nil {
		e.lastGood = &stored
	}
}

// storedVersion blocks the watch and retries, because a moment without the ConfigMap could wake every held Order.
func (k *Keeper) storedVersion(name string) version {
	var stored map[string]string
	err := retry.OnError(retry.DefaultBackoff, transient, func() (err error) { // Start reports an error that lasts
		stored, err = k.store.Read(context.Background())
		return err
	})
	// A ConfigMap that arrives after the first list is new, and has had no good version.
	if transient(err) && !k.listed() {
		k.incomplete.Store(true)
	}
	return decodeVersion(stored[name])
}

func transient(err error) bool { return err != nil && !apierrors.IsForbidden(err) }
