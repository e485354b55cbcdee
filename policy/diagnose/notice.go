package diagnose

import (
	"cmp"
	"slices"
	"strings"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/stored"
)

// A Notice is all that the leader says of one certificate.
type Notice struct {
	// Name is the Certificate's, or else the Secret's.
	Name string
	// Problem is the most telling one.
	*Problem
	// Unexcused is the first cause that no exemption covers, or the zero Cause.
	Unexcused Cause
	// Stored and Note are for anyone who can read the namespace.
	Stored stored.Problem
	Note   string
	// Earlier is true if the Certificate's annotation stands, since the evidence to confirm or end it is missing.
	Earlier bool
}

// notice sums up a certificate's problems. The complaint is what cert-manager says on the Certificate's own objects.
func (p *Pass) notice(name string, issuer policy.IssuerID, complaint string, problems ...*Problem) Notice {
	slices.SortStableFunc(problems, func(a, b *Problem) int { return byRank(a.Cause, b.Cause) })
	first := problems[0]
	var causes []Cause
	for _, problem := range problems {
		causes = append(append(causes, problem.Cause), problem.OtherNames...)
	}
	// Challenges come and go in any order, which must not change what is said.
	slices.SortStableFunc(causes, func(a, b Cause) int { return cmp.Or(byRank(a, b), cmp.Compare(a.Name, b.Name)) })
	first.Cause, first.Hostname = causes[0], cmp.Or(causes[0].Name, cmp.Or(first.Hostnames...))
	n := Notice{Name: name, Problem: first, Note: publicText(first.Cause, complaint)}
	n.Stored = stored.Problem{Reason: first.Reason, Who: first.Who()}
	if first.Source == FromPreflight {
		n.Stored.Hostname = first.Name
	}
	if first.NotAfter != nil && first.Reason != finding.ReissueLoop { // whose expiry changes at every turn
		n.Stored.NotAfter = *first.NotAfter
	}
	n.Unexcused = p.unexcusedCause(first, issuer, causes...)

	if slices.ContainsFunc(problems, (*Problem).TenantActs) {
		// Without the time, the text does not change when a rate limit ends.
		for i, c := range causes {
			causes[i].RetryAt = time.Time{}
			if c.Who() == finding.Tenant && c.Remedy.Type != "" && !slices.Contains(n.Stored.Records, c.Remedy) {
				n.Stored.Records = append(n.Stored.Records, c.Remedy)
			}
		}
		n.Stored.ForTenant = TenantStatus{
			Now: p.Now, Hostname: first.Subject(), Requested: true, Issued: first.Issued, NotAfter: first.NotAfter,
			Stuck: first.Stuck, Causes: causes,
		}.Message()
	}
	return n
}

// unexcusedCause takes a cause that concerns no one name to be excused only if all the names are.
func (p *Pass) unexcusedCause(problem *Problem, issuer policy.IssuerID, causes ...Cause) Cause {
	unexcused := func(name string) bool { return !p.Policy.Excuses(problem.Object.Namespace, issuer, name, p.Now) }
	for _, c := range causes {
		names := problem.Hostnames
		if c.Name != "" || len(names) == 0 {
			names = []string{c.Name}
		}
		if slices.ContainsFunc(names, unexcused) {
			return c
		}
	}
	return Cause{}
}

// publicText describes a cause to a tenant's namespace. The checks write for that reader. A rule's message
// may name other namespaces, or quote the platform's issuer, so its reason's general words take its place.
func publicText(c Cause, complaint string) string {
	if c.Source == FromTopology || c.Source == FromPreflight || c.Who() == finding.Tenant {
		return c.String()
	}
	text := string(c.Reason) + ": " + c.Reason.Meaning()
	if advice := c.Reason.Advice(); advice != "" {
		text += " " + strings.ToUpper(advice[:1]) + advice[1:] + "."
	}
	if complaint != "" {
		text += " cert-manager says: " + complaint
	}
	return text
}

func (r report) complaint() (text string) {
	for _, d := range r.drafts {
		text = cmp.Or(text, d.diagnosis.complaint)
	}
	return text
}

// earlierNotice makes a problem end only on evidence. The one in the Certificate's annotation stands while its
// name gets no answer or the cluster cannot be read, unless another certificate has been issued since.
func (p *Pass) earlierNotice(cert *cmapi.Certificate, r report) (Notice, bool) {
	earlier, problem := stored.ReadProblem(cert.Annotations), r.drafts[len(r.drafts)-1].Problem
	found := func(is func(Cause) bool) bool {
		return slices.ContainsFunc(r.drafts, func(d draft) bool { return slices.ContainsFunc(d.diagnosis.causes, is) })
	}
	unreadable := found(func(c Cause) bool { return c.Reason == finding.NotSynced })
	// A tenant can make their own name's lookups fail, so that keeps no problem that would page the platform.
	unanswered := earlier.Who == finding.Tenant && found(func(c Cause) bool {
		return (c.Reason == finding.LookupFailed || c.Reason == finding.Pending) && c.Name == earlier.Hostname
	})
	if earlier.Reason == "" || certmanager.Propagated(cert) || (!unreadable && !unanswered) ||
		(problem.NotAfter != nil && !problem.NotAfter.Equal(earlier.NotAfter)) {
		return Notice{}, false
	}
	problem.Cause = NewCause(FromStatus, earlier.Hostname, earlier.Reason.Because("").For(earlier.Who))
	return Notice{
		Name: cert.Name, Problem: &problem, Stored: earlier, Earlier: true,
		Unexcused: p.unexcusedCause(&problem, certmanager.IssuerOf(cert), problem.Cause),
	}, true
}
