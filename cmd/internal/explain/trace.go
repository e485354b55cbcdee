package explain

import (
	"context"
	"slices"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/cmd/internal/diagnosis"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/history"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// A tracer follows the target through one cluster.
type tracer struct {
	*diagnosis.Examination
	target
	assumedIssuer string
}

// A traced cluster is all that is kept of it until the whole fleet has been read.
type traced struct {
	links        []*link
	certificates []*drawing
	// listenerCauses are those that are already on their links.
	listenerCauses []diagnosis.Cause
	// assumed is drawn if no cluster has a Certificate for the name.
	assumed    *drawing
	assumedErr error
	edge       diagnosis.EdgeEvidence
}

// trace draws each listener for the target with its Certificate, and then the Certificates with no listener.
func (t *tracer) trace(ctx context.Context) *traced {
	result := &traced{edge: t.EdgeEvidence(ctx)}
	var cases []*diagnosis.Case
	for _, subject := range t.Subjects() {
		if t.matches(subject.Certificate) || t.leftOutOf(subject) {
			cases = append(cases, t.Case(ctx, subject))
		}
	}
	bySecret := diagnosis.BySecret(cases)
	draw := func(c *diagnosis.Case) *link {
		d := t.certificate(ctx, c)
		result.certificates = append(result.certificates, d)
		return d.root
	}
	for _, listener := range t.Listeners() {
		local := bySecret.Of(listener)
		if !t.serves(listener, local != nil) {
			continue
		}
		l, causes := t.listener(ctx, listener, local)
		result.links, result.listenerCauses = append(result.links, l), append(result.listenerCauses, causes...)
		if i := slices.Index(cases, local); i >= 0 {
			l.add(draw(local))
			cases = slices.Delete(cases, i, i+1)
		}
	}
	for _, c := range cases {
		result.links = append(result.links, draw(c))
	}
	hub := t.Fleet.ControlPlane
	wouldIssueHere := hub == nil || hub == t.Cluster
	if len(result.certificates) == 0 && t.hostname != "" && wouldIssueHere {
		result.assumed, result.assumedErr = t.assumedCertificate(ctx)
	}
	return result
}

// leftOutOf reports whether the subject is a TLS block with no hosts, on an Ingress that routes the target.
func (t *tracer) leftOutOf(subject diagnosis.Subject) bool {
	cert := subject.Certificate
	owner := metav1.GetControllerOfNoCopy(cert)
	if !subject.Refused() || len(certmanager.Names(cert)) > 0 || owner == nil || owner.Kind != certmanager.IngressKind {
		return false
	}
	ingress, _ := t.Cluster.Store.View().Ingress(cert.Namespace, owner.Name)
	return ingress != nil && slices.ContainsFunc(diagnosis.RuleHosts(ingress), t.coveredBy)
}

// serves counts a listener that has no hostname only if its certificate is for the target.
func (t *tracer) serves(listener fleet.TLSListener, filledHere bool) bool {
	if t.hostname != "" && len(listener.Hostnames) > 0 {
		return slices.ContainsFunc(listener.Hostnames, t.coveredBy)
	}
	if hub := t.Fleet.ControlPlane; hub != nil && !filledHere {
		cert := hub.Issuing(listener.Secret)
		return cert != nil && t.matches(cert)
	}
	return filledHere
}

func (t *tracer) listener(
	ctx context.Context, listener fleet.TLSListener, local *diagnosis.Case,
) (*link, []diagnosis.Cause) {
	owner := listener.Owner
	l := &link{Kind: listener.Kind, Name: owner.GetNamespace() + "/" + owner.GetName(), Verdict: finding.Pass}
	if listener.Name != "" {
		l.State = "listener " + listener.Name
	}
	bearer := l
	if t.Cluster.Role != policy.ControlPlane && listener.Secret.Name != "" {
		bearer = t.secret(ctx, listener)
		l.add(bearer)
	}
	cause, found := t.Listener(ctx, listener, local)
	if !found {
		return l, nil
	}
	bearer.bear(cause)
	return l, []diagnosis.Cause{cause}
}

func (t *tracer) secret(ctx context.Context, listener fleet.TLSListener) *link {
	l := &link{Kind: "Secret", Name: listener.Secret.Name}
	switch secret, err := t.Cluster.Secret(ctx, listener.Secret); {
	case err != nil:
		l.State = "not checked: " + err.Error()
	case secret == nil:
		l.State = "not there"
	case certmanager.Propagated(secret):
		l.State, l.Verdict = "delivered by Karmada", finding.Pass
	default:
		l.State, l.Verdict = "the cluster's own", finding.Pass
	}
	return l
}

func (t *tracer) certificate(ctx context.Context, c *diagnosis.Case) *drawing {
	cert := c.Certificate
	d := newDrawing(c, &link{Kind: cmapi.CertificateKind, Name: cert.Namespace + "/" + cert.Name})
	switch {
	case cert.Name == "":
		d.root.Name, d.root.State = "", "gone, but its Challenge is not"
	case !c.Stored && c.Enforced && c.Action == policy.Reject:
		d.root.State = "rejected by certfence"
	case !c.Stored:
		d.root.State = "asked for, but not made"
	case !history.Ready(cert):
		d.root.State = "not Ready"
	default:
		d.root.passedIf(true).State = readyState(cert)
	}
	if c.Stored && c.Enforced && c.Action != policy.Redirect && !history.Settled(cert) && len(c.Open) == 0 {
		d.root.State += ", and the policy holds its Order"
	}
	t.drawAttempt(d, c)
	t.drawDependencies(ctx, d, c)
	return d
}

func readyState(cert *cmapi.Certificate) string {
	state := "Ready"
	if cert.Status.NotAfter != nil {
		state += " until " + cert.Status.NotAfter.UTC().Format(time.DateOnly)
	}
	if history.Issuing(cert) {
		state += ", and issuing"
	}
	return state
}
