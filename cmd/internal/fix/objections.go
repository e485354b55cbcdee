package fix

import (
	"context"
	"errors"
	"slices"
	"strings"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	workv1alpha2 "github.com/karmada-io/karmada/pkg/apis/work/v1alpha2"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/karmada"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/attempt"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
)

// objectTo gives nil only if the member cannot or must not issue any of the
// request's Certificates, and the control plane issues and delivers all of them.
func (p *planner) objectTo(ctx context.Context, member *fleet.Cluster, r *request) *why {
	if r.unpredicted != "" {
		return because(issuesLocally, "%s", r.unpredicted)
	}
	e := p.engine(member)
	for _, cert := range r.certs {
		subject := engine.Subject{Certificate: cert, Only: policy.TopologyCheck}
		if !exists(member, cert) {
			subject.Stage = attempt.Predicted
		}
		ruling := e.Evaluate(ctx, subject, member.View(ctx)).Topology
		if objection := objectToStopping(cert, ruling); objection != nil {
			return objection
		}
		r.reasons[cert] = ruling.Reason
	}
	if objection := p.objectToOwner(member, r); objection != nil {
		return objection
	}
	for _, cert := range r.certs {
		objection := p.objectToIssuance(cert)
		if objection == nil {
			objection = p.objectToDelivery(ctx, member, secretOf(cert))
		}
		if objection != nil {
			return objection
		}
	}
	return nil
}

// engine judges by the member's policy, whatever its mode and its shims: those only say what the webhook does.
func (p *planner) engine(member *fleet.Cluster) engine.Engine {
	adjusted := *member.Policy
	adjusted.Topology.Mode = policy.Enforce
	adjusted.Topology.Shims = []policy.Shim{policy.GatewayShim, policy.IngressShim}
	if adjusted.Topology.Action == policy.Reject {
		// Either stops the Certificate, and Hold is decided without reading its siblings.
		adjusted.Topology.Action = policy.Hold
	}
	return engine.Engine{Role: policy.Member, Policy: &adjusted, Now: p.now}
}

// objectToStopping gives nil if the member's policy would stop the Certificate.
func objectToStopping(cert *cmapi.Certificate, ruling *engine.Ruling) *why {
	switch {
	case ruling.Verdict != finding.Fail:
		return because(issuesLocally, "Certificate %s may issue here (%s)", cert.Name, ruling.Reason)
	case ruling.Action == policy.Redirect || ruling.Deferred:
		return because(issuesLocally, "the member's policy redirects Certificate %s, so that it issues here", cert.Name)
	case ruling.Action == policy.Allow:
		return because(spared, "Certificate %s fails with %s, but %s", cert.Name, ruling.Reason, ruling.Spared)
	default:
		return nil
	}
}

// objectToOwner asks whether an override on this control plane would take the annotation off, and do no harm.
func (p *planner) objectToOwner(member *fleet.Cluster, r *request) *why {
	annotations := r.owner.GetAnnotations()
	template := p.fleet.ControlPlane.Store.Get(r.key)
	if template == nil && !p.fleet.ControlPlane.Lists(r.key.Kind, r.key.Namespace) {
		return because(unreadable, "it is not known whether the control plane has this %s", r.key.Kind)
	}
	if template == nil || !isCopyOf(r.owner, template) || !p.fleet.Sends(member, string(r.key.Kind), r.owner) {
		return because(notFromControlPlane,
			"the control plane does not propagate this %s, so no override reaches it", r.key.Kind)
	}
	active := activeTriggers(r.key.Kind, r.owner)
	managed, recorded := annotations[workv1alpha2.ManagedAnnotation]
	for _, key := range active {
		if recorded && !slices.Contains(strings.Split(managed, ","), key) {
			return because(notFromControlPlane,
				"the annotation %s was added on the member, where no override removes it", key)
		}
	}
	if r.gateway != nil && annotated(cluster.Gateway, r.gateway) {
		return because(inheritsIssuer,
			"without its own annotation it would inherit that of Gateway %s; run fix again once that is off",
			client.ObjectKeyFromObject(r.gateway))
	}
	if len(active) == 0 {
		return nil // no override is needed
	}
	return p.objectToOverriding(member, r.key, r.owner)
}

func isCopyOf(copied, template metav1.Object) bool {
	uid := types.UID(copied.GetAnnotations()[workv1alpha2.ResourceTemplateUIDAnnotation])
	return certmanager.Propagated(copied) && (uid == "" || uid == template.GetUID())
}

// objectToOverriding asks whether anything on the control plane stands in an override's way.
func (p *planner) objectToOverriding(member *fleet.Cluster, owner cluster.Key, copied metav1.Object) *why {
	if objection := p.objectToConflict(member, owner); objection != nil {
		return objection
	}
	template := p.fleet.ControlPlane.Store.Get(owner)
	if template == nil {
		return nil
	}
	if f, stopped := p.fleet.Karmada.UpdatesStopped(member.KarmadaName, template); stopped {
		return &why{deliveryStopped, f.Message}
	}
	return nil
}

func secretOf(cert *cmapi.Certificate) types.NamespacedName {
	return types.NamespacedName{Namespace: cert.Namespace, Name: cert.Spec.SecretName}
}

// objectToIssuance asks whether the control plane issues and renews an equal certificate.
func (p *planner) objectToIssuance(cert *cmapi.Certificate) *why {
	issuing := p.fleet.ControlPlane.Issuing(secretOf(cert))
	if issuing == nil || issuing.DeletionTimestamp != nil {
		return because(notIssuedByControlPlane, "no Certificate on the control plane issues Secret %s", secretOf(cert))
	}
	issued := certmanager.Names(issuing)
	for _, name := range certmanager.Names(cert) {
		if !slices.ContainsFunc(issued, func(other string) bool { return certmanager.Covers(other, name) }) {
			return because(notIssuedByControlPlane,
				"the control plane's Certificate %s does not cover %s", issuing.Name, name)
		}
	}
	if renewal := issuing.Spec.Renewal; renewal != nil && renewal.Policy == cmapi.CertificateRenewalPolicyDisabled {
		return because(notIssuedByControlPlane,
			"the control plane never renews Certificate %s, whose renewal.policy is Disabled", issuing.Name)
	}
	if notAfter := issuing.Status.NotAfter; notAfter != nil && notAfter.Time.Before(p.now) {
		return because(notIssuedByControlPlane,
			"the control plane's Certificate %s has expired without being renewed", issuing.Name)
	}
	return nil
}

// objectToDelivery asks whether a Secret and its renewals reach the member.
func (p *planner) objectToDelivery(ctx context.Context, member *fleet.Cluster, secret types.NamespacedName) *why {
	if _, err := member.Secret(ctx, secret); err != nil && !errors.Is(err, fleet.ErrNoSecretsInDump) {
		return because(unreadable, "Secret %s could not be checked: %v", secret, err)
	}
	switch d := p.fleet.Delivery(ctx, member, secret); d.State {
	case karmada.Delivered, karmada.Awaited:
		return nil
	case karmada.Stopped:
		return &why{deliveryStopped, d.Finding.Message}
	case karmada.Obstructed:
		return because(secretNotPropagated, "the member has a Secret %s of its own, which keeps Karmada's out", secret)
	case karmada.Unknown:
		return because(unreadable,
			"it is not known whether Secret %s is propagated: %v", secret, p.fleet.PropagationErr())
	default:
		return because(secretNotPropagated, "nothing is known to propagate Secret %s to this member", secret)
	}
}

// objectToShared leaves a request alone if it shares a Certificate with one that
// is left alone, whose shim would only make it again.
func objectToShared(requests []*request) {
	askedBy := map[types.NamespacedName][]*request{}
	for _, r := range requests {
		for _, cert := range r.certs {
			name := client.ObjectKeyFromObject(cert)
			askedBy[name] = append(askedBy[name], r)
		}
	}
	// A request that is left alone here can in turn share another Certificate.
	queue := filter(requests, func(r *request) bool { return r.objection != nil })
	for i := 0; i < len(queue); i++ {
		for _, cert := range queue[i].certs {
			for _, other := range askedBy[client.ObjectKeyFromObject(cert)] {
				if other.objection == nil {
					other.objection = because(sharedCertificate,
						"%s, which is left alone, also asks for Certificate %s", describe(queue[i].key), cert.Name)
					queue = append(queue, other)
				}
			}
		}
	}
}
