package fleet

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	workv1alpha1 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha1"
	"github.com/karmada-io/karmada/pkg/util/names"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/issuance"
)

// A workKey is a Work's execution space and name.
type workKey types.NamespacedName

// indexWorks goes by names, which Karmada derives from what a Work holds. So a
// live control plane need not send the manifests, and the private keys in them.
func indexWorks(controlPlane *Cluster) sets.Set[workKey] {
	if controlPlane.worksErr != nil {
		return nil
	}
	works := sets.New[workKey]()
	for _, work := range cluster.All[*workv1alpha1.Work](controlPlane.Store) {
		works.Insert(workKey{Namespace: work.Namespace, Name: work.Name})
		for _, manifest := range work.Spec.Workload.Manifests {
			var held metav1.PartialObjectMetadata
			if json.Unmarshal(manifest.Raw, &held) == nil {
				works.Insert(workKey{Namespace: work.Namespace, Name: names.GenerateWorkName(held.Kind, held.Name, held.Namespace)})
			}
		}
	}
	return works
}

// PropagationErr says why it is not known what the control plane, if there is one, propagates.
func (f *Fleet) PropagationErr() error {
	if f.ControlPlane == nil {
		return nil
	}
	return f.ControlPlane.worksErr
}

func (f *Fleet) hasWork(member *Cluster, kind, namespace, name string) bool {
	return f.works.Has(workKey{Namespace: names.GenerateExecutionSpaceName(member.KarmadaName), Name: names.GenerateWorkName(kind, name, namespace)})
}

// Sends reports whether Karmada sends an object to the member. Works decide;
// without them, the annotation on the member's copy has to do.
func (f *Fleet) Sends(member *Cluster, kind string, object metav1.Object) bool {
	if f.works == nil {
		return issuance.Propagated(object)
	}
	return f.hasWork(member, kind, object.GetNamespace(), object.GetName())
}

// A Delivery says how a Secret gets from the control plane to a member.
type Delivery int

// The deliveries.
const (
	// DeliveryUnknown is for want of Works.
	DeliveryUnknown Delivery = iota
	// Delivered has a Work.
	Delivered
	// Awaited is not issued yet, and a propagation policy is waiting for it.
	Awaited
	// Obstructed would be delivered, but the member has a Secret of its own by that name.
	Obstructed
	// Undelivered has neither a Work nor a policy in waiting.
	Undelivered
)

// Delivery says whether Karmada brings a Secret to the member.
func (f *Fleet) Delivery(ctx context.Context, member *Cluster, name types.NamespacedName) Delivery {
	local, _ := member.Secret(ctx, name) // one that cannot be read proves nothing
	var delivery Delivery
	switch {
	case f.hasWork(member, "Secret", name.Namespace, name.Name):
		delivery = Delivered
	case f.works == nil && local != nil && issuance.Propagated(local):
		return Delivered
	case f.works == nil:
		return DeliveryUnknown
	case f.awaits(member, f.ControlPlane.Issuing(name)):
		delivery = Awaited
	default:
		return Undelivered
	}
	if local != nil && !issuance.Propagated(local) {
		return Obstructed
	}
	return delivery
}

// awaits reports whether a policy will send the member the Secret of a
// Certificate that has never been issued. Until then, there can be no Work.
func (f *Fleet) awaits(member *Cluster, cert *cmapi.Certificate) bool {
	if cert == nil || cert.Status.NotAfter != nil || issuance.Condition(cert, cmapi.CertificateConditionReady) != nil {
		return false
	}
	// Only one policy gets the Secret, and a namespace's own come first.
	for _, namespace := range []string{cert.Namespace, ""} {
		claimants := slices.DeleteFunc(slices.Clone(f.propagations[namespace]), func(spec *policyv1alpha1.PropagationSpec) bool {
			return !slices.ContainsFunc(spec.ResourceSelectors, func(s policyv1alpha1.ResourceSelector) bool { return selectsSecretOf(s, cert) })
		})
		if len(claimants) > 0 {
			return !slices.ContainsFunc(claimants, func(spec *policyv1alpha1.PropagationSpec) bool { return !f.surelyPlaces(spec.Placement, member) })
		}
	}
	return false
}

// indexPropagations files policies by namespace, and the cluster-wide ones under "".
func indexPropagations(controlPlane *Cluster) map[string][]*policyv1alpha1.PropagationSpec {
	specs := map[string][]*policyv1alpha1.PropagationSpec{}
	for _, p := range cluster.All[*policyv1alpha1.PropagationPolicy](controlPlane.Store) {
		specs[p.Namespace] = append(specs[p.Namespace], &p.Spec)
	}
	for _, p := range cluster.All[*policyv1alpha1.ClusterPropagationPolicy](controlPlane.Store) {
		specs[""] = append(specs[""], &p.Spec)
	}
	return specs
}

func selectsSecretOf(selector policyv1alpha1.ResourceSelector, cert *cmapi.Certificate) bool {
	if selector.APIVersion != "v1" || selector.Kind != "Secret" || selector.Namespace != "" && selector.Namespace != cert.Namespace {
		return false
	}
	if selector.Name != "" {
		return selector.Name == cert.Spec.SecretName
	}
	secretLabels := labels.Set{cmapi.PartOfCertManagerControllerLabelKey: "true"}
	if template := cert.Spec.SecretTemplate; template != nil {
		maps.Copy(secretLabels, template.Labels)
	}
	return matches(selector.LabelSelector, secretLabels)
}

// surelyPlaces is false where only Karmada's scheduler could tell.
func (f *Fleet) surelyPlaces(placement policyv1alpha1.Placement, member *Cluster) bool {
	affinity := placement.ClusterAffinity
	if len(placement.ClusterAffinities) > 0 || len(placement.SpreadConstraints) > 0 {
		return false
	}
	if affinity == nil {
		return true
	}
	registration := f.registration(member)
	return affinity.FieldSelector == nil &&
		!slices.Contains(affinity.ExcludeClusters, member.KarmadaName) &&
		(len(affinity.ClusterNames) == 0 || slices.Contains(affinity.ClusterNames, member.KarmadaName)) &&
		(affinity.LabelSelector == nil || registration != nil && matches(affinity.LabelSelector, registration.Labels))
}

// matches takes no selector to mean everything, as Karmada does.
func matches(selector *metav1.LabelSelector, set labels.Set) bool {
	parsed, err := metav1.LabelSelectorAsSelector(selector)
	return selector == nil || err == nil && parsed.Matches(set)
}
