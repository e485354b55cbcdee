package karmada

import (
	"cmp"
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// KnowsDeliveries reports whether the Works or the ResourceBindings were read.
func (cp *ControlPlane) KnowsDeliveries() bool {
	return cp.listed(cluster.Work) || cp.listed(cluster.ResourceBinding)
}

// Sends reports whether Karmada sends an object to a member. It goes by the Works, or else by the
// ResourceBindings, or else by the annotation on the member's copy.
func (cp *ControlPlane) Sends(member string, key cluster.Key, copied metav1.Object) bool {
	switch binding := cp.bindings[key]; {
	case cp.listed(cluster.Work):
		return cp.work(member, key).Work != nil
	case cp.listed(cluster.ResourceBinding):
		return binding != nil &&
			(includes(binding.Spec.Clusters, member) || isRequired(binding, member) || statusOn(binding, member) != nil)
	default:
		return copied != nil && certmanager.Propagated(copied)
	}
}

// Undelivered returns a finding if the Secret of a control plane's Certificate, or its next version, will not
// reach a member. The member's copy may be nil, and the user is the object there that needs it.
func (cp *ControlPlane) Undelivered(
	member string, cert *cmapi.Certificate, copied metav1.Object, user string,
) finding.Finding {
	if !cp.KnowsDeliveries() {
		return finding.Finding{}
	}
	secret, m := secretOf(cert), cp.member(member)
	key := cluster.KeyOf(secret)
	var stop *blocker
	expected := cp.Sends(member, key, copied)
	switch {
	case !expected:
		expected, stop = cp.awaited(m, cert, secret)
	case cp.bindings[key] != nil:
		stop = cmp.Or(cp.workBlocker(m, key), m.notReady())
	default:
		stop = cmp.Or(cp.workBlocker(m, key), cp.policyBlocker(m, secret, copied), m.notReady())
	}
	switch {
	case !expected && stop == nil:
		return finding.SecretNotPropagated.Because("the control plane issues %s for %s, "+
			"but nothing propagates it to this member; select it in a PropagationPolicy", key, user)
	case copied != nil && !certmanager.Propagated(copied):
		return finding.SecretNotPropagated.Because("the control plane issues %s for %s, but a Secret of the member's own "+
			"keeps Karmada's out; set conflictResolution: Overwrite in its PropagationPolicy", key, user)
	default:
		return stop.finding("renewals of", key)
	}
}

// awaited reports whether a policy is sure to send a Secret that has no Work because it has not been issued yet.
func (cp *ControlPlane) awaited(m member, cert *cmapi.Certificate, secret *corev1.Secret) (awaited bool, stop *blocker) {
	if p := cp.claimant(secret); p != nil && m.placedBy(&p.spec.Placement) == surely {
		awaited, stop = true, m.blockedFrom(p)
	}
	for _, ingress := range cp.ingresses[cluster.KeyOf(secret)] {
		p := cp.claimant(ingress)
		awaited = awaited || (p != nil && p.spec.PropagateDeps && cp.Sends(m.Name, cluster.KeyOf(ingress), nil))
	}
	return awaited && !certmanager.HasCertificate(cert), stop
}

// UpdatesStopped returns a finding if changes to an object that was sent no longer reach the member.
func (cp *ControlPlane) UpdatesStopped(member string, template client.Object) finding.Finding {
	m, key := cp.member(member), cluster.KeyOf(template)
	stop := cp.workBlocker(m, key)
	if p := cp.claimant(template); stop == nil && p != nil && m.suspendedBy(p.spec.Suspension) {
		stop = suspended(p)
	}
	return stop.finding("changes to", key)
}

// secretOf is the metadata that cert-manager gives a Certificate's Secret.
func secretOf(cert *cmapi.Certificate) *corev1.Secret {
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{
		Namespace: cert.Namespace, Name: cert.Spec.SecretName,
		Labels: labels.Set{cmapi.PartOfCertManagerControllerLabelKey: "true"},
	}}
	if template := cert.Spec.SecretTemplate; template != nil {
		secret.Labels = labels.Merge(secret.Labels, template.Labels)
	}
	return secret
}

func includes(targets []workv1alpha2.TargetCluster, member string) bool {
	return slices.ContainsFunc(targets, func(target workv1alpha2.TargetCluster) bool { return target.Name == member })
}

// isRequired reports whether propagateDeps sends the bound object to the member, after one that uses it.
func isRequired(binding *workv1alpha2.ResourceBinding, member string) bool {
	return slices.ContainsFunc(binding.Spec.RequiredBy, func(user workv1alpha2.BindingSnapshot) bool {
		return includes(user.Clusters, member)
	})
}

// statusOn returns what a binding says of its Work for a member, or nil if it has none.
func statusOn(binding *workv1alpha2.ResourceBinding, member string) *workv1alpha2.AggregatedStatusItem {
	for i, status := range binding.Status.AggregatedStatus {
		if status.ClusterName == member {
			return &binding.Status.AggregatedStatus[i]
		}
	}
	return nil
}
