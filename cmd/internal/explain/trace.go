package explain

import (
	"slices"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/diagnose"
	"github.com/certfence/certfence/policy/finding"
)

// A tracer follows the target through one cluster.
type tracer struct {
	*diagnose.Pass
	target
	assumedIssuer string
}

// A traced cluster is all that is kept of it until the whole fleet has been read.
type traced struct {
	links        []*link
	certificates []*drawing
	// otherCauses are those of listeners and of the cluster, which are already on their links.
	otherCauses []diagnose.Cause
	// supplied is true if a listener has a sound copy of a Secret that is issued outside the fleet.
	supplied bool
	// assumed is drawn if no cluster has a Certificate for the name.
	assumed    *drawing
	assumedErr error
	edge       diagnose.EdgeEvidence
}

// trace draws each listener for the target with its Certificate, and then the Certificates with no listener.
func (t *tracer) trace() *traced {
	result := &traced{edge: t.EdgeEvidence()}
	var cases []*diagnose.Case
	for _, subject := range t.Subjects() {
		if t.matches(subject.Certificate) || t.leftOutOf(subject) {
			cases = append(cases, t.Case(subject))
		}
	}
	for _, problem := range t.ClusterProblems(cases) {
		l := &link{Kind: string(problem.Object.Kind), Name: problem.Subject()}
		if len(cases) > 0 {
			l.bear(problem.Cause)
			result.links, result.otherCauses = append(result.links, l), append(result.otherCauses, problem.Cause)
		}
	}
	draw := func(c *diagnose.Case) *link {
		d := t.certificate(c)
		result.certificates = append(result.certificates, d)
		return d.root
	}
	for _, listener := range t.Listeners(cases) {
		if !t.serves(listener) {
			continue
		}
		l, causes := t.listener(listener)
		result.links, result.otherCauses = append(result.links, l), append(result.otherCauses, causes...)
		if secret, _ := t.View().TLSSecret(listener.Secret.Namespace, listener.Secret.Name); secret != nil {
			_, copied := certmanager.CopierOf(secret)
			result.supplied = result.supplied || (copied && len(causes) == 0)
		}
		if i := slices.Index(cases, listener.Case); i >= 0 {
			l.add(draw(listener.Case))
			cases = slices.Delete(cases, i, i+1)
		}
	}
	for _, c := range cases {
		result.links = append(result.links, draw(c))
	}
	if len(result.certificates) == 0 && t.hostname != "" && t.Karmada == nil {
		result.assumed, result.assumedErr = t.assumedCertificate()
	}
	return result
}

// leftOutOf reports whether the subject is a TLS block with no hosts, on an Ingress that routes the target.
func (t *tracer) leftOutOf(subject diagnose.Subject) bool {
	cert := subject.Certificate
	owner := metav1.GetControllerOfNoCopy(cert)
	if !subject.Refused() || len(certmanager.Names(cert)) > 0 || owner == nil || owner.Kind != certmanager.IngressKind {
		return false
	}
	ingress, _ := t.View().Ingress(cert.Namespace, owner.Name)
	return ingress != nil && slices.ContainsFunc(diagnose.RuleHosts(ingress), t.coveredBy)
}

// serves counts a listener that has no hostname only if its certificate is for the target.
func (t *tracer) serves(listener *diagnose.Listener) bool {
	if t.hostname != "" && len(listener.Hostnames) > 0 {
		return slices.ContainsFunc(listener.Hostnames, t.coveredBy)
	}
	source := t.IssuedOnControlPlane(listener.Secret)
	return listener.Case != nil || (source != nil && t.matches(source))
}

func (t *tracer) listener(listener *diagnose.Listener) (*link, []diagnose.Cause) {
	owner := listener.Owner
	l := &link{Kind: listener.Kind, Name: owner.GetNamespace() + "/" + owner.GetName(), Verdict: finding.Pass}
	if listener.Name != "" {
		l.State = "listener " + listener.Name
	}
	bearer := l
	if t.Role != policy.ControlPlane && listener.Secret.Name != "" {
		bearer = t.secret(listener)
		l.add(bearer)
	}
	causes := listener.Diagnosis().Faults()
	if len(causes) == 0 {
		return l, nil
	}
	bearer.bear(causes[0])
	return l, causes[:1]
}

func (t *tracer) secret(listener *diagnose.Listener) *link {
	l := &link{Kind: "Secret", Name: listener.Secret.Name}
	switch secret, known := t.View().TLSSecret(listener.Secret.Namespace, listener.Secret.Name); {
	case !known:
		l.State = "not visible"
	case secret == nil:
		l.State = "not there"
	case certmanager.Propagated(secret):
		l.State, l.Verdict = "delivered by Karmada", finding.Pass
	default:
		l.State, l.Verdict = "the cluster's own", finding.Pass
	}
	return l
}

func (t *tracer) certificate(c *diagnose.Case) *drawing {
	cert := c.Certificate
	d := newDrawing(c, &link{Kind: cmapi.CertificateKind, Name: cert.Namespace + "/" + cert.Name})
	switch {
	case cert.Name == "":
		d.root.Name, d.root.State = "", "gone, but its Challenge is not"
	case !c.Stored && c.Rejected():
		d.root.State = "rejected by certfence"
	case !c.Stored:
		d.root.State = "asked for, but not made"
	case !diagnose.Ready(cert):
		d.root.State = "not Ready"
	default:
		d.root.passedIf(true).State = readyState(cert)
	}
	if c.Stored && c.Enforced && c.Action != policy.Redirect && !diagnose.Settled(cert) && len(c.Open) == 0 {
		d.root.State += ", and the policy holds its Order"
	}
	t.drawAttempt(d, c)
	t.drawDependencies(d, c)
	return d
}

func readyState(cert *cmapi.Certificate) string {
	state := "Ready"
	if cert.Status.NotAfter != nil {
		state += " until " + cert.Status.NotAfter.UTC().Format(time.DateOnly)
	}
	if diagnose.Issuing(cert) {
		state += ", and issuing"
	}
	return state
}
