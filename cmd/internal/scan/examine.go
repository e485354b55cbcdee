package scan

import (
	"context"
	"slices"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/certfence/certfence/cmd/internal/diagnosis"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/history"
	"github.com/certfence/certfence/cmd/internal/judge"
	"github.com/certfence/certfence/policy/certmanager"
)

// An examined cluster is all that is kept of it until the whole fleet has been read.
type examined struct {
	counts       *Counts
	certificates []certificate
	// suspects wait for the edge to be inferred.
	suspects []suspect
	findings []*entry
	// underway names the Certificates that are not Ready, and have no finding yet.
	underway []string
	orders   []acmeOrder
	edge     diagnosis.EdgeEvidence
}

// A suspect is a Certificate and its Challenges, each with the finding that it may become.
type suspect struct {
	// certificate is nil if it is Ready and clean, or gone.
	certificate *candidate
	challenges  []candidate
}

// A candidate is a finding that waits for its cause.
type candidate struct {
	*entry
	diagnosis diagnosis.Diagnosis
}

func (s suspect) needsEdge() bool {
	return (s.certificate != nil && s.certificate.diagnosis.NeedsEdge()) ||
		slices.ContainsFunc(s.challenges, func(c candidate) bool { return c.diagnosis.NeedsEdge() })
}

// examine judges one cluster. If the context ends, the walk reports that.
func examine(ctx context.Context, e *diagnosis.Examination) *examined {
	cases, err := e.Cases(ctx)
	if err != nil {
		return nil
	}
	result := &examined{edge: e.EdgeEvidence(ctx), certificates: describeCertificates(e)}
	result.counts = count(e, result.certificates, cases)
	for _, c := range cases {
		if s := suspectOf(e, c); s.needsEdge() {
			result.suspects = append(result.suspects, s)
		} else {
			result.settle(s, diagnosis.Edge{}, e.Now)
		}
		if order, found := acmeOrderOf(e, c); found {
			result.orders = append(result.orders, order)
		}
	}
	result.findings = append(result.findings, listenerFindings(ctx, e, cases)...)
	return result
}

func suspectOf(e *diagnosis.Examination, c *diagnosis.Case) (s suspect) {
	cert := c.Certificate
	for _, open := range c.Open {
		if !open.Diagnosis.Clean() {
			f := about(e, c, stuckChallenge, cmacme.ChallengeKind, open.Challenge)
			f.Hostname = certmanager.ChallengeName(open.Challenge)
			f.HoldsSlot, f.stuck = open.Challenge.Status.Processing, open.Diagnosis.Stuck
			s.challenges = append(s.challenges, candidate{f, open.Diagnosis})
		}
	}
	var f *entry
	switch {
	case c.Stored && !history.Ready(cert):
		f = about(e, c, notReady, cmapi.CertificateKind, cert)
	case c.Diagnosis.Clean():
		return s
	case c.Stored:
		f = about(e, c, renewalAtRisk, cmapi.CertificateKind, cert)
	default:
		f = about(e, c, notCreated, cmapi.CertificateKind, cert)
		if owner := metav1.GetControllerOfNoCopy(cert); owner != nil {
			f.Kind, f.Name = owner.Kind, owner.Name
		}
	}
	f.stuck = c.Diagnosis.Stuck
	s.certificate = &candidate{f, c.Diagnosis}
	return s
}

// about starts a finding about a Certificate, or about an object that belongs to one.
func about(e *diagnosis.Examination, c *diagnosis.Case, p problem, kind string, object metav1.Object) *entry {
	cert := c.Certificate
	return &entry{
		Cluster: e.Cluster.Name, Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName(),
		Certificate: cert.Name, Enforcement: c.Enforcement, NotAfter: notAfter(cert), Hostnames: certmanager.Names(cert),
		problem: p, duplicate: c.Duplicate, issued: history.Ready(cert),
	}
}

func listenerFindings(ctx context.Context, e *diagnosis.Examination, cases []*diagnosis.Case) []*entry {
	bySecret := diagnosis.BySecret(cases)
	listeners := slices.DeleteFunc(e.Listeners(),
		func(l fleet.TLSListener) bool { return e.IssuedHere(l, bySecret.Of(l)) })
	findings, _ := judge.Each(ctx, listeners, func(listener fleet.TLSListener) *entry {
		found, faulty := e.Listener(ctx, listener, bySecret.Of(listener))
		if !faulty {
			return nil
		}
		f := &entry{
			Cluster: e.Cluster.Name, Kind: listener.Kind,
			Namespace: listener.Owner.GetNamespace(), Name: listener.Owner.GetName(),
			Enforcement: diagnosis.Unenforced, Hostnames: listener.Hostnames, problem: listenerLacking,
		}
		return f.because([]diagnosis.Cause{found}, e.Now)
	})
	return slices.DeleteFunc(findings, func(f *entry) bool { return f == nil })
}
