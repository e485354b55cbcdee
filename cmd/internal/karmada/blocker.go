package karmada

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	clusterv1alpha1 "github.com/karmada-io/karmada/pkg/apis/cluster/v1alpha1"
	policyv1alpha1 "github.com/karmada-io/karmada/pkg/apis/policy/v1alpha1"
	workv1alpha1 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// A blocker is why Karmada does not update an object on a member, and what to change.
type blocker struct {
	verdict finding.Verdict
	why     string
}

func block(verdict finding.Verdict, format string, args ...any) *blocker {
	return &blocker{verdict, fmt.Sprintf(format, args...)}
}

// finding returns the zero Finding for a nil blocker.
func (b *blocker) finding(what string, object cluster.Key) finding.Finding {
	if b == nil {
		return finding.Finding{}
	}
	verb := "do not"
	if b.verdict != finding.Fail {
		verb = "may not"
	}
	return finding.DeliveryStopped.Because("%s %s %s reach this member: %s", what, object, verb, b.why).As(b.verdict)
}

func suspended(p *policy) *blocker {
	return block(finding.Fail, "%s is suspended; remove its suspension", p)
}

func notApplied(message string) *blocker {
	return block(finding.Fail, "Karmada cannot apply its Work, and says %q; fix that, and Karmada tries again", message)
}

func unselected(verdict finding.Verdict) *blocker {
	return block(verdict, "its Work remains, but no propagation policy selects it any more; select it in a PropagationPolicy")
}

// workBlocker reads an object's Work, whose spec and status only a dump has, and then its ResourceBinding.
func (cp *ControlPlane) workBlocker(m member, key cluster.Key) *blocker {
	if w := cp.work(m.Name, key); w.Work != nil {
		name := w.Namespace + "/" + w.Name
		switch applied := meta.FindStatusCondition(w.Status.Conditions, workv1alpha1.WorkApplied); {
		case w.DeletionTimestamp != nil:
			return block(finding.Fail, "Work %s is being deleted; place it on this member in its propagation policy", name)
		case ptr.Deref(w.Spec.SuspendDispatching, false),
			meta.IsStatusConditionFalse(w.Status.Conditions, workv1alpha1.WorkDispatching):
			return block(finding.Fail, "Work %s is suspended; remove the suspension from its propagation policy", name)
		case applied != nil && applied.Status == metav1.ConditionFalse:
			return notApplied(applied.Message)
		}
	}
	if binding := cp.bindings[key]; binding != nil {
		return cp.bindingBlocker(m, binding)
	}
	return nil
}

func (cp *ControlPlane) bindingBlocker(m member, binding *workv1alpha2.ResourceBinding) *blocker {
	name, spec, status := cluster.KeyOf(binding), &binding.Spec, statusOn(binding, m.Name)
	// Karmada takes these off when no policy selects the object.
	claim := cmp.Or(binding.Labels[policyv1alpha1.PropagationPolicyPermanentIDLabel],
		binding.Labels[policyv1alpha1.ClusterPropagationPolicyPermanentIDLabel],
		binding.Annotations[policyv1alpha1.PropagationPolicyNameAnnotation],
		binding.Annotations[policyv1alpha1.ClusterPropagationPolicyAnnotation])
	switch {
	case spec.Suspension != nil && m.suspendedBy(&spec.Suspension.Suspension):
		return block(finding.Fail, "%s is suspended; remove the suspension from its propagation policy", name)
	case status != nil && !status.Applied && status.AppliedMessage != "": // an untried Work has no message
		return notApplied(status.AppliedMessage)
	case status == nil && !cp.listed(cluster.Work) && meta.IsStatusConditionTrue(binding.Status.Conditions, workv1alpha2.Scheduled):
		return block(finding.Warn, "%s shows no Work for it, as when an override fails; see that binding's Events", name)
	case isRequired(binding, m.Name):
		return nil
	case claim == "":
		return unselected(finding.Fail)
	case !includes(spec.Clusters, m.Name):
		return block(finding.Warn, "%s no longer places it there; check its policy's placement", name)
	default:
		return m.evictedFrom(spec.Placement)
	}
}

// policyBlocker goes by the policies, for a Secret that has a Work and whose ResourceBinding was not read.
func (cp *ControlPlane) policyBlocker(m member, secret *corev1.Secret, copied metav1.Object) *blocker {
	// The original may have more labels than cert-manager gave it, and its copies show them.
	var p *policy
	manifest := cp.work(m.Name, cluster.KeyOf(secret)).manifest
	if manifest != nil {
		p = cp.claimant(&corev1.Secret{ObjectMeta: manifest.ObjectMeta})
	}
	if p == nil && copied != nil {
		p = cp.claimant(&corev1.Secret{ObjectMeta: meta.AsPartialObjectMetadata(copied).ObjectMeta})
	}
	if p == nil {
		p = cp.claimant(secret)
	}
	if p != nil && m.suspendedBy(p.spec.Suspension) {
		return suspended(p)
	}
	switch asDependency := cp.sendsAsDependency(secret.Namespace); {
	case !cp.listed(cluster.PropagationPolicy) || !cp.listed(cluster.ClusterPropagationPolicy) || asDependency == surely:
		return nil
	case p == nil && (asDependency == maybe || (manifest == nil && copied == nil)):
		return unselected(finding.Warn)
	case p == nil:
		return unselected(finding.Fail)
	case m.placedBy(&p.spec.Placement) == never:
		return block(finding.Warn, "%s no longer places it there; add this member to its placement", p)
	default:
		return m.evictedFrom(&p.spec.Placement)
	}
}

// sendsAsDependency says whether propagateDeps can send a namespace's Secrets. Karmada knows those
// of workloads and Ingresses, but those of a Gateway or a Certificate only with a custom interpreter.
func (cp *ControlPlane) sendsAsDependency(namespace string) (sends likelihood) {
	usesSecrets := func(selector policyv1alpha1.ResourceSelector) bool {
		group, _, _ := strings.Cut(selector.APIVersion, "/")
		return group != gwapi.GroupName && group != cmapi.SchemeGroupVersion.Group && selector.Kind != string(cluster.Secret)
	}
	for _, p := range slices.Concat(cp.withDependencies[namespace], cp.withDependencies[""]) {
		if slices.ContainsFunc(p.selectors, usesSecrets) {
			return surely
		}
		sends = maybe
	}
	return sends
}

// blockedFrom returns nil unless a policy that places an object on the member cannot get it there.
func (m member) blockedFrom(p *policy) *blocker {
	if m.suspendedBy(p.spec.Suspension) {
		return suspended(p)
	}
	if taint := m.untoleratedTaint(&p.spec.Placement, corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute); taint != nil {
		return block(finding.Fail,
			"%s does not tolerate its taint %s; remove the taint, or add to clusterTolerations", p, taint.ToString())
	}
	return nil
}

// evictedFrom is only a Warn, since Karmada evicts only with its Failover feature on.
func (m member) evictedFrom(placement *policyv1alpha1.Placement) *blocker {
	if taint := m.untoleratedTaint(placement, corev1.TaintEffectNoExecute); taint != nil {
		return block(finding.Warn,
			"its taint %s may evict it; remove the taint, or add to clusterTolerations", taint.ToString())
	}
	return nil
}

func (m member) notReady() *blocker {
	ready := meta.FindStatusCondition(m.Status.Conditions, clusterv1alpha1.ClusterConditionReady)
	if ready != nil && ready.Status != metav1.ConditionTrue {
		return block(finding.Warn, "Karmada finds it not Ready (%s); restore its link to the control plane", ready.Reason)
	}
	return nil
}
