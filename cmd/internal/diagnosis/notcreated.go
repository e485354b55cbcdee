package diagnosis

import (
	"context"

	"github.com/certfence/certfence/cmd/internal/history"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// notCreated diagnoses a Certificate that a Gateway or an Ingress asks for, and that does not exist.
func (e *Examination) notCreated(ctx context.Context, c *Case) Diagnosis {
	cert, checks := c.Certificate, c.Checks
	secret, err := e.Cluster.Secret(ctx, secretOf(cert))
	owner := certmanager.ControllerOf(cert, e.Cluster.Store.View())
	rejected := c.Enforced && c.Action == policy.Reject

	// The Secret comes from the control plane, so a duplicate that was never made breaks nothing.
	if e.issuedOnControlPlane(secretOf(cert)) || (secret != nil && certmanager.Propagated(secret)) {
		checks.Topology = mapFindings(checks.Topology, finding.Finding.Likely)
		checks.Preflight = mapFindings(checks.Preflight, finding.Finding.Likely)
		if !rejected {
			return Diagnosis{}
		}
		return Diagnosis{causes: asRejection(causesIn(checks.Topology, FromTopology, false)), harmless: true}
	}
	overdue := owner == nil || history.Overdue(owner.GetCreationTimestamp().Time, e.Now)
	missing := secret == nil && err == nil
	// An Ingress that asks for the default issuer, and has not got a Certificate, has no such issuer.
	if owner != nil && overdue && cert.Spec.IssuerRef.Name == "" && !c.Refused {
		f := annotationIgnored(owner.String(), secretOf(cert), certmanager.MistakenAnnotation(owner))
		if !missing {
			f = f.Likely()
		}
		cause := NewCause(FromFleet, "", f)
		cause.InManifest = true
		return Diagnosis{Stuck: true, causes: []Cause{cause}}
	}
	onControlPlane := e.Cluster == e.Fleet.ControlPlane
	if onControlPlane && checks.NoIssuer.Reason == finding.IssuerNotFound && !c.Refused {
		return Diagnosis{} // the annotation is meant for the members
	}

	d := e.weigh(ctx, checks)
	d.Stuck = c.Refused || rejected || overdue
	switch {
	case rejected:
		d.causes = asRejection(d.causes)
	case onControlPlane && len(e.Cluster.Certificates) == 0:
		// The control plane may be meant to issue nothing.
	case d.Stuck && !c.Refused && owner != nil:
		f := notCreatedByShim(owner, cert.Name)
		if !missing || onControlPlane {
			f = f.Likely()
		}
		d.causes = append([]Cause{NewCause(FromFleet, "", f)}, d.causes...)
	}
	return d
}

func asRejection(causes []Cause) []Cause {
	for i := range causes {
		if causes[i].Source == FromTopology {
			causes[i].Message = "certfence rejects this Certificate: " + causes[i].Message
		}
	}
	return causes
}

func notCreatedByShim(owner *certmanager.Owner, name string) finding.Finding {
	cure := "check that cert-manager runs with config.enableGatewayAPI, " +
		"and was started after the Gateway API CRDs were installed"
	if owner.Kind == certmanager.IngressKind {
		cure = "check that cert-manager and its webhook are running, and read its log"
	}
	return finding.SecretNotIssued.Because(
		"%s asks for Certificate %s, but cert-manager has not created it; %s", owner, name, cure)
}
