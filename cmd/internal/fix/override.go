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
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/retry"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/issuance"
)

const (
	managedByLabel = "app.kubernetes.io/managed-by"
	managedBy      = "certfence"
)

// policyName is the same on each run, which makes fix safe to repeat.
func policyName(host hostKey) string {
	prefix := "certfence-" + strings.ToLower(host.kind) + "-"
	if len(prefix+host.name) > validation.DNS1123SubdomainMaxLength {
		return fmt.Sprintf("%s%x", prefix, sha256.Sum256([]byte(host.name)))
	}
	return prefix + host.name
}

// write creates the OverridePolicy, or adds members to the one from an earlier run.
func (o *override) write(ctx context.Context, controlPlane client.Client) error {
	return retry.RetryOnConflict(retry.DefaultRetry, func() error {
		stored := &policyv1alpha1.OverridePolicy{ObjectMeta: metav1.ObjectMeta{Namespace: o.Namespace, Name: o.Policy}}
		_, err := controllerutil.CreateOrUpdate(ctx, controlPlane, stored, func() error {
			if stored.ResourceVersion != "" && stored.Labels[managedByLabel] != managedBy {
				return errors.New("an OverridePolicy of that name exists, and is not certfence's")
			}
			members := slices.Clone(o.Members)
			for _, rule := range stored.Spec.OverrideRules {
				if rule.TargetCluster != nil {
					members = append(members, rule.TargetCluster.ClusterNames...)
				}
			}
			metav1.SetMetaDataLabel(&stored.ObjectMeta, managedByLabel, managedBy)
			stored.Spec = o.spec(slices.Compact(slices.Sorted(slices.Values(members))))
			return nil
		})
		return err
	})
}

// spec names one object and its members outright, so that no later one is caught unexamined.
func (o *override) spec(members []string) policyv1alpha1.OverrideSpec {
	versions := []string{gwapi.GroupVersion.Version}
	if o.Kind == issuance.GatewayKind {
		versions = append(versions, "v1beta1") // Karmada matches the version exactly
	}
	var spec policyv1alpha1.OverrideSpec
	for _, version := range versions {
		spec.ResourceSelectors = append(spec.ResourceSelectors,
			policyv1alpha1.ResourceSelector{APIVersion: gwapi.GroupName + "/" + version, Kind: o.Kind, Namespace: o.Namespace, Name: o.Name})
	}
	removal := policyv1alpha1.LabelAnnotationOverrider{Operator: policyv1alpha1.OverriderOpRemove, Value: map[string]string{}}
	for _, key := range issuerAnnotations {
		removal.Value[key] = ""
	}
	spec.OverrideRules = []policyv1alpha1.RuleWithCluster{{
		TargetCluster: &policyv1alpha1.ClusterAffinity{ClusterNames: members},
		Overriders:    policyv1alpha1.Overriders{AnnotationsOverrider: []policyv1alpha1.LabelAnnotationOverrider{removal}},
	}}
	return spec
}
