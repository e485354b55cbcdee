package diagnosis

import (
	"context"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/issuance"
)

// Ready reports whether the Certificate says that it is.
func Ready(cert *cmapi.Certificate) bool {
	return issuance.Condition(cert, cmapi.CertificateConditionReady) != nil
}

// Complaint is the message of the condition that best says why a Certificate is not done.
func Complaint(cert *cmapi.Certificate) string {
	message := "cert-manager has written no status"
	for _, condition := range cert.Status.Conditions {
		if condition.Type == cmapi.CertificateConditionIssuing {
			return condition.Message
		}
		message = condition.Message
	}
	return message
}

// IssuerFault is the finding for an issuer that says that it is not Ready.
func IssuerFault(c *fleet.Cluster, cert *cmapi.Certificate) (finding policy.Finding, found bool) {
	id := issuance.IssuerOf(cert)
	if issuer := c.Store.View().Issuer(id); issuer != nil {
		for _, condition := range issuer.GetStatus().Conditions {
			if condition.Type == cmapi.IssuerConditionReady && condition.Status == cmmeta.ConditionFalse {
				return Find(policy.Fail, IssuerNotReady, "%s is not Ready: %s", issuance.DescribeIssuer(id), condition.Message), true
			}
		}
	}
	return finding, false
}

// Listener says what keeps a certificate from reaching a listener, other than its issuance.
func (d *Doctor) Listener(ctx context.Context, c *fleet.Cluster, listener fleet.TLSListener) (finding policy.Finding, found bool) {
	if c.Role == policy.ControlPlane {
		return finding, false // it serves no traffic
	}
	name, hub := listener.Secret, d.Fleet.ControlPlane
	local := c.Issuing(name)
	if hub != nil && hub.Issuing(name) != nil {
		if local != nil && d.Engine(c).Topology(local, c.View(ctx)).Verdict != policy.Fail {
			return finding, false
		}
		return d.undelivered(ctx, c, listener)
	}
	if local != nil {
		return finding, false
	}
	secret, err := c.Secret(ctx, name)
	switch missing := secret == nil && err == nil; {
	case hub == nil && (!missing || issuance.Propagated(listener.Owner)):
		return finding, false // it was bought, or comes from a control plane that is out of sight
	case missing:
		return Find(policy.Fail, SecretNotIssued, "listener %q of %s needs Secret %s, which does not exist and which no cluster issues; annotate the Gateway with an issuer, or create a Certificate",
			listener.Name, listener.DescribeOwner(), name), true
	default:
		return Find(policy.Warn, SecretNotIssued, "listener %q of %s uses Secret %s, which no cluster issues; make sure that something else renews it",
			listener.Name, listener.DescribeOwner(), name), true
	}
}

func (d *Doctor) undelivered(ctx context.Context, member *fleet.Cluster, listener fleet.TLSListener) (finding policy.Finding, found bool) {
	switch d.Fleet.Delivery(ctx, member, listener.Secret) {
	case fleet.Undelivered:
		return Find(policy.Fail, SecretNotPropagated, "the control plane issues Secret %s for %s, but nothing propagates it to this member; select it in a PropagationPolicy",
			listener.Secret, listener.DescribeOwner()), true
	case fleet.Obstructed:
		return Find(policy.Fail, SecretNotPropagated, "the control plane issues Secret %s for %s, but a Secret of the member's own keeps Karmada's out; set conflictResolution: Overwrite in its PropagationPolicy",
			listener.Secret, listener.DescribeOwner()), true
	default:
		return finding, false
	}
}

// Notes say what limits the diagnoses. Call it once they are done.
func (d *Doctor) Notes() (notes []string) {
	if len(d.inferred) > 0 {
		notes = append(notes, "The edge was inferred to be "+cli.Abridge(d.inferred, 4)+". To be sure, give --edge-address.")
	}
	if err := d.Fleet.PropagationErr(); err != nil {
		notes = append(notes, "Propagation was not checked: "+err.Error())
	}
	for _, c := range d.Fleet.Readable() {
		if c.PolicyErr != nil {
			notes = append(notes, "Some of the policy of "+c.Name+" was left out: "+c.PolicyErr.Error())
		}
	}
	return notes
}
