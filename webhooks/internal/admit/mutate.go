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
	"github.com/certfence/certfence/policy/attempt"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/stored"
	"github.com/certfence/certfence/webhooks/internal/metrics"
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
			changes.restoreManager(a.OldObject.Metadata.ManagedFields, a.Object.Metadata.ManagedFields)
		}
	}
	if a.engine.ChecksPreflight() {
		if wanted := a.stampFor(ctx, cert, old); wanted != stored.ReadPreflight(cert.Annotations) {
			changes.annotate(cert.Annotations, wanted.Annotations())
		}
	}
	changes.addTo(&a.response)
}

// redirectIssuer runs on updates too, since the shim puts its own issuer back with each one.
func (a *admission) redirectIssuer(ctx context.Context, cert, old *cmapi.Certificate) *cmapi.Certificate {
	if a.engine.Policy.Topology.Redirect.Issuer == nil {
		return cert
	}
	record, ok := a.judge(ctx, subjectOf(old, policy.TopologyCheck), itself(cert))
	if !ok || record.Certificate.Spec.IssuerRef == cert.Spec.IssuerRef {
		return cert
	}
	if old == nil || old.Spec.IssuerRef != record.Certificate.Spec.IssuerRef {
		a.report(record)
	}
	return record.Certificate
}

func subjectOf(old *cmapi.Certificate, check policy.Check) engine.Subject {
	if old == nil {
		return engine.Subject{Stage: attempt.CertificateCreate, Only: check}
	}
	return engine.Subject{Stage: attempt.CertificateUpdate, Old: old, Only: check}
}

// sameOrder reports whether two Certificates ask the same issuer for the same names.
func sameOrder(a, b *cmapi.Certificate) bool {
	return certmanager.IssuerOf(a) == certmanager.IssuerOf(b) && slices.Equal(certmanager.Names(a), certmanager.Names(b))
}

// stampFor asks DNS only about a new order, so that applying an unchanged Certificate shows no drift.
func (a *admission) stampFor(ctx context.Context, cert, old *cmapi.Certificate) stored.Preflight {
	if old != nil && sameOrder(old, cert) {
		given, before := stored.ReadPreflight(cert.Annotations), stored.ReadPreflight(old.Annotations)
		switch {
		// Forging our field manager gains nothing: the refresher sees the write, and replaces it.
		case given == before, a.Options.FieldManager == stored.FieldManager:
			return given
		case before != stored.Preflight{}:
			return before
		}
	}
	record, _ := a.evaluate(ctx, subjectOf(old, policy.PreflightCheck), itself(cert), a.webhooks.View(ctx))
	record.Later = true
	if record.Reason == finding.NotSynced {
		a.failOpen(metrics.NotSynced, record.Cause.String())
	} else {
		a.report(record)
	}
	return stored.PreflightOf(record.Outcome)
}

// mutateChallenge redirects to a Gateway. A Challenge's spec is immutable, so nothing can undo this.
func (a *admission) mutateChallenge(ctx context.Context) {
	target := a.engine.Policy.Topology.Redirect.Gateway
	if target == nil {
		return
	}
	challenge := a.Object.challenge(a.Namespace)
	record, ok := a.judgeChallenge(ctx, challenge)
	if !ok || record.Action != policy.Redirect {
		return
	}
	if record.Does == policy.Redirect {
		const parents = "/spec/solver/http01/gatewayHTTPRoute/parentRefs"
		var changes patch
		if parent := attempt.ParentRef(target, a.Namespace); record.Verdict == finding.Fail {
			changes.set(parents, []gwapi.ParentReference{parent})
		} else {
			changes.set(parents+"/-", parent) // its own parents may work, so they stay
		}
		changes.addTo(&a.response)
	}
	a.report(record)
}
