package diagnose

import (
	"slices"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
)

// notCreated diagnoses a Certificate that a Gateway or an Ingress asks for, and that does not exist.
// It has no statuses, so the other rules have nothing to read.
func (p *Pass) notCreated(c *Case) Diagnosis {
	cert, checks := c.Certificate, c.Checks
	secret, known := p.View().TLSSecret(cert.Namespace, cert.Spec.SecretName)
	owner := certmanager.ControllerOf(cert, p.View())

	// The Secret comes from elsewhere, so a duplicate that was never made breaks nothing.
	if p.isDuplicate(cert) {
		checks.Topology = derive(checks.Topology, finding.Finding.Likely)
		checks.Preflight = derive(checks.Preflight, finding.Finding.Likely)
		if !c.Rejected() {
			return Diagnosis{}
		}
		causes := causesIn(derive(checks.Topology, asRejection), Cause{Source: FromTopology})
		return Diagnosis{causes: causes, Harmless: true, certain: true, advice: checks.advice}
	}
	late := owner == nil || overdue(owner.GetCreationTimestamp().Time, p.Now)
	sure := func(f finding.Finding) Cause {
		if !known || secret != nil {
			f = f.Likely()
		}
		return NewCause(FromFleet, "", f)
	}
	// An Ingress that asks for the default issuer, and has not got a Certificate, has no such issuer.
	if owner != nil && late && cert.Spec.IssuerRef.Name == "" && !c.Refused {
		ignored := annotationIgnored(owner.String(), certmanager.SecretOf(cert), certmanager.MistakenAnnotation(owner))
		if p.writtenByOperator(owner.Kind, owner) {
			ignored = ignored.For(finding.Platform)
		}
		return Diagnosis{Stuck: true, causes: []Cause{sure(ignored)}}
	}
	if p.isControlPlane() && !c.Refused && (checks.NoIssuer.Reason == finding.IssuerNotFound || p.operatorIssuesFor(owner)) {
		return Diagnosis{} // the annotation is meant for the members
	}

	if c.Rejected() {
		checks.Topology = derive(checks.Topology, asRejection)
	}
	d := p.fromChecks(checks)
	d.Stuck = c.Refused || c.Rejected() || late
	switch {
	case c.Refused || c.Rejected() || !late || owner == nil:
	case !p.isControlPlane():
		d.causes = slices.Insert(d.causes, 0, sure(p.notCreatedByShim(owner, cert.Name)))
	case p.issuesCertificates(): // a control plane may be meant to issue nothing
		d.causes = slices.Insert(d.causes, 0, sure(p.notCreatedByShim(owner, cert.Name).Likely()))
	}
	return d
}

func (p *Pass) issuesCertificates() bool { return len(p.certificatesByName()) > 0 }

func asRejection(f finding.Finding) finding.Finding {
	if !f.Verdict.WorseThan(finding.Pass) {
		return f
	}
	return f.Reason.Because("certfence rejects this Certificate: %s", f.Message).As(f.Verdict).For(f.Actor)
}

// withDefaultIssuer completes a predicted Certificate that asks for cert-manager's --default-issuer-name.
func (p *Pass) withDefaultIssuer(s engine.Subject) engine.Subject {
	if s.Stage == certmanager.Predicted && s.Certificate.Spec.IssuerRef.Name == "" && p.Controller().DefaultIssuer.Name != "" {
		s.Certificate = s.Certificate.DeepCopy()
		s.Certificate.Spec.IssuerRef = p.Controller().DefaultIssuer
	}
	return s
}

// shims are the controllers that make the Certificates of each kind, as --controllers names them.
var shims = map[string]string{
	certmanager.IngressKind: "ingress-shim", certmanager.GatewayKind: "gateway-shim", certmanager.ListenerSetKind: "listenerset",
}

func (p *Pass) notCreatedByShim(owner *certmanager.Owner, name string) finding.Finding {
	const afterCRDs = "was started after the Gateway API CRDs were installed"
	controller := p.Controller()
	var cure string
	switch down := p.componentDown(); {
	case controller.Ignores(owner.Kind):
		cure = controller.String() + " runs without support for " + owner.Kind + "s; " + controller.HowToEnable(owner.Kind)
	case controller.Disables(shims[owner.Kind]):
		cure = "its flag --controllers turns off " + shims[owner.Kind] + "; turn that on, or create the Certificate"
	case p.outOfScope(owner.GetNamespace()):
		cure = "its flag --namespace confines it to " + controller.Namespace + "; remove that flag"
	case down != "":
		cure = down
	case owner.Kind == certmanager.IngressKind:
		cure = "check that cert-manager and its webhook are running, and read its log"
	case controller.Known:
		cure = "check that it " + afterCRDs + ", and read its log"
	default:
		cure = controller.HowToEnable(owner.Kind) + ", and check that it " + afterCRDs
	}
	return finding.SecretNotIssued.Because(
		"%s asks for Certificate %s, but cert-manager has not created it; %s", owner, name, cure)
}
