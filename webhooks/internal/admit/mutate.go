package admit

import (
	"context"
	"slices"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	admissionv1 "k8s.io/api/admission/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/stored"
	"github.com/certfence/certfence/policy/topology"
	"github.com/certfence/certfence/webhooks/internal/metrics"
)

// mutateCertificate annotates the Certificate with the preflight's verdict. It never changes the spec.
func (a *admission) mutateCertificate(ctx context.Context) {
	if !a.engine.ChecksPreflight() {
		return
	}
	var old *cmapi.Certificate
	if a.Operation == admissionv1.Update {
		old = a.OldObject.certificate(a.Namespace)
	}
	cert := a.Object.certificate(a.Namespace)
	if wanted := a.verdictFor(ctx, cert, old); wanted != stored.ReadPreflight(cert.Annotations) {
		var changes patch
		changes.annotate(cert.Annotations, wanted.Annotations())
		changes.addTo(&a.response)
	}
}

// sameOrder reports whether two Certificates ask the same issuer for the same names.
func sameOrder(a, b *cmapi.Certificate) bool {
	return certmanager.IssuerOf(a) == certmanager.IssuerOf(b) && slices.Equal(certmanager.Names(a), certmanager.Names(b))
}

// verdictFor asks DNS only about a new order, so that applying an unchanged Certificate shows no drift.
func (a *admission) verdictFor(ctx context.Context, cert, old *cmapi.Certificate) stored.Preflight {
	if old != nil && sameOrder(old, cert) {
		given, before := stored.ReadPreflight(cert.Annotations), stored.ReadPreflight(old.Annotations)
		switch {
		// Forging our field manager gains nothing: the leader sees the write, and replaces it.
		case given == before, a.Options.FieldManager == stored.FieldManager:
			return given
		case before != stored.Preflight{}:
			return before
		}
	}
	subject := engine.Subject{Stage: certmanager.CertificateCreate, Only: policy.PreflightCheck}
	if old != nil {
		subject.Stage = certmanager.CertificateUpdate
	}
	record, _ := a.evaluate(ctx, subject, itself(cert), a.webhooks.View(ctx))
	if record.Reason == finding.NotSynced {
		a.failOpen(metrics.NotSynced, record.Cause.String())
	} else {
		a.report(record)
	}
	return record.Annotations()
}

// mutateOrder redirects to an issuer. cert-manager finds a request's Order by its name, and never compares the spec.
func (a *admission) mutateOrder(ctx context.Context) {
	if a.engine.Policy.Topology.Redirect.Issuer == nil || !a.engine.ChecksTopology() {
		return
	}
	record, ok := a.decideOnOrder(ctx, policy.TopologyCheck)
	if !ok || record.Action != policy.Redirect {
		return
	}
	if record.Does == policy.Redirect {
		target, _ := certmanager.ACMEIssuer(record.Certificate, a.webhooks.View(ctx))
		if target == nil {
			return // the cache is behind, and /validate holds the Order until it has caught up
		}
		a.rewriteOrder(record.Certificate, target.GetSpec().ACME).addTo(&a.response)
	}
	a.report(record)
}

// rewriteOrder returns the changes that make the Order what cert-manager would have placed with the target.
func (a *admission) rewriteOrder(redirected *cmapi.Certificate, target *cmacme.ACMEIssuer) *patch {
	changes, order, ref := &patch{}, &a.Object.Spec, redirected.Spec.IssuerRef
	changes.set("/spec/issuerRef/group", ref.Group)
	changes.set("/spec/issuerRef/kind", ref.Kind)
	changes.set("/spec/issuerRef/name", ref.Name)
	var duration *metav1.Duration
	if target.EnableDurationFeature {
		duration = redirected.Spec.Duration
	}
	replace(changes, "/spec/duration", order.Duration, duration)
	replace(changes, "/spec/profile", order.Profile, target.Profile)
	// A CA refuses to replace a certificate that another CA or account ordered.
	replace(changes, "/spec/replaces", order.Replaces, "")
	return changes
}

// mutateChallenge redirects to a Gateway. A Challenge's spec is immutable, so nothing can undo this.
func (a *admission) mutateChallenge(ctx context.Context) {
	target := a.engine.Policy.Topology.Redirect.Gateway
	if target == nil {
		return
	}
	record, ok := a.decideOnChallenge(ctx)
	if !ok || record.Action != policy.Redirect {
		return
	}
	if record.Does == policy.Redirect {
		const parents = "/spec/solver/http01/gatewayHTTPRoute/parentRefs"
		var changes patch
		if parent := topology.ParentRef(target, a.Namespace); record.Verdict == finding.Fail {
			changes.set(parents, []gwapi.ParentReference{parent})
		} else {
			changes.set(parents+"/-", parent) // its own parents may work, so they stay
		}
		changes.addTo(&a.response)
	}
	a.report(record)
}
