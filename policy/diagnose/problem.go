package diagnose

import (
	"cmp"
	"slices"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// A Symptom is how a cause shows.
type Symptom string

// The symptoms.
const (
	ClusterFault     Symptom = "ClusterFault"
	CertificateInUse Symptom = "CertificateInUse"
	StuckChallenge   Symptom = "StuckChallenge"
	NotReady         Symptom = "NotReady"
	NotCreated       Symptom = "NotCreated"
	ListenerSecret   Symptom = "ListenerSecret"
	RenewalAtRisk    Symptom = "RenewalAtRisk"
	DuplicateName    Symptom = "DuplicateName"
)

// ByUrgency has the symptoms, the most pressing first.
var ByUrgency = []Symptom{
	ClusterFault, CertificateInUse, StuckChallenge, NotReady, NotCreated, ListenerSecret, RenewalAtRisk, DuplicateName,
}

// A Problem is a cause, at the object that shows it.
type Problem struct {
	Symptom Symptom
	Cluster string
	Object  cluster.Key
	// Certificate names the one in the object's namespace that it concerns, if any.
	Certificate string
	// Secret is the one that the Certificate writes, or that the listener serves.
	Secret types.NamespacedName
	// Hostnames are all those of the Certificate or listener, and Hostname is the one at fault.
	Hostnames []string
	Hostname  string

	Cause
	// OtherNames are further names of the Certificate that the tenant must fix.
	OtherNames []Cause
	Enforcement

	// NotAfter is when the certificate that is served expires, if there is one.
	NotAfter *time.Time
	// Issued is true if a certificate for the names is in place, and Stuck if one should have been by now.
	Issued, Stuck bool
	HoldsSlot     bool
	// Duplicate is true where a member's shim repeats the control plane's work.
	Duplicate bool
	// Advice is set where the cure is to stop the shim from asking.
	Advice *Advice
}

// Failing reports whether a certificate is failing now or certainly will, however unsure the cause.
func (p *Problem) Failing(now time.Time) bool {
	// A Certificate that was never made is no failure where the Secret may come from elsewhere.
	stuck := p.Stuck && p.Symptom != NotCreated
	return p.Verdict == finding.Fail || stuck || (p.NotAfter != nil && p.NotAfter.Before(now))
}

// TenantActs reports whether the tenant must change something.
func (p *Problem) TenantActs() bool { return p.Who() == finding.Tenant || len(p.OtherNames) > 0 }

// Subject names what the problem is about, as briefly as possible.
func (p *Problem) Subject() string {
	if p.Hostname == "" && p.Object.Namespace != "" {
		return p.Object.Namespace + "/" + p.Object.Name
	}
	return cmp.Or(p.Hostname, p.Object.Name)
}

// TenantMessage returns the text to send to the hostname's owner. It is empty if the problem does not concern them.
func (p *Problem) TenantMessage(now time.Time) string {
	if !p.TenantActs() && (p.Hostname == "" || p.Duplicate || p.Advice != nil || p.Symptom == DuplicateName) {
		return ""
	}
	return TenantStatus{
		Now: now, Hostname: p.Subject(), Requested: true, Issued: p.Issued, NotAfter: p.NotAfter, Stuck: p.Stuck,
		Causes: append([]Cause{p.Cause}, p.OtherNames...),
	}.Message()
}

// because returns the problem with its causes, or nil if there are none.
func (p Problem) because(causes ...Cause) *Problem {
	if len(causes) == 0 {
		return nil
	}
	p.Cause, p.OtherNames = causes[0], otherNames(causes)
	p.Hostname = cmp.Or(p.Hostname, p.Name, cmp.Or(p.Hostnames...))
	return &p
}

// clusterFault is a problem of the cluster as a whole, which shows at one object.
func (p *Pass) clusterFault(object cluster.Key, f finding.Finding) *Problem {
	problem := Problem{Symptom: ClusterFault, Cluster: p.ClusterName, Object: object, Enforcement: unenforced}
	return problem.because(NewCause(FromFleet, "", f))
}

// Problem returns the listener's, or nil.
func (l *Listener) Problem() *Problem {
	problem := Problem{
		Symptom: ListenerSecret, Cluster: l.pass.ClusterName, Hostnames: l.Hostnames, Enforcement: unenforced,
		Object: cluster.Key{Kind: cluster.Kind(l.Kind), Namespace: l.Owner.GetNamespace(), Name: l.Owner.GetName()},
		Secret: l.Secret,
	}
	causes := l.Diagnosis().Faults()
	if len(causes) > 0 && causes[0].Reason == finding.NameNotCovered {
		problem.Hostname = l.Uncovered()[0]
	} else if s := l.pass.Secret(l.Secret); len(causes) > 0 && s.Covers(cmp.Or(l.Hostnames...)) {
		problem.Issued, problem.NotAfter = true, s.NotAfter()
	}
	return problem.because(causes...)
}

// Problem returns the Secret's, or nil. That of a copy is left to its original, if it has the same.
func (s *Secret) Problem() *Problem {
	cause := s.Cause()
	if !cause.Found() {
		return nil
	}
	if original := s.Original(); original != nil && original.Cause().Reason == cause.Reason {
		return nil
	}
	problem := Problem{
		Symptom: CertificateInUse, Cluster: s.Cluster(), Secret: s.Name, Enforcement: unenforced,
		Object:   cluster.Key{Kind: cluster.Secret, Namespace: s.Name.Namespace, Name: s.Name.Name},
		NotAfter: s.NotAfter(), Issued: s.Leaf != nil, Stuck: s.Missing && s.Certificate == nil,
	}
	if cert := s.Certificate; cert != nil {
		problem.Object, problem.Certificate, problem.Hostnames = cluster.KeyOf(cert), cert.Name, certmanager.Names(cert)
	} else if problem.Hostnames = s.Hostnames(); len(problem.Hostnames) == 0 {
		problem.Hostnames = s.Names()
	}
	return problem.because(cause)
}

// A draft is a problem whose cause is not chosen yet, since that may depend on the fleet's edge.
type draft struct {
	Problem
	diagnosis Diagnosis
}

// A report has the drafts of one case, and the problem of the Secret that its Certificate writes, if any.
type report struct {
	// drafts has one for each open Challenge, and last one for the Certificate.
	drafts []draft
	secret *Problem
}

func (p *Pass) report(c *Case) report {
	cert := c.Certificate
	secret := p.Secret(certmanager.SecretOf(cert))
	var r report
	if secret.Certificate == cert {
		r.secret = secret.Problem()
	}
	whole := Problem{
		Symptom: RenewalAtRisk, Cluster: p.ClusterName, Object: cluster.KeyOf(cert), Certificate: cert.Name,
		Hostnames: certmanager.Names(cert), Enforcement: c.Enforcement,
		Secret: secret.Name, NotAfter: secret.NotAfter(), Issued: certmanager.Ready(cert), Duplicate: c.Duplicate,
	}
	if secret.Parsed && !slices.ContainsFunc(whole.Hostnames, func(name string) bool { return !secret.Covers(name) }) {
		whole.Issued = true
	}
	for _, open := range c.Open {
		one := whole
		one.Symptom, one.Object = StuckChallenge, cluster.KeyOf(open.Challenge)
		one.Hostname = certmanager.ChallengeName(open.Challenge)
		one.HoldsSlot, one.Stuck = open.Challenge.Status.Processing, open.Diagnosis.Stuck
		one.Advice = open.Diagnosis.advice
		r.drafts = append(r.drafts, draft{one, open.Diagnosis})
	}
	switch owner := metav1.GetControllerOfNoCopy(cert); {
	case !c.Stored:
		whole.Symptom = NotCreated
		if owner != nil {
			whole.Object.Kind, whole.Object.Name = cluster.Kind(owner.Kind), owner.Name
		}
	case !certmanager.Ready(cert):
		whole.Symptom = NotReady
	}
	whole.Stuck, whole.Advice = c.Diagnosis.Stuck, c.Diagnosis.advice
	r.drafts = append(r.drafts, draft{whole, c.Diagnosis})
	return r
}

// problems returns one for each stuck Challenge, or else one for the Certificate, and then that of the Secret.
func (r report) problems() (problems []*Problem) {
	for _, d := range r.drafts {
		if d.Symptom == StuckChallenge || len(problems) == 0 {
			if problem := d.because(d.diagnosis.Faults()...); problem != nil {
				problems = append(problems, problem)
			}
		}
	}
	fails := func(problem *Problem) bool { return problem.Verdict == finding.Fail }
	if r.secret == nil || (r.secret.Reason == finding.Expired && slices.ContainsFunc(problems, fails)) {
		return problems
	}
	return append(problems, r.secret)
}
