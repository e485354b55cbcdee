package leader

import (
	"cmp"
	"maps"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/stored"
)

const (
	globalsPollInterval = 250 * time.Millisecond
	// promptPerChange of the objects that one change touches go first. The rest take turns by namespace.
	promptPerChange = 16
)

// observe takes in a change to the cluster.
func (r *refresher) observe(key cluster.Key, old, current client.Object) {
	if !r.swept.Load() || key.Kind == cluster.ConfigMap {
		return
	}
	if challenge, ok := current.(*cmacme.Challenge); ok {
		before, _ := old.(*cmacme.Challenge)
		r.noteIfSolved(before, challenge)
	}
	priority := int(r.changes.Add(1))
	if old != nil && current != nil && sameButForVerdict(old, current) {
		if r.preflight.reports.get(key).written.differsFrom(stored.ReadPreflight(current.GetAnnotations())) {
			r.preflight.enqueue([]cluster.Key{key}, priority)
		}
		if problem := current.GetAnnotations()[stored.ProblemKey]; problem != old.GetAnnotations()[stored.ProblemKey] {
			r.diagnoser.checkAnnotation(key, problem, priority)
		}
		return
	}

	changed, subjects := []cluster.Key{key, {Kind: key.Kind}}, []cluster.Key{key}
	for _, object := range []client.Object{old, current} {
		if cert, ok := object.(*cmapi.Certificate); ok {
			r.diagnoser.secrets.forget(key.Namespace, cert.Spec.SecretName)
			if cert.Spec.SecretName != key.Name {
				changed = append(changed, cluster.Key{Kind: key.Kind, Namespace: key.Namespace, Name: cert.Spec.SecretName})
			}
		}
	}
	r.diagnoser.touch(append([]cluster.Key{key}, r.diagnoser.controllersOf(cmp.Or(current, old))...), priority)
	// An owner is evaluated by which Certificates it has, and an Order by how many Challenges.
	if key.Kind == cluster.Certificate || key.Kind == cluster.Challenge {
		if before, after := controllerOf(old), controllerOf(current); before != after {
			subjects = append(subjects, before, after)
		}
	}
	for _, c := range []*check{r.topology, r.preflight} {
		var touched []cluster.Key
		for _, subject := range subjects {
			if r.covers(c, subject.Kind) {
				touched = append(touched, subject)
			}
		}
		readers := c.reports.changed(changed)
		c.enqueue(append(touched, readers...), priority)
		r.diagnoser.touch(readers, priority)
	}
}

// covers reports whether the check keeps reports on that kind. A held request is
// woken only if both checks allow it, so both evaluate it even if the role has only one.
func (r *refresher) covers(c *check, kind cluster.Kind) bool {
	switch kind {
	case cluster.CertificateRequest:
		return true
	case cluster.Certificate:
		return (c == r.topology && r.Role.ChecksTopology()) || (c == r.preflight && r.Role.ChecksPreflight())
	default:
		return c == r.topology && r.Role.ChecksTopology() && (kind == cluster.Order || kind.IsOwner())
	}
}

// sameButForVerdict reports whether only the leader's own annotations have changed, or fields that the cache drops.
func sameButForVerdict(old, current client.Object) bool {
	updated := old.DeepCopyObject().(client.Object)
	updated.SetResourceVersion(current.GetResourceVersion())
	if before, after := old.GetAnnotations(), current.GetAnnotations(); !maps.Equal(before, after) {
		if !maps.Equal(stored.WithoutReports(before), stored.WithoutReports(after)) {
			return false
		}
		updated.SetAnnotations(current.GetAnnotations())
		updated.SetManagedFields(current.GetManagedFields())
	}
	return equality.Semantic.DeepEqual(updated, current)
}

// controllerOf returns the zero Key if there is no object, or it has no controller.
func controllerOf(object client.Object) cluster.Key {
	if object != nil {
		if ref := metav1.GetControllerOfNoCopy(object); ref != nil {
			return cluster.Key{Kind: cluster.Kind(ref.Kind), Namespace: object.GetNamespace(), Name: ref.Name}
		}
	}
	return cluster.Key{}
}

func (c *check) enqueue(keys []cluster.Key, priority int) {
	inTurns(keys, priority, func(key cluster.Key, priority int) { c.queue.add(key, c.priority(key, priority), 0) })
}

// inTurns gives the first few keys the priority. Of the rest, each namespace's
// first goes before any namespace's second, so that a large tenant delays no other.
func inTurns(keys []cluster.Key, priority int, add func(key cluster.Key, priority int)) {
	ahead := map[string]int{}
	for i, key := range keys {
		if i >= promptPerChange {
			priority = normalPriority - ahead[key.Namespace]
		}
		ahead[key.Namespace]++
		add(key, priority)
	}
}

// globals are the inputs that every report depends on.
type globals struct {
	policy          *policy.Policy
	endedExemptions int
	synced          map[cluster.Kind]bool
}

func (g globals) equal(other globals) bool {
	return g.policy != nil && (g.policy == other.policy || g.policy.Hash() == other.policy.Hash()) &&
		g.endedExemptions == other.endedExemptions && maps.Equal(g.synced, other.synced)
}

// sweepIfChanged queues every object if the globals differ from the last ones. It returns those of the latest sweep.
func (r *refresher) sweepIfChanged(last globals) globals {
	eng, err := r.Engine()
	if err != nil || r.Live.Ready(nil) != nil {
		return last
	}
	current := globals{policy: eng.Policy, synced: r.Live.SyncedKinds()}
	for _, exemption := range eng.Policy.Exemptions {
		if end, ends := exemption.End(); ends && !eng.Now.Before(end) {
			current.endedExemptions++
		}
	}
	if !last.equal(current) {
		r.swept.Store(true)
		r.resolvers.reset()
		r.sweep()
		r.diagnoser.sweep()
	}
	return current
}

func (r *refresher) sweep() {
	store := &r.Live.Store
	// A hold ends without DNS if the policy is lifted, so held requests go first even if theirs is slow.
	priority := int(r.changes.Add(1))
	for _, request := range cluster.All[*cmapi.CertificateRequest](store) {
		if stored.Held(request) {
			r.topology.queue.add(cluster.KeyOf(request), priority, 0)
			r.preflight.queue.add(cluster.KeyOf(request), priority, 0)
		}
	}
	if r.covers(r.preflight, cluster.Certificate) {
		for _, cert := range cluster.All[*cmapi.Certificate](store) {
			issuer := certmanager.IssuerOf(cert)
			r.preflight.reports.expect(cluster.KeyOf(cert),
				cluster.Key{Kind: cluster.Kind(issuer.Kind), Namespace: issuer.Namespace, Name: issuer.Name})
		}
	}
	for _, kind := range append([]cluster.Kind{cluster.Order}, diagnosedKinds...) {
		for _, c := range []*check{r.topology, r.preflight} {
			if r.covers(c, kind) {
				c.enqueue(keysOf(store, kind), normalPriority)
			}
		}
	}
}

func keysOf(store *cluster.Store, kind cluster.Kind) []cluster.Key {
	objects := store.Objects(kind)
	keys := make([]cluster.Key, len(objects))
	for i, object := range objects {
		keys[i] = cluster.KeyOf(object)
	}
	return keys
}
