package fix

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"slices"
	"strings"

	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"

	"github.com/certfence/certfence/cmd/internal/karmada"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
)

var errNotOurs = errors.New("an OverridePolicy of that name exists, and is not certfence's")

// policyName is the same on each run, which makes fix safe to repeat.
func policyName(owner cluster.Key) string {
	prefix := "certfence-" + strings.ToLower(string(owner.Kind)) + "-"
	if len(prefix+owner.Name) > validation.DNS1123SubdomainMaxLength {
		return fmt.Sprintf("%s%x", prefix, sha256.Sum256([]byte(owner.Name)))
	}
	return prefix + owner.Name
}

// writtenFor returns the object for which fix wrote a policy. It returns false for anyone else's policy.
func writtenFor(p *policyv1alpha1.OverridePolicy) (owner cluster.Key, ours bool) {
	if p.Labels[karmada.ManagedByLabel] != karmada.ManagedBy || len(p.Spec.ResourceSelectors) == 0 {
		return owner, false
	}
	first := p.Spec.ResourceSelectors[0]
	owner = cluster.Key{Kind: cluster.Kind(first.Kind), Namespace: p.Namespace, Name: first.Name}
	selectsOthers := slices.ContainsFunc(p.Spec.ResourceSelectors, func(s policyv1alpha1.ResourceSelector) bool {
		return s.Kind != first.Kind || s.Name != first.Name
	})
	return owner, owner.Kind.IsOwner() && p.Name == policyName(owner) && !selectsOthers
}

// membersOf returns the members that one of our policies names.
func membersOf(p *policyv1alpha1.OverridePolicy) sets.Set[string] {
	members := sets.New[string]()
	for _, rule := range p.Spec.OverrideRules {
		if rule.TargetCluster != nil {
			members.Insert(rule.TargetCluster.ClusterNames...)
		}
	}
	return members
}

func newOverride(template client.Object, member string) *override {
	owner := cluster.KeyOf(template)
	return &override{
		Kind: owner.Kind, Namespace: owner.Namespace, Name: owner.Name, Policy: policyName(owner),
		Members: []string{member}, uid: template.GetUID(),
	}
}

// write creates the OverridePolicy, or adds members to the one from an earlier run. The object owns the
// policy, so that the garbage collector deletes it before it can apply to a new object of the same name.
func (o *override) write(ctx context.Context, controlPlane client.Client) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		stored := &policyv1alpha1.OverridePolicy{ObjectMeta: metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Policy}}
		_, err := controllerutil.CreateOrUpdate(ctx, controlPlane, stored, func() error {
			if stored.ResourceVersion != "" && stored.Labels[karmada.ManagedByLabel] != karmada.ManagedBy {
				return errNotOurs
			}
			metav1.SetMetaDataLabel(&stored.ObjectMeta, karmada.ManagedByLabel, karmada.ManagedBy)
			stored.OwnerReferences = []metav1.OwnerReference{{
				APIVersion: apiVersion(o.Kind), Kind: string(o.Kind), Name: o.Name, UID: o.uid,
			}}
			stored.Spec = specFor(o.owner(), membersOf(stored).Insert(o.Members...))
			return nil
		})
		return err
	})
}

// takeBack takes members out of an owner's OverridePolicy, and deletes the policy if none is left.
func takeBack(ctx context.Context, controlPlane client.Client, owner cluster.Key, members []string) error {
	name := types.NamespacedName{Namespace: owner.Namespace, Name: policyName(owner)}
	err := retry.RetryOnConflict(retry.DefaultRetry, func() error {
		var stored policyv1alpha1.OverridePolicy
		if err := controlPlane.Get(ctx, name, &stored); err != nil {
			return err
		}
		if _, ours := writtenFor(&stored); !ours {
			return errNotOurs
		}
		left := membersOf(&stored).Delete(members...)
		if left.Len() == 0 { // an empty list would mean every member
			unchanged := client.Preconditions{UID: &stored.UID, ResourceVersion: &stored.ResourceVersion}
			return controlPlane.Delete(ctx, &stored, unchanged)
		}
		stored.Spec = specFor(owner, left)
		return controlPlane.Update(ctx, &stored)
	})
	return cluster.IgnoreGone(err, cluster.OverridePolicy, name.Name)
}

// specFor names one object and its members outright, so that it covers nothing that fix has not examined.
func specFor(owner cluster.Key, members sets.Set[string]) policyv1alpha1.OverrideSpec {
	return policyv1alpha1.OverrideSpec{
		ResourceSelectors: []policyv1alpha1.ResourceSelector{{
			APIVersion: apiVersion(owner.Kind), Kind: string(owner.Kind), Namespace: owner.Namespace, Name: owner.Name,
		}},
		OverrideRules: removalRules(owner.Kind, &policyv1alpha1.ClusterAffinity{ClusterNames: sets.List(members)}),
	}
}

func apiVersion(kind cluster.Kind) string { return kind.GroupVersionKind().GroupVersion().String() }

// removalRules take a kind's triggers off on some members or, with nil, on all.
func removalRules(kind cluster.Kind, members *policyv1alpha1.ClusterAffinity) []policyv1alpha1.RuleWithCluster {
	remove := policyv1alpha1.LabelAnnotationOverrider{
		Operator: policyv1alpha1.OverriderOpRemove, Value: map[string]string{},
	}
	for _, key := range certmanager.Triggers(kind) {
		remove.Value[key] = ""
	}
	overriders := policyv1alpha1.Overriders{AnnotationsOverrider: []policyv1alpha1.LabelAnnotationOverrider{remove}}
	return []policyv1alpha1.RuleWithCluster{{TargetCluster: members, Overriders: overriders}}
}
