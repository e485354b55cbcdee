package admit

import (
	"context"
	"maps"
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	admissionv1 "k8s.io/api/admission/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/issuance"
	"github.com/certfence/certfence/policy/topology"
	"github.com/certfence/certfence/webhooks/internal/annotate"
	"github.com/certfence/certfence/webhooks/internal/audit"
	"github.com/certfence/certfence/webhooks/internal/metrics"
	"github.com/certfence/certfence/webhooks/internal/stamp"
)

func (a *admission) mutateCertificate(ctx context.Context) {
	var changes patch
	var old *cmapi.Certificate
	if a.Operation == admissionv1.Update {
		old = a.OldObject.certificate(a.Namespace)
	}
	given := a.Object.certificate(a.Namespace)
	cert := a.redirectIssuer(ctx, given, old)
	if ref := cert.Spec.IssuerRef; ref != given.Spec.IssuerRef {
		changes.set("/spec/issuerRef/group", ref.Group)
		changes.set("/spec/issuerRef/kind", ref.Kind)
		changes.set("/spec/issuerRef/name", ref.Name)
		if old != nil && equality.Semantic.DeepEqual(old.Spec, cert.Spec) && maps.Equal(old.Labels, cert.Labels) {
			changes.undoTouch(a.OldObject.Metadata.ManagedFields, a.Object.Metadata.ManagedFields)
		}
	}
	if a.engine.ChecksPreflight() {
		if wanted := a.stampFor(ctx, cert, old); wanted != stamp.On(cert.Annotations) {
			changes.annotate(cert.Annotations, wanted.Annotations())
		}
	}
	changes.addTo(&a.response)
}

// redirectIssuer runs on updates too, since the shim puts its own issuer back with each one.
func (a *admission) redirectIssuer(ctx context.Context, cert, old *cmapi.Certificate) *cmapi.Certificate {
	if !a.engine.RedirectsIssuers() {
		return cert
	}
	record, ok := a.judgedTopology(ctx, itself(cert), a.engine.Topology)
	if !ok || record.Action != policy.Redirect {
		return cert
	}
	redirected := a.engine.Redirected(cert, record.Decision)
	if old == nil || old.Spec.IssuerRef != redirected.Spec.IssuerRef {
		a.report(record)
	}
	return redirected
}

// stampFor asks DNS only about a new order, so that applying an unchanged Certificate shows no drift.
func (a *admission) stampFor(ctx context.Context, cert, old *cmapi.Certificate) stamp.Stamp {
	if old != nil && issuance.IssuerOf(old) == issuance.IssuerOf(cert) && slices.Equal(issuance.Names(old), issuance.Names(cert)) {
		given, before := stamp.On(cert.Annotations), stamp.On(old.Annotations)
		switch {
		// Whoever borrows our name gains nothing: the refresher sees the write, and replaces it.
		case given == before, a.Options.FieldManager == annotate.FieldManager:
			return given
		case before != stamp.Stamp{}:
			return before
		}
	}
	decision := a.preflight(ctx, cert, a.webhooks.View(ctx))
	if decision.Reason == policy.NotSynced {
		a.failOpen(metrics.NotSynced, decision.Cause.String())
	} else {
		a.report(audit.Record{
			Decision: decision, Check: audit.Preflight, Mode: a.engine.Policy.Preflight.Mode,
			Kind: cluster.Certificate, Certificate: cert, Later: true, DryRun: a.DryRun,
		})
	}
	return stamp.Of(decision.Outcome)
}

// mutateChallenge redirects to a Gateway. A Challenge's spec cannot change afterwards, so nothing fights this.
func (a *admission) mutateChallenge(ctx context.Context) {
	t := a.engine.Policy.Topology
	if t.Action != policy.Redirect || t.Redirect.Gateway == nil {
		return
	}
	record, ok := a.judgedChallenge(ctx)
	if !ok || record.Action != policy.Redirect {
		return
	}
	if enforced(record) {
		var changes patch
		changes.set("/spec/solver/http01/gatewayHTTPRoute/parentRefs", []gwapi.ParentReference{topology.RedirectedParent(t.Redirect.Gateway, a.Namespace)})
		changes.addTo(&a.response)
	}
	a.report(record)
}
