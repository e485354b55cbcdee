package fleet

import (
	"context"
	"encoding/json"
	"errors"
	"slices"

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

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
)

// readKarmada reads what a control plane propagates, and hands each list to keep.
func (c *Cluster) readKarmada(ctx context.Context, keep func([]client.Object, error) error) {
	c.worksErr = errors.Join(
		keep(listWorks(ctx, c.Client)),
		keep(ListServed(ctx, c.Client, &policyv1alpha1.PropagationPolicyList{})),
		keep(ListServed(ctx, c.Client, &policyv1alpha1.ClusterPropagationPolicyList{})))
	// Bindings are optional. Without them, the policies show most of what stops a delivery.
	bindings, err := ListServed(ctx, c.Client, &workv1alpha2.ResourceBindingList{})
	_ = keep(slices.DeleteFunc(bindings, isUnrelatedBinding), err)
}

func isUnrelatedBinding(binding client.Object) bool {
	related := []string{secretKind, certmanager.GatewayKind, certmanager.ListenerSetKind, ingressKind}
	return !slices.Contains(related, binding.(*workv1alpha2.ResourceBinding).Spec.Resource.Kind)
}

const secretKind, ingressKind = "Secret", "Ingress"

// karmada indexes what a control plane propagates.
type karmada struct {
	// works is nil if they are not known. Its keys are the names that Karmada derives from what a Work
	// holds, so a live control plane need not send the manifests and the private keys in them.
	works map[types.NamespacedName]work
	// bindings are keyed by what they bind.
	bindings map[cluster.Key]*workv1alpha2.ResourceBinding
	// policies are filed by namespace, and the cluster-wide ones under "".
	policies map[string][]*propagationPolicy
	// policiesKnown is false for a dump that holds none, since it may have left them out.
	policiesKnown bool
	// ingresses are filed by the Secrets that they serve.
	ingresses map[types.NamespacedName][]*networkingv1.Ingress
}

// A work is a Work and, from a dump, the metadata of the object that it holds.
type work struct {
	*workv1alpha1.Work
	manifest *metav1.PartialObjectMetadata
}

func indexKarmada(controlPlane *Cluster) karmada {
	store := controlPlane.Store
	k := karmada{
		bindings:  map[cluster.Key]*workv1alpha2.ResourceBinding{},
		policies:  map[string][]*propagationPolicy{},
		ingresses: map[types.NamespacedName][]*networkingv1.Ingress{},
	}
	if controlPlane.worksErr == nil {
		k.works = indexWorks(store)
	}
	for _, binding := range cluster.All[*workv1alpha2.ResourceBinding](store) {
		bound := binding.Spec.Resource
		key := cluster.Key{Kind: cluster.Kind(bound.Kind), Namespace: binding.Namespace, Name: bound.Name}
		k.bindings[key] = binding
	}
	for _, p := range cluster.All[*policyv1alpha1.PropagationPolicy](store) {
		k.policies[p.Namespace] = append(k.policies[p.Namespace], &propagationPolicy{&p.ObjectMeta, &p.Spec})
	}
	for _, p := range cluster.All[*policyv1alpha1.ClusterPropagationPolicy](store) {
		k.policies[""] = append(k.policies[""], &propagationPolicy{&p.ObjectMeta, &p.Spec})
	}
	k.policiesKnown = controlPlane.Client != nil || len(k.policies) > 0
	for _, ingress := range cluster.All[*networkingv1.Ingress](store) {
		for _, tls := range ingress.Spec.TLS {
			secret := types.NamespacedName{Namespace: ingress.Namespace, Name: tls.SecretName}
			k.ingresses[secret] = append(k.ingresses[secret], ingress)
		}
	}
	return k
}

func indexWorks(store *cluster.Store) map[types.NamespacedName]work {
	works := map[types.NamespacedName]work{}
	for _, w := range cluster.All[*workv1alpha1.Work](store) {
		works[client.ObjectKeyFromObject(w)] = work{Work: w}
		for _, manifest := range w.Spec.Workload.Manifests {
			held := &metav1.PartialObjectMetadata{}
			if json.Unmarshal(manifest.Raw, held) == nil {
				name := names.GenerateWorkName(held.Kind, held.Name, held.Namespace)
				works[types.NamespacedName{Namespace: w.Namespace, Name: name}] = work{w, held}
			}
		}
	}
	return works
}

// work gives the Work that sends an object to a member.
func (k *karmada) work(member *Cluster, object cluster.Key) (w work, found bool) {
	w, found = k.works[types.NamespacedName{
		Namespace: names.GenerateExecutionSpaceName(member.KarmadaName),
		Name:      names.GenerateWorkName(string(object.Kind), object.Name, object.Namespace),
	}]
	return w, found
}

// Registered names the members that the control plane knows of, whether or not they were read.
func (f *Fleet) Registered() []string {
	members := sets.New[string]()
	for _, registration := range cluster.All[*clusterv1alpha1.Cluster](f.ControlPlane.Store) {
		members.Insert(registration.Name)
	}
	for key := range f.karmada.works {
		if name, err := names.GetClusterName(key.Namespace); err == nil {
			members.Insert(name)
		}
	}
	return sets.List(members)
}

// PropagationErr says why it is not known what the control plane, if there is one, propagates.
func (f *Fleet) PropagationErr() error {
	if f.ControlPlane == nil {
		return nil
	}
	return f.ControlPlane.worksErr
}

// Sends reports whether Karmada sends an object to the member. Works decide;
// without them, the annotation on the member's copy has to do.
func (f *Fleet) Sends(member *Cluster, kind string, object metav1.Object) bool {
	if f.karmada.works == nil {
		return certmanager.Propagated(object)
	}
	_, found := f.karmada.work(member, keyOf(kind, object))
	return found
}

func keyOf(kind string, object metav1.Object) cluster.Key {
	return cluster.Key{Kind: cluster.Kind(kind), Namespace: object.GetNamespace(), Name: object.GetName()}
}
