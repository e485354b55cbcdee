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
	"github.com/certfence/certfence/policy/issuance"
)

// An examined cluster is all that is kept of it until the whole fleet has been read.
type examined struct {
	counts       *Counts
	certificates []certificate
	suspects     []suspect
	// findings need nothing from other members.
	findings []*finding
	orders   []acmeOrder
	edge     diagnosis.EdgeEvidence
}

// A suspect is a Certificate that is not Ready, or that may have a cause once the edge is known.
type suspect struct {
	// certificate is nil for a Challenge that has none.
	certificate *candidate
	challenges  []candidate
}

// A candidate is a finding that waits for its cause.
type candidate struct {
	*finding
	diagnosis diagnosis.Diagnosis
}

// examine judges one cluster. If the context ends, the walk reports that.
func examine(ctx context.Context, e *diagnosis.Examination) *examined {
	cases, _ := judge.Each(ctx, e.Subjects(), func(s diagnosis.Subject) *diagnosis.Case { return e.Case(ctx, s).Brief() })
	result := &examined{edge: e.EdgeEvidence(ctx)}
	if ctx.Err() != nil {
		return result
	}
	result.certificates = describeCertificates(e)
	result.counts = count(e, result.certificates, cases)
	for _, c := range cases {
		if s := suspectOf(e, c); s.certificate != nil || len(s.challenges) > 0 {
			result.suspects = append(result.suspects, s)
		}
		if order, found := acmeOrderOf(e, c); found {
			result.orders = append(result.orders, order)
		}
	}
	result.findings = listenerFindings(ctx, e, cases)
	return result
}

func suspectOf(e *diagnosis.Examination, c *diagnosis.Case) (s suspect) {
	cert := c.Certificate
	for _, open := range c.Open {
		if !open.Diagnosis.Clean() {
			f := about(e, c, stuckChallenge, cmacme.ChallengeKind, open.Challenge)
			f.Hostname, f.HoldsSlot, f.stuck = issuance.ChallengeName(open.Challenge), open.Challenge.Status.Processing, open.Diagnosis.Stuck
			s.challenges = append(s.challenges, candidate{f, open.Diagnosis})
		}
	}
	var f *finding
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
func about(e *diagnosis.Examination, c *diagnosis.Case, p problem, kind string, object metav1.Object) *finding {
	cert := c.Certificate
	return &finding{
		Cluster: e.Cluster.Name, Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName(),
		Certificate: cert.Name, Enforcement: c.Enforcement, NotAfter: notAfter(cert), Hostnames: issuance.Names(cert),
		problem: p, duplicate: c.Duplicate, issued: history.Ready(cert),
	}
}

func listenerFindings(ctx context.Context, e *diagnosis.Examination, cases []*diagnosis.Case) []*finding {
	bySecret := diagnosis.BySecret(cases)
	findings, _ := judge.Each(ctx, e.Cluster.TLSListeners(), func(listener fleet.TLSListener) *finding {
		found, faulty := e.Listener(ctx, listener, bySecret.Of(listener))
		if !faulty {
			return nil
		}
		f := &finding{
			Cluster: e.Cluster.Name, Kind: listener.Kind, Namespace: listener.Owner.GetNamespace(), Name: listener.Owner.GetName(),
			Enforcement: diagnosis.Unenforced, Hostnames: listener.Hostnames, problem: listenerLacking,
		}
		return f.because([]diagnosis.Cause{found}, e.Now)
	})
	return slices.DeleteFunc(findings, func(f *finding) bool { return f == nil })
}
