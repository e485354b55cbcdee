package fleet

import (
	"context"
	"maps"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// A Delivery says how a Secret gets from the control plane to a member.
type Delivery int

// The deliveries.
const (
	// DeliveryUnknown means that the Works could not be read.
	DeliveryUnknown Delivery = iota
	// Delivered has a Work, and nothing shows that it has stopped.
	Delivered
	// Awaited is not issued yet, and a propagation policy is waiting for it.
	Awaited
	// Obstructed would be delivered, but the member has a Secret of its own by that name.
	Obstructed
	// Undelivered has neither a Work nor a policy in waiting.
	Undelivered
	// Stopped has a Work or a policy, but its next version will not arrive. DeliveryStopped says why.
	Stopped
)

// Delivery says whether Karmada brings a Secret to the member.
func (f *Fleet) Delivery(ctx context.Context, member *Cluster, name types.NamespacedName) Delivery {
	delivery, _ := f.delivery(ctx, member, name)
	return delivery
}

// DeliveryStopped gives the finding for a Secret whose Delivery is Stopped.
func (f *Fleet) DeliveryStopped(
	ctx context.Context, member *Cluster, name types.NamespacedName,
) (finding.Finding, bool) {
	delivery, s := f.delivery(ctx, member, name)
	if delivery != Stopped {
		return finding.Finding{}, false
	}
	return s.finding("renewals of Secret " + name.String()), true
}

func (f *Fleet) delivery(ctx context.Context, member *Cluster, name types.NamespacedName) (Delivery, *stoppage) {
	local, _ := member.Secret(ctx, name) // one that cannot be read proves nothing
	if f.karmada.works == nil {
		if local != nil && certmanager.Propagated(local) {
			return Delivered, nil
		}
		return DeliveryUnknown, nil
	}
	delivery, s := f.dispatch(member, name, local)
	if delivery != Undelivered && local != nil && !certmanager.Propagated(local) {
		return Obstructed, nil
	}
	return delivery, s
}

// dispatch is the control plane's side of a delivery.
func (f *Fleet) dispatch(member *Cluster, name types.NamespacedName, local metav1.Object) (Delivery, *stoppage) {
	cert := f.ControlPlane.Issuing(name)
	expected := expectedSecret(name, cert)
	w, sent := f.karmada.work(member, keyOf(secretKind, expected))
	if sent {
		if s := f.secretStoppage(member, w, expected, local); s != nil {
			return Stopped, s
		}
		return Delivered, nil
	}

	p := f.karmada.claimant(expected)
	if p == nil || !f.surelyPlaces(p, member) {
		if neverIssued(cert) && f.followsIngress(member, name) {
			return Awaited, nil
		}
		return Undelivered, nil
	}
	if s := f.policyStoppage(member, p); s != nil {
		return Stopped, s
	}
	if neverIssued(cert) {
		return Awaited, nil
	}
	return Undelivered, nil
}

// expectedSecret is the metadata that cert-manager gives a Certificate's Secret. The Certificate may be nil.
func expectedSecret(name types.NamespacedName, cert *cmapi.Certificate) *metav1.PartialObjectMetadata {
	labels := map[string]string{cmapi.PartOfCertManagerControllerLabelKey: "true"}
	if cert != nil && cert.Spec.SecretTemplate != nil {
		maps.Copy(labels, cert.Spec.SecretTemplate.Labels)
	}
	return &metav1.PartialObjectMetadata{
		TypeMeta:   metav1.TypeMeta{APIVersion: corev1.SchemeGroupVersion.String(), Kind: secretKind},
		ObjectMeta: metav1.ObjectMeta{Namespace: name.Namespace, Name: name.Name, Labels: labels},
	}
}

// neverIssued reports whether a Certificate's Secret is still to come. Until it does, there can be no Work.
func neverIssued(cert *cmapi.Certificate) bool {
	return cert != nil && cert.Status.NotAfter == nil &&
		certmanager.Condition(cert, cmapi.CertificateConditionReady) == nil
}

// followsIngress reports whether propagateDeps sends a Secret after an Ingress that the member gets.
func (f *Fleet) followsIngress(member *Cluster, secret types.NamespacedName) bool {
	for _, ingress := range f.karmada.ingresses[secret] {
		p := f.karmada.claimant(&metav1.PartialObjectMetadata{
			TypeMeta:   metav1.TypeMeta{APIVersion: networkingv1.SchemeGroupVersion.String(), Kind: ingressKind},
			ObjectMeta: ingress.ObjectMeta,
		})
		if p != nil && p.spec.PropagateDeps && f.Sends(member, ingressKind, ingress) {
			return true
		}
	}
	return false
}
