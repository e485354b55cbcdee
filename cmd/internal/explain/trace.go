package explain

import (
	"slices"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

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

	// name is the one that a Secret must cover.
	name   string
	result *traced
	// drawn has the Secrets that have a link.
	drawn map[types.NamespacedName]bool
}

// A traced cluster is all that is kept of it until the whole fleet has been read.
type traced struct {
	links        []*link
	certificates []*drawing
	// otherCauses are those of listeners, of Secrets and of the cluster, which are already on their links.
	otherCauses []diagnose.Cause
	served      served
	// assumed is drawn if no cluster has a Certificate for the name.
	assumed    *drawing
	assumedErr error
	edge       diagnose.EdgeEvidence
}

// trace draws each listener for the target with its Certificate, and then the Certificates with no listener.
func (t *tracer) trace() *traced {
	result := &traced{edge: t.EdgeEvidence()}
	t.name, t.result, t.drawn = t.targetName(), result, map[types.NamespacedName]bool{}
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
		s := t.Secret(certmanager.SecretOf(c.Certificate))
		if s.Certificate == c.Certificate && !t.drawn[s.Name] && (s.Parsed || s.Cause().Found()) {
			d.root.Links = slices.Insert(d.root.Links, 0, t.drawSecret(s))
		}
		return d.root
	}
	for _, listener := range t.serving(cases) {
		l := t.listener(listener)
		result.links = append(result.links, l)
		if i := slices.Index(cases, listener.Case); i >= 0 {
			l.add(draw(listener.Case))
			cases = slices.Delete(cases, i, i+1)
		}
	}
	for _, c := range cases {
		result.links = append(result.links, draw(c))
	}
	for _, s := range t.Secrets(t.Sent(t.matches)) {
		if !t.drawn[s.Name] {
			result.links = append(result.links, t.drawSecret(s))
			result.served.add(t.servedFrom(s))
		}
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

func (t *tracer) listener(listener *diagnose.Listener) *link {
	owner := listener.Owner
	l := &link{Kind: listener.Kind, Name: owner.GetNamespace() + "/" + owner.GetName(), Verdict: finding.Pass}
	if listener.Name != "" {
		l.State = "listener " + listener.Name
	}
	bearer := l
	// The control plane serves no traffic, but a Secret that was put there by hand is the members' source.
	if s := t.Secret(listener.Secret); s.Name.Name != "" && (t.Role != policy.ControlPlane || (s.Parsed && s.Certificate == nil)) {
		bearer = t.drawSecret(s)
		l.add(bearer)
		t.result.served.add(t.servedFrom(s))
	}
	for _, cause := range listener.Diagnosis().Faults() {
		// An Ingress's other hosts are not this one's concern.
		if cause.Reason != finding.NameNotCovered || t.hostname == "" || slices.ContainsFunc(listener.Uncovered(), t.coveredBy) {
			if bearer.isCause {
				bearer = l
			}
			bearer.bear(cause)
			t.result.otherCauses = append(t.result.otherCauses, cause)
			break
		}
	}
	return l
}

func (t *tracer) drawSecret(s *diagnose.Secret) *link {
	l, causes := t.secret(s)
	t.drawn[s.Name], t.result.otherCauses = true, append(t.result.otherCauses, causes...)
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
	case !certmanager.Ready(cert):
		d.root.State = "not Ready"
	default:
		d.root.passedIf(d.notAfter == nil || d.notAfter.After(t.Now)).State = readyState(cert)
	}
	if s := t.Secret(certmanager.SecretOf(cert)); s.Certificate == cert && s.Parsed && s.Leaf != nil {
		d.notAfter, d.read = s.NotAfter(), true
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
