package fix

import (
	"cmp"
	"context"
	"errors"
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
)

// blocker returns nil only if the member cannot or must not issue any of the request's Certificates, something
// else supplies all of their Secrets, and an override would take the annotation off. The checks for harm come
// first, so the advice to take the annotation off some other way is given only where that is safe.
func (p *planner) blocker(ctx context.Context, r *request) *why {
	if r.unpredicted != "" {
		return because(issuesLocally, "%s", r.unpredicted)
	}
	for _, cert := range r.certs {
		if b := p.mayIssue(ctx, r, cert); b != nil {
			return b
		}
	}
	template := p.template(r)
	switch {
	case !p.ControlPlane.Reader.Visible(r.key.Kind, r.key.Namespace):
		return because(unreadable, "it is not known whether the control plane has this %s", r.key.Kind)
	case template == nil:
		return because(notFromControlPlane,
			"the control plane does not propagate this %s, so no override reaches it; edit it on the member", r.key.Kind)
	}
	for _, cert := range r.certs {
		if b := p.unsupplied(ctx, r, cert); b != nil {
			return b
		}
	}
	switch {
	case r.gateway != nil && annotated(cluster.Gateway, r.gateway):
		return because(inheritsIssuer,
			"without its own annotation it would inherit that of Gateway %s; take that off first",
			client.ObjectKeyFromObject(r.gateway))
	case !annotated(r.key.Kind, r.owner):
		return nil // only its Certificates are left
	default:
		return cmp.Or(p.source(r).blocker, p.overrideBlocker(template))
	}
}

// mayIssue returns nil if the member's policy would stop the Certificate, and then records why in the request.
func (p *planner) mayIssue(ctx context.Context, r *request, cert *cmapi.Certificate) *why {
	subject := engine.Subject{Certificate: cert, Only: policy.TopologyCheck}
	if !exists(p.member, cert) {
		subject.Stage = certmanager.Predicted
	}
	switch result := p.engine.Evaluate(ctx, subject, p.member.Reader.View(ctx)).Topology; {
	case result.Verdict != finding.Fail:
		return because(issuesLocally, "Certificate %s may issue here (%s), and needs the annotation; "+
			"serve the other names from a second %s that has none", cert.Name, result.Reason, r.key.Kind)
	case result.Action == policy.Redirect:
		return because(issuesLocally, "the member's policy redirects Certificate %s, so that it issues here; "+
			"serve the other names from a second %s that has no issuer annotation", cert.Name, r.key.Kind)
	case result.Action == policy.Allow:
		return because(skipped, "Certificate %s fails with %s, but %s", cert.Name, result.Reason, result.AllowedBecause)
	default:
		r.reasons[cert] = result.Reason
		return nil
	}
}

// unsupplied returns nil if the control plane or a copier keeps the Certificate's Secret up to date on the member.
func (p *planner) unsupplied(ctx context.Context, r *request, cert *cmapi.Certificate) *why {
	name := certmanager.SecretOf(cert)
	key := cluster.Key{Kind: cluster.Secret, Namespace: name.Namespace, Name: name.Name}
	secret, err := p.member.Reader.Get(ctx, key)
	if gap, _ := errors.AsType[cluster.Gap](err); err != nil && gap.Cause != cluster.LeftOut {
		return because(unreadable, "Secret %s could not be checked: %v", name, err)
	}
	copier, copied := certmanager.CopierOf(secret)
	issuing := certmanager.WriterOf(p.ControlPlane.Reader.View(ctx), name)
	stored := storedAs(p.member, cert)
	// Nothing is lost with a Certificate that has never issued.
	neverIssued := stored == nil || stored.Status.Revision == nil
	switch {
	case copied && copier.Name != certmanager.Karmada && (copier.Certain || neverIssued):
		return nil
	case copied && copier.Name != certmanager.Karmada: // a mark may outlive its copier
		return because(notIssuedByControlPlane, "Certificate %s has issued here, and it is not known whether %s still "+
			"writes Secret %s; dump the Secret with --show-managed-fields", cert.Name, copier.Name, name)
	case issuing != nil:
	case copied && neverIssued && certmanager.IssuedForAnother(cert, secret) && p.Karmada.Sends(p.member.KarmadaName, key, secret):
		// Karmada passes on what is issued outside the fleet.
		return asBlocker(p.Karmada.UpdatesStopped(p.member.KarmadaName, secret))
	case err != nil && certmanager.FoundSecret(cert):
		return because(notIssuedByControlPlane, "no Certificate on the control plane issues Secret %s, and the dump "+
			`does not show what does; make the dump with "certfence dump", which includes Secrets without their keys`, name)
	case secret != nil || certmanager.FoundSecret(cert):
		return because(notIssuedByControlPlane, "no Certificate on the control plane issues Secret %s, and nothing else "+
			"is seen to renew it; once you know what does, take the issuer annotation off the member's copy", name)
	default:
		return because(notIssuedByControlPlane,
			"no Certificate on the control plane issues Secret %s; create one, and propagate its Secret", name)
	}
	if b := p.fallsShort(issuing, cert); b != nil {
		return b
	}
	if err := p.PropagationErr(); err != nil && (secret == nil || !certmanager.Propagated(secret)) {
		return because(unreadable, "it is not known whether Secret %s is propagated: %v", name, err)
	}
	return asBlocker(p.Karmada.Undelivered(p.member.KarmadaName, issuing, secret, r.key.String()))
}

func asBlocker(f finding.Finding) *why {
	if !f.Found() {
		return nil
	}
	return &why{string(f.Reason), f.Message}
}

// fallsShort returns nil if the control plane's Certificate covers the member's, and is renewed.
func (p *planner) fallsShort(issuing, cert *cmapi.Certificate) *why {
	issued := certmanager.Names(issuing)
	for _, name := range certmanager.Names(cert) {
		if !slices.ContainsFunc(issued, func(other string) bool { return certmanager.Covers(other, name) }) {
			return because(notIssuedByControlPlane, "the control plane's Certificate %s, which writes Secret %s, "+
				"does not cover %s; add the name, or give it a Secret of its own", issuing.Name, cert.Spec.SecretName, name)
		}
	}
	switch renewal, notAfter := issuing.Spec.Renewal, issuing.Status.NotAfter; {
	case renewal != nil && renewal.Policy == cmapi.CertificateRenewalPolicyDisabled:
		return because(notIssuedByControlPlane,
			"the control plane never renews Certificate %s, whose renewal.policy is Disabled; turn renewal on", issuing.Name)
	case notAfter != nil && notAfter.Time.Before(p.engine.Now):
		return because(notIssuedByControlPlane,
			"the control plane's Certificate %s has expired without being renewed; get it renewed first", issuing.Name)
	default:
		return nil
	}
}

// overrideBlocker returns nil unless something on the control plane is in an override's way. Another override
// of the annotation would undo ours or, worse, fail without it, and Karmada would then stop updating the object.
func (p *planner) overrideBlocker(template client.Object) *why {
	return cmp.Or(p.conflict(template), asBlocker(p.Karmada.UpdatesStopped(p.member.KarmadaName, template)))
}

func (p *planner) conflict(template client.Object) *why {
	for _, key := range certmanager.Triggers(cluster.KeyOf(template).Kind) {
		if other := p.Karmada.Overriding(p.member.KarmadaName, template, key).Needs; other.Name != "" {
			return because(otherOverride,
				"%s also overrides the annotation %s; take that out of it first", other, key)
		}
	}
	return nil
}

// blockShared leaves a request alone if it shares a Certificate with one that
// is left alone, whose shim would only make it again.
func blockShared(requests []*request) {
	askedBy := map[types.NamespacedName][]*request{}
	for _, r := range requests {
		for _, cert := range r.certs {
			name := client.ObjectKeyFromObject(cert)
			askedBy[name] = append(askedBy[name], r)
		}
	}
	// A request that is left alone here can in turn share another Certificate.
	queue := filter(requests, func(r *request) bool { return r.blocker != nil })
	for i := 0; i < len(queue); i++ {
		for _, cert := range queue[i].certs {
			name := client.ObjectKeyFromObject(cert)
			for _, other := range askedBy[name] {
				if other.blocker == nil {
					other.blocker = because(sharedCertificate, "%s, which is left alone, also asks for Certificate %s; "+
						"fix that one first", queue[i].key, cert.Name)
					queue = append(queue, other)
				}
			}
			delete(askedBy, name)
		}
	}
}
