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

// A Delivery says how a Secret gets from the control plane to a member.
type Delivery struct {
	State State
	// Finding says why it has Stopped.
	Finding finding.Finding
}

// A State is that of a Delivery.
type State int

// The states.
const (
	// Unknown means that neither the Works nor the ResourceBindings could be read.
	Unknown State = iota
	// Delivered is sent, and nothing shows that it has stopped.
	Delivered
	// Awaited is not issued yet, and a propagation policy is waiting for it.
	Awaited
	// Obstructed would be delivered, but the member has a Secret of its own by that name.
	Obstructed
	// Undelivered is not sent, and no policy is waiting for it.
	Undelivered
	// Stopped has been sent or selected, but its next version will not arrive.
	Stopped
)

// KnowsDeliveries reports whether the Works or the ResourceBindings were read.
func (cp *ControlPlane) KnowsDeliveries() bool {
	return cp.listed("Work") || cp.listed("ResourceBinding")
}

// Sends reports whether Karmada sends an object to a member. It goes by the Works, or else by the
// ResourceBindings, or else by the annotation on the member's copy.
func (cp *ControlPlane) Sends(member string, key cluster.Key, copied metav1.Object) bool {
	switch binding := cp.bindings[key]; {
	case cp.listed("Work"):
		return cp.work(member, key).Work != nil
	case cp.listed("ResourceBinding"):
		return binding != nil &&
			(includes(binding.Spec.Clusters, member) || isRequired(binding, member) || statusOn(binding, member) != nil)
	default:
		return copied != nil && certmanager.Propagated(copied)
	}
}

// Delivery says whether the Secret of a control plane's Certificate reaches a member. The member's copy may be nil.
func (cp *ControlPlane) Delivery(member string, cert *cmapi.Certificate, copied metav1.Object) Delivery {
	secret, m := secretOf(cert), cp.member(member)
	key := cluster.KeyOf(secret)
	state, stop := Delivered, (*blocker)(nil)
	switch sent := cp.Sends(member, key, copied); {
	case !cp.KnowsDeliveries() && !sent:
		return Delivery{State: Unknown}
	case !cp.KnowsDeliveries():
	case sent:
		stop = cp.workBlocker(m, key)
		if cp.bindings[key] == nil {
			stop = cmp.Or(stop, cp.policyBlocker(m, secret, copied))
		}
		stop = cmp.Or(stop, m.notReady())
	default:
		state, stop = cp.unsent(m, cert, secret)
	}
	switch {
	case (state != Undelivered || stop != nil) && copied != nil && !certmanager.Propagated(copied):
		return Delivery{State: Obstructed}
	case stop != nil:
		return Delivery{Stopped, stop.finding("renewals of " + Describe(key))}
	default:
		return Delivery{State: state}
	}
}

// unsent is for a Secret that has no Work, as it cannot until it has been issued.
func (cp *ControlPlane) unsent(m member, cert *cmapi.Certificate, secret *corev1.Secret) (State, *blocker) {
	placed, stop := false, (*blocker)(nil)
	if p := cp.claimant(secret); p != nil && m.placedBy(&p.spec.Placement) == surely {
		placed, stop = true, m.blockedFrom(p)
	}
	for _, ingress := range cp.ingresses[cluster.KeyOf(secret)] {
		p := cp.claimant(ingress)
		placed = placed || (p != nil && p.spec.PropagateDeps && cp.Sends(m.Name, cluster.KeyOf(ingress), nil))
	}
	if placed && cert.Status.NotAfter == nil && certmanager.Condition(cert, cmapi.CertificateConditionReady) == nil {
		return Awaited, stop
	}
	return Undelivered, stop
}

// UpdatesStopped returns a finding if changes to an object that was sent no longer reach the member.
func (cp *ControlPlane) UpdatesStopped(member string, template client.Object) (f finding.Finding, stopped bool) {
	m, key := cp.member(member), cluster.KeyOf(template)
	stop := cp.workBlocker(m, key)
	if p := cp.claimant(template); stop == nil && p != nil && m.suspendedBy(p.spec.Suspension) {
		stop = suspended(p)
	}
	if stop == nil {
		return f, false
	}
	return stop.finding("changes to " + Describe(key)), true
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
