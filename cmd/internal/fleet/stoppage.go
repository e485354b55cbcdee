package fleet

import (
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

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// A stoppage is why Karmada does not update an object on a member, with the cure.
type stoppage struct {
	verdict finding.Verdict
	why     string
}

func stop(verdict finding.Verdict, format string, args ...any) *stoppage {
	return &stoppage{verdict, fmt.Sprintf(format, args...)}
}

func (s *stoppage) finding(what string) finding.Finding {
	verb := "do not"
	if s.verdict != finding.Fail {
		verb = "may not"
	}
	message := fmt.Sprintf("%s %s reach this member: %s", what, verb, s.why)
	return finding.Finding{Verdict: s.verdict, Reason: finding.DeliveryStopped, Message: cli.Clean(message)}
}

// UpdatesStopped gives the finding for an object that has a Work, but whose changes do not reach the member.
func (f *Fleet) UpdatesStopped(member *Cluster, kind string, object metav1.Object) (finding.Finding, bool) {
	key := keyOf(kind, object)
	w, sent := f.karmada.work(member, key)
	if !sent {
		return finding.Finding{}, false
	}
	s := workStoppage(w)
	switch binding := f.karmada.bindings[key]; {
	case s != nil:
	case binding != nil:
		s = f.bindingStoppage(member, binding)
	default:
		s = f.karmada.suspension(member, key.Kind, object)
	}
	if s == nil {
		return finding.Finding{}, false
	}
	return s.finding(fmt.Sprintf("changes to %s %s/%s", kind, key.Namespace, key.Name)), true
}

// suspension gives nil unless the policy that selects the object is suspended on the member.
func (k *karmada) suspension(member *Cluster, kind cluster.Kind, object metav1.Object) *stoppage {
	selected := meta.AsPartialObjectMetadata(object)
	selected.SetGroupVersionKind(kind.GroupVersionKind())
	if p := k.claimant(selected); p != nil && suspends(p.spec.Suspension, member) {
		return suspendedBy(p)
	}
	return nil
}

// secretStoppage gives nil unless something stops a Secret that has a Work. The member's copy may be nil.
func (f *Fleet) secretStoppage(
	member *Cluster, w work, expected *metav1.PartialObjectMetadata, local metav1.Object,
) *stoppage {
	s := workStoppage(w)
	if s != nil {
		return s
	}
	if binding := f.karmada.bindings[keyOf(secretKind, expected)]; binding != nil {
		s = f.bindingStoppage(member, binding)
	} else {
		s = f.inferStoppage(member, w, expected, local)
	}
	if s != nil {
		return s
	}
	registration := f.registration(member)
	if registration == nil {
		return nil
	}
	ready := meta.FindStatusCondition(registration.Status.Conditions, clusterv1alpha1.ClusterConditionReady)
	if ready != nil && ready.Status != metav1.ConditionTrue {
		return stop(finding.Warn, "Karmada finds it not Ready (%s); restore its link to the control plane", ready.Reason)
	}
	return nil
}

// workStoppage reads a Work. Only a dump has its spec and status.
func workStoppage(w work) *stoppage {
	name := w.Namespace + "/" + w.Name
	applied := meta.FindStatusCondition(w.Status.Conditions, workv1alpha1.WorkApplied)
	suspended := ptr.Deref(w.Spec.SuspendDispatching, false) ||
		meta.IsStatusConditionFalse(w.Status.Conditions, workv1alpha1.WorkDispatching)
	switch {
	case w.DeletionTimestamp != nil:
		return stop(finding.Fail, "Work %s is being deleted; place it on this member in its propagation policy", name)
	case suspended:
		return stop(finding.Fail, "Work %s is suspended; remove the suspension from its propagation policy", name)
	case applied != nil && applied.Status == metav1.ConditionFalse:
		return notApplied(applied.Message)
	default:
		return nil
	}
}

func notApplied(message string) *stoppage {
	return stop(finding.Fail, "Karmada cannot apply its Work, and says %q; mend that, and Karmada tries again", message)
}

func outlivedPolicy(verdict finding.Verdict) *stoppage {
	return stop(verdict,
		"its Work remains, but no propagation policy selects it any more; select it in a PropagationPolicy")
}

// bindingStoppage reads a ResourceBinding, which has the state of its Works without their contents.
func (f *Fleet) bindingStoppage(member *Cluster, binding *workv1alpha2.ResourceBinding) *stoppage {
	name := binding.Namespace + "/" + binding.Name
	if suspension := binding.Spec.Suspension; suspension != nil && suspends(&suspension.Suspension, member) {
		return stop(finding.Fail,
			"ResourceBinding %s is suspended; remove the suspension from its propagation policy", name)
	}
	for _, status := range binding.Status.AggregatedStatus {
		// A Work that has not been tried yet has no message.
		if status.ClusterName == member.KarmadaName && !status.Applied && status.AppliedMessage != "" {
			return notApplied(status.AppliedMessage)
		}
	}
	isMember := func(target workv1alpha2.TargetCluster) bool { return target.Name == member.KarmadaName }
	for _, dependent := range binding.Spec.RequiredBy {
		if slices.ContainsFunc(dependent.Clusters, isMember) {
			return nil // propagateDeps needs no policy of the object's own
		}
	}
	if !isClaimed(binding) {
		return outlivedPolicy(finding.Fail)
	}
	if !slices.ContainsFunc(binding.Spec.Clusters, isMember) {
		return stop(finding.Warn, "ResourceBinding %s no longer places it there; check its policy's placement", name)
	}
	return f.eviction(member, binding.Spec.Placement)
}

// isClaimed reports whether a policy owns the binding. Karmada removes these when it no longer does.
func isClaimed(binding *workv1alpha2.ResourceBinding) bool {
	return binding.Labels[policyv1alpha1.PropagationPolicyPermanentIDLabel] != "" ||
		binding.Labels[policyv1alpha1.ClusterPropagationPolicyPermanentIDLabel] != "" ||
		binding.Annotations[policyv1alpha1.PropagationPolicyNameAnnotation] != "" ||
		binding.Annotations[policyv1alpha1.ClusterPropagationPolicyAnnotation] != ""
}

// inferStoppage goes by the policies, where the Secret's binding is not known.
func (f *Fleet) inferStoppage(
	member *Cluster, w work, expected *metav1.PartialObjectMetadata, local metav1.Object,
) *stoppage {
	k := &f.karmada
	p := k.claimantOfCopies(w, expected, local)
	if p != nil && suspends(p.spec.Suspension, member) {
		return suspendedBy(p)
	}
	withDependencies := slices.DeleteFunc(slices.Concat(k.policies[expected.Namespace], k.policies[""]),
		func(p *propagationPolicy) bool { return !p.spec.PropagateDeps })
	switch {
	case !k.policiesKnown, slices.ContainsFunc(withDependencies, selectsUsersOfSecrets):
		return nil
	case p == nil && len(withDependencies) > 0:
		return outlivedPolicy(finding.Warn) // a custom interpreter may send it after its Gateway
	case p == nil && w.manifest == nil && local == nil:
		return outlivedPolicy(finding.Warn) // the Secret may have labels that we cannot see
	case p == nil:
		return outlivedPolicy(finding.Fail)
	case !f.MayTarget(p.spec.Placement.ClusterAffinity, member):
		return stop(finding.Warn, "%s no longer places it there; add this member to its placement", p)
	default:
		return f.eviction(member, &p.spec.Placement)
	}
}

// selectsUsersOfSecrets is false of a policy for kinds whose Secrets Karmada does not know by itself.
func selectsUsersOfSecrets(p *propagationPolicy) bool {
	return slices.ContainsFunc(p.spec.ResourceSelectors, func(selector policyv1alpha1.ResourceSelector) bool {
		group, _, _ := strings.Cut(selector.APIVersion, "/")
		return group != gwapi.GroupName && group != cmapi.SchemeGroupVersion.Group && selector.Kind != secretKind
	})
}

// claimantOfCopies tries the labels of each copy of a Secret that was read, since the original is not read.
func (k *karmada) claimantOfCopies(
	w work, expected *metav1.PartialObjectMetadata, local metav1.Object,
) *propagationPolicy {
	var copies []metav1.Object
	if w.manifest != nil {
		copies = append(copies, w.manifest)
	}
	if local != nil {
		copies = append(copies, local)
	}
	for _, seen := range append(copies, expected) {
		secret := *expected
		secret.Labels, secret.Annotations = seen.GetLabels(), seen.GetAnnotations()
		if p := k.claimant(&secret); p != nil {
			return p
		}
	}
	return nil
}

// policyStoppage gives nil unless a policy that places an object on the member will not get it there.
func (f *Fleet) policyStoppage(member *Cluster, p *propagationPolicy) *stoppage {
	if suspends(p.spec.Suspension, member) {
		return suspendedBy(p)
	}
	taint := untoleratedTaint(f.registration(member), &p.spec.Placement,
		corev1.TaintEffectNoSchedule, corev1.TaintEffectNoExecute)
	if taint != nil {
		return stop(finding.Fail,
			"%s does not tolerate its taint %s; remove the taint, or add to clusterTolerations", p, taint.ToString())
	}
	return nil
}

func suspendedBy(p *propagationPolicy) *stoppage {
	return stop(finding.Fail, "%s is suspended; remove its suspension", p)
}

// eviction is only a Warn, since Karmada evicts only with its Failover feature on.
func (f *Fleet) eviction(member *Cluster, placement *policyv1alpha1.Placement) *stoppage {
	taint := untoleratedTaint(f.registration(member), placement, corev1.TaintEffectNoExecute)
	if taint == nil {
		return nil
	}
	return stop(finding.Warn,
		"its taint %s may evict it; remove the taint, or add to clusterTolerations", taint.ToString())
}
