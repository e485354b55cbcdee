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

	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/issuance"
)

// The reasons for leaving something alone.
const (
	unreadable              = "Unreadable"
	issuesLocally           = "IssuesLocally"
	spared                  = "SparedByPolicy"
	notFromControlPlane     = "NotFromControlPlane"
	inheritsIssuer          = "InheritsIssuer"
	notIssuedByControlPlane = "NotIssuedByControlPlane"
	secretNotPropagated     = "SecretNotPropagated"
	sharedCertificate       = "SharedCertificate"
)

// issuerAnnotations set the shim going.
var issuerAnnotations = []string{cmapi.IngressClusterIssuerNameAnnotationKey, cmapi.IngressIssuerNameAnnotationKey}

func annotated(object metav1.Object) bool {
	return slices.ContainsFunc(issuerAnnotations, func(key string) bool {
		_, found := object.GetAnnotations()[key]
		return found
	})
}

// objectTo gives nil only if the member cannot or must not issue any of the
// request's Certificates, and the control plane will see to all of them.
func (p *planner) objectTo(ctx context.Context, member *fleet.Cluster, r request) *objection {
	for _, cert := range r.certs {
		if o := p.objectToStopping(ctx, member, cert); o != nil {
			return o
		}
	}
	if o := p.objectToOverride(member, r.host); o != nil {
		return o
	}
	for _, cert := range r.certs {
		if o := p.objectToRelying(ctx, member, cert); o != nil {
			return o
		}
	}
	return nil
}

// objectToStopping asks whether the Certificate is doomed.
func (p *planner) objectToStopping(ctx context.Context, member *fleet.Cluster, cert *cmapi.Certificate) *objection {
	switch decision := p.judge(ctx, member, cert); {
	case decision.Verdict != policy.Fail:
		return object(issuesLocally, "Certificate %s may issue here (%s)", cert.Name, decision.Reason)
	case decision.Action == policy.Redirect:
		return object(issuesLocally, "the member's policy redirects Certificate %s, so that it issues here", cert.Name)
	case decision.Spared != "":
		return object(spared, "Certificate %s fails with %s, but %s", cert.Name, decision.Reason, decision.Spared)
	default:
		return nil
	}
}

// objectToOverride asks whether an override on this control plane would take the annotation off.
func (p *planner) objectToOverride(member *fleet.Cluster, host *issuance.Host) *objection {
	annotations := host.GetAnnotations()
	template := issuance.FindHost(p.fleet.ControlPlane.Store.View(), host.Kind, host.GetNamespace(), host.GetName())
	copiedFrom := types.UID(annotations[workv1alpha2.ResourceTemplateUIDAnnotation])
	if template == nil || !issuance.Propagated(host) || !p.fleet.Sends(member, host.Kind, host) || copiedFrom != "" && copiedFrom != template.GetUID() {
		return object(notFromControlPlane, "the control plane does not propagate this %s, so no override reaches it", host.Kind)
	}
	for _, key := range issuerAnnotations {
		_, found := annotations[key]
		managed, recorded := annotations[workv1alpha2.ManagedAnnotation]
		if found && recorded && !slices.Contains(strings.Split(managed, ","), key) {
			return object(notFromControlPlane, "the annotation %s was added on the member, where no override removes it", key)
		}
	}
	if host.Kind == issuance.ListenerSetKind && host.Gateway != nil && annotated(host.Gateway) {
		return object(inheritsIssuer, "without its own annotation it would inherit that of %s; run fix again once that is off", host.GatewayRef)
	}
	return nil
}

// objectToRelying asks whether the member gets an equal certificate from the control plane.
func (p *planner) objectToRelying(ctx context.Context, member *fleet.Cluster, cert *cmapi.Certificate) *objection {
	secret := types.NamespacedName{Namespace: cert.Namespace, Name: cert.Spec.SecretName}
	issuing := p.fleet.ControlPlane.Issuing(secret)
	if issuing == nil || issuing.DeletionTimestamp != nil {
		return object(notIssuedByControlPlane, "no Certificate on the control plane issues Secret %s", secret)
	}
	for _, name := range issuance.Names(cert) {
		if !slices.ContainsFunc(issuance.Names(issuing), func(issued string) bool { return fleet.Covers(issued, name) }) {
			return object(notIssuedByControlPlane, "the control plane's Certificate %s does not cover %s", issuing.Name, name)
		}
	}
	if _, err := member.Secret(ctx, secret); err != nil && !errors.Is(err, fleet.ErrNoSecretsInDump) {
		return object(unreadable, "Secret %s could not be checked: %v", secret, err)
	}
	switch p.fleet.Delivery(ctx, member, secret) {
	case fleet.Delivered, fleet.Awaited:
		return nil
	case fleet.Obstructed:
		return object(secretNotPropagated, "the member has a Secret %s of its own, which keeps Karmada's out", secret)
	case fleet.DeliveryUnknown:
		return object(unreadable, "it is not known whether Secret %s is propagated: %v", secret, p.fleet.PropagationErr())
	default:
		return object(secretNotPropagated, "nothing is known to propagate Secret %s to this member", secret)
	}
}

// objectToShared spares a request that shares a Certificate with one that is
// left alone, whose shim would only make it again.
func objectToShared(requests []request, objections []*objection) {
	stays := map[types.NamespacedName]*issuance.Host{}
	for i, r := range requests {
		for _, cert := range r.certs {
			if objections[i] != nil {
				stays[types.NamespacedName{Namespace: cert.Namespace, Name: cert.Name}] = r.host
			}
		}
	}
	for i, r := range requests {
		for _, cert := range r.certs {
			if host := stays[types.NamespacedName{Namespace: cert.Namespace, Name: cert.Name}]; host != nil && objections[i] == nil {
				objections[i] = object(sharedCertificate, "%s, which is left alone, also asks for Certificate %s", fleet.Describe(host), cert.Name)
			}
		}
	}
}
