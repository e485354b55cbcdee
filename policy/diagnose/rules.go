package diagnose

import (
	"slices"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/finding"
)

// A rule looks for one cause, and has a file of its own. It sets one of the functions, which
// returns nothing if the cause is not there.
type rule struct {
	// needs are the kinds that it reads. Where one is not visible, it is skipped and the report says so.
	needs []cluster.Kind

	// certificate is run for each Certificate, and again for each of its unfinished Challenges.
	certificate func(*Issuance) finding.Finding
	// stuckChallenge waits until a Challenge is overdue, since the first self-checks always fail.
	stuckChallenge func(*Challenge) finding.Finding
	listener       func(*Listener) finding.Finding
	// secret is run once for each Secret that a Certificate writes, or that is in use.
	secret  func(*Secret) finding.Finding
	cluster func(*Pass, []*Case) []*Problem
	fleet   func([]*Result) []*Problem
}

// rules are in order of precedence among causes of one rank.
var rules = []rule{
	{certificate: issuerNotFound},
	{certificate: reissueLoop},
	{certificate: requestBlocked},
	{certificate: rateLimited},
	{certificate: issuerNotReady},
	{certificate: notApproved},
	{certificate: staleChallenge},
	{certificate: issuanceFailed},
	{certificate: challengeNotPresented},
	{stuckChallenge: solverNotRunning, needs: []cluster.Kind{cluster.Pod}},
	{stuckChallenge: solverNotServed},
	{stuckChallenge: routeNotAccepted, needs: []cluster.Kind{cluster.HTTPRoute}},
	{stuckChallenge: waitingForSlot},
	{stuckChallenge: solverAddressDiffers},
	{stuckChallenge: ingressNotServed},
	{stuckChallenge: redirectedToHTTPS},
	{stuckChallenge: selfCheckBlocked},
	{stuckChallenge: recordNotPublic},
	{stuckChallenge: gatewayNotProgrammed},
	{certificate: knownIssue},
	{certificate: renewalOverdue},
	{certificate: unexplained},

	{listener: withoutTLS},
	{listener: annotationRemoved},
	{listener: secretNotPropagated},
	{listener: secretNotIssued, needs: []cluster.Kind{cluster.Certificate}},
	{listener: secretRefused},
	{listener: nameNotCovered},

	// Those that do not need Secrets go by the Certificates' statuses where they must.
	{secret: invalidCertificate, needs: []cluster.Kind{cluster.Secret}},
	{secret: staleCopy},
	{secret: overwritten},
	{secret: caExpiring},
	{secret: earlierCAExpired},
	{secret: caReplaced, needs: []cluster.Kind{cluster.Secret}},
	{secret: notRenewed, needs: []cluster.Kind{cluster.Certificate}},
	{secret: expired},
	{secret: notReloaded},

	{cluster: controllerDown},
	{cluster: solverGatewayMissing},
	{fleet: issuedTwice},
}

// canRun reports whether all that a rule needs is visible in a namespace, and records what is not.
func (p *Pass) canRun(r rule, namespace string) bool {
	missing := slices.DeleteFunc(slices.Clone(r.needs), func(kind cluster.Kind) bool {
		return p.View().Visible(kind, namespace)
	})
	for _, kind := range missing {
		p.skipped.Store(kind, true)
	}
	return len(missing) == 0
}

// Skipped returns the kinds that rules have needed so far and could not see, in order.
func (p *Pass) Skipped() (kinds []cluster.Kind) {
	for kind := range p.skipped.Range {
		kinds = append(kinds, kind.(cluster.Kind))
	}
	slices.Sort(kinds)
	return kinds
}

// causes runs the rules about a Certificate and its Challenge.
func (i *Issuance) causes() (causes []Cause) {
	name := ""
	if i.Open != nil {
		name = i.Open.name()
	}
	stuckChallenge := i.Open != nil && i.Stuck()
	for _, r := range rules {
		var f finding.Finding
		switch {
		case r.certificate != nil && i.canRun(r, i.Certificate.Namespace):
			f = r.certificate(i)
		case r.stuckChallenge != nil && stuckChallenge && i.canRun(r, i.Certificate.Namespace):
			f = r.stuckChallenge(i.Open)
		}
		if f.Found() {
			causes = append(causes, NewCause(FromStatus, name, f))
		}
	}
	return causes
}

// Diagnosis says what keeps a good certificate from being served by the listener, other than its issuance.
func (l *Listener) Diagnosis() Diagnosis {
	d := Diagnosis{certain: true}
	for _, r := range rules {
		if r.listener != nil && l.pass.canRun(r, l.Secret.Namespace) {
			if f := r.listener(l); f.Found() {
				if l.pass.writtenByOperator(l.Kind, l.Owner) {
					f = f.For(finding.Platform)
				}
				cause := NewCause(FromFleet, "", f)
				cause.InOwnSecret = f.Reason == finding.NameNotCovered && l.pass.Secret(l.Secret).handMade()
				d.causes = append(d.causes, cause)
			}
		}
	}
	return d
}

// Cause says what is most wrong with the certificate in the Secret, if anything is.
func (s *Secret) Cause() (cause Cause) {
	var causes []Cause
	for _, r := range rules {
		if r.secret != nil && s.pass.canRun(r, s.Name.Namespace) {
			if f := r.secret(s); f.Found() {
				causes = append(causes, NewCause(FromFleet, "", f))
			}
		}
	}
	if len(causes) > 0 {
		cause = slices.MinFunc(causes, byRank)
		cause.InOwnSecret = s.handMade()
		cause.InOwnIssuer = (cause.Reason == finding.CAExpiring || cause.Reason == finding.CAReplaced) &&
			s.Certificate != nil && certmanager.IssuerOf(s.Certificate).Kind == cmapi.IssuerKind
	}
	return cause
}

// ClusterProblems returns the faults of the cluster as a whole, as far as they bear on these cases.
func (p *Pass) ClusterProblems(cases []*Case) (problems []*Problem) {
	for _, r := range rules {
		if r.cluster != nil && p.canRun(r, p.Namespace) {
			problems = append(problems, r.cluster(p, cases)...)
		}
	}
	return problems
}
