// Package karmada models what a Karmada control plane sends to its members. check predicts that from
// files, and scan and fix ask whether it is still being sent. Selectors are matched by Karmada's own code.
package karmada

import (
	"encoding/json"

	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	workv1alpha1 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	"github.com/karmada-io/karmada/pkg/util/names"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/cluster"
)

// A ControlPlane indexes a control plane's objects. It is safe for concurrent use.
type ControlPlane struct {
	store  *cluster.Store
	listed func(cluster.Kind) bool

	propagations, overrides policies
	// withDependencies are the policies that set propagateDeps, by namespace.
	withDependencies map[string][]*policy
	// works are keyed by the name that Karmada derives from what they hold, so their manifests need not be read.
	works map[types.NamespacedName]work
	// bindings are keyed by what they bind, and ingresses by the Secrets that they serve.
	bindings  map[cluster.Key]*workv1alpha2.ResourceBinding
	ingresses map[cluster.Key][]*networkingv1.Ingress
}

// A work is a Work and, from a dump, the metadata of the object that it holds.
type work struct {
	*workv1alpha1.Work
	manifest *metav1.PartialObjectMetadata
}

// New indexes a store. listed reports whether the store has all the objects of a kind.
func New(store *cluster.Store, listed func(cluster.Kind) bool) *ControlPlane {
	cp := &ControlPlane{
		store: store, listed: listed,
		withDependencies: map[string][]*policy{},
		works:            map[types.NamespacedName]work{},
		bindings:         map[cluster.Key]*workv1alpha2.ResourceBinding{},
		ingresses:        map[cluster.Key][]*networkingv1.Ingress{},
	}
	for _, p := range cluster.All[*policyv1alpha1.PropagationPolicy](store) {
		cp.propagations.add(propagationPolicy(p, &p.Spec))
	}
	for _, p := range cluster.All[*policyv1alpha1.ClusterPropagationPolicy](store) {
		cp.propagations.add(propagationPolicy(p, &p.Spec))
	}
	for _, p := range cp.propagations.all {
		if p.spec.PropagateDeps {
			cp.withDependencies[p.GetNamespace()] = append(cp.withDependencies[p.GetNamespace()], p)
		}
	}
	for _, p := range cluster.All[*policyv1alpha1.OverridePolicy](store) {
		cp.overrides.add(overridePolicy(p, p.Spec))
	}
	for _, p := range cluster.All[*policyv1alpha1.ClusterOverridePolicy](store) {
		cp.overrides.add(overridePolicy(p, p.Spec))
	}
	for _, w := range cluster.All[*workv1alpha1.Work](store) {
		cp.addWork(w)
	}
	for _, binding := range cluster.All[*workv1alpha2.ResourceBinding](store) {
		bound := binding.Spec.Resource
		cp.bindings[cluster.Key{Kind: cluster.Kind(bound.Kind), Namespace: binding.Namespace, Name: bound.Name}] = binding
	}
	for _, ingress := range cluster.All[*networkingv1.Ingress](store) {
		for _, tls := range ingress.Spec.TLS {
			secret := cluster.Key{Kind: cluster.Secret, Namespace: ingress.Namespace, Name: tls.SecretName}
			cp.ingresses[secret] = append(cp.ingresses[secret], ingress)
		}
	}
	return cp
}

func (cp *ControlPlane) addWork(w *workv1alpha1.Work) {
	cp.works[client.ObjectKeyFromObject(w)] = work{Work: w}
	for _, manifest := range w.Spec.Workload.Manifests {
		held := &metav1.PartialObjectMetadata{}
		if json.Unmarshal(manifest.Raw, held) == nil {
			name := names.GenerateWorkName(held.Kind, held.Name, held.Namespace)
			cp.works[types.NamespacedName{Namespace: w.Namespace, Name: name}] = work{w, held}
		}
	}
}

// work returns the Work that sends an object to a member, or the zero work.
func (cp *ControlPlane) work(member string, object cluster.Key) work {
	return cp.works[types.NamespacedName{Namespace: names.GenerateExecutionSpaceName(member), Name: workName(object)}]
}

func workName(object cluster.Key) string {
	return names.GenerateWorkName(string(object.Kind), object.Name, object.Namespace)
}

// Members names the members that the control plane knows of, whether or not they were read.
func (cp *ControlPlane) Members() []string {
	members := sets.New[string]()
	for _, registered := range cluster.All[*clusterv1alpha1.Cluster](cp.store) {
		members.Insert(registered.Name)
	}
	for key := range cp.works {
		if name, err := names.GetClusterName(key.Namespace); err == nil {
			members.Insert(name)
		}
	}
	return sets.List(members)
}
