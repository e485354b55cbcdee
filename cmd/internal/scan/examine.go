package scan

import (
	"context"
	"slices"
	"strings"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/cmd/internal/diagnosis"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/judge"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/issuance"
)

// examine makes the report on a fleet.
func examine(ctx context.Context, doctor *diagnosis.Doctor, progress *cli.Progress) (*report, error) {
	r := &report{Time: doctor.Now.UTC().Truncate(time.Second), Certificates: []certificate{}}
	var findings []finding
	for i, c := range doctor.Fleet.Clusters {
		if c.Err != nil {
			r.Clusters = append(r.Clusters, summary{Name: c.Name, Role: c.Role, Unknown: c.Err.Error()})
			continue
		}
		progress.Show("Judging %s, cluster %d of %d", c.Name, i+1, len(doctor.Fleet.Clusters))
		e := examination{Doctor: doctor, cluster: c}
		stuck, certs := e.stuckChallenges(ctx), e.describeCertificates()
		findings = slices.Concat(findings, stuck, e.certificateFaults(ctx, stuck), e.listenerFaults(ctx))
		r.Clusters = append(r.Clusters, summary{Name: c.Name, Role: c.Role, Counts: e.count(certs, stuck)})
		r.Certificates = append(r.Certificates, certs...)
	}
	r.Causes, r.Notes = group(append(findings, duplicateNames(doctor)...)), doctor.Notes()
	return r, ctx.Err()
}

// An examination is that of one cluster.
type examination struct {
	*diagnosis.Doctor
	cluster *fleet.Cluster
}

// collect examines items concurrently, and keeps the findings that have a reason.
func collect[T any](ctx context.Context, items []T, examine func(T) finding) []finding {
	findings, _ := judge.Each(ctx, items, examine) // examine reports a context that has ended
	return slices.DeleteFunc(findings, func(f finding) bool { return f.reason == "" })
}

// about starts a finding about an object that belongs to a Certificate.
func (e examination) about(p problem, kind string, object metav1.Object, cert *cmapi.Certificate) finding {
	hub, secret := e.Fleet.ControlPlane, types.NamespacedName{Namespace: cert.Namespace, Name: cert.Spec.SecretName}
	return finding{
		problem: p, Cluster: e.cluster.Name, Kind: kind, Namespace: object.GetNamespace(), Name: object.GetName(), Certificate: cert.Name,
		duplicate: hub != nil && hub != e.cluster && hub.Issuing(secret) != nil && e.writerOf(cert) == shim,
	}
}

// certificateFaults covers the Certificates that no stuck Challenge has explained.
func (e examination) certificateFaults(ctx context.Context, stuck []finding) []finding {
	explained := sets.New[types.NamespacedName]()
	for _, f := range stuck {
		explained.Insert(types.NamespacedName{Namespace: f.Namespace, Name: f.Certificate})
	}
	return collect(ctx, e.cluster.Certificates, func(cert *cmapi.Certificate) finding {
		switch {
		case explained.Has(types.NamespacedName{Namespace: cert.Namespace, Name: cert.Name}):
			return finding{}
		case diagnosis.Ready(cert):
			return e.renewalFault(ctx, cert)
		default:
			return e.issuanceFault(ctx, cert)
		}
	})
}

func (e examination) renewalFault(ctx context.Context, cert *cmapi.Certificate) finding {
	f := e.about(renewalAtRisk, cmapi.CertificateKind, cert, cert)
	cause := e.Certificate(ctx, e.cluster, cert)
	if cause.Verdict == policy.Fail && cause.Inferred {
		cause.Verdict = policy.Warn // no failing Challenge bears it out
	}
	if fault, found := diagnosis.IssuerFault(e.cluster, cert); found && cause.Verdict != policy.Fail {
		return f.saying(fault)
	}
	// That the edge is unknown is no news about this name.
	if !cause.Verdict.WorseThan(policy.Pass) || cause.Reason == policy.EdgeUnknown {
		return finding{}
	}
	return f.because(cause)
}

func (e examination) issuanceFault(ctx context.Context, cert *cmapi.Certificate) finding {
	f := e.about(notReady, cmapi.CertificateKind, cert, cert)
	cause := e.Certificate(ctx, e.cluster, cert)
	issuerFault, issuerAtFault := diagnosis.IssuerFault(e.cluster, cert)
	switch {
	case cause.Verdict == policy.Fail, cause.Reason == policy.IssuerNotFound:
		return f.because(cause)
	case issuerAtFault:
		return f.saying(issuerFault)
	case cert.Status.LastFailureTime != nil:
		return f.saying(diagnosis.Find(policy.Fail, diagnosis.IssuanceFailed, "%s", diagnosis.Complaint(cert)))
	case !e.Overdue(cert.CreationTimestamp.Time):
		return finding{}
	case cause.Verdict.WorseThan(policy.Pass):
		return f.because(cause)
	default:
		return f.saying(diagnosis.Find(policy.Unknown, diagnosis.Unexplained, "no check fails; cert-manager says: %s", diagnosis.Complaint(cert)))
	}
}

func (e examination) listenerFaults(ctx context.Context) []finding {
	return collect(ctx, e.cluster.TLSListeners(), func(listener fleet.TLSListener) finding {
		fault, _ := e.Listener(ctx, e.cluster, listener)
		return finding{
			problem: listenerLacking, Cluster: e.cluster.Name, Hostname: strings.Join(listener.Hostnames, ","),
			Kind: listener.Kind, Namespace: listener.Owner.GetNamespace(), Name: listener.Owner.GetName(),
		}.saying(fault)
	})
}

// duplicateNames finds each further cluster that asks an ACME CA for a name.
// Other issuers have no limits to share, and often sign one service name everywhere.
func duplicateNames(doctor *diagnosis.Doctor) (findings []finding) {
	first := map[string]*fleet.Cluster{}
	for _, c := range doctor.Fleet.Readable() {
		for _, cert := range c.Certificates {
			if issuer, _ := issuance.ACMEIssuer(cert, c.Store.View()); issuer == nil {
				continue
			}
			for _, name := range issuance.Names(cert) {
				if first[name] == nil {
					first[name] = c
				} else if first[name] != c {
					f := examination{doctor, c}.about(duplicateName, cmapi.CertificateKind, cert, cert)
					f.Hostname = name
					findings = append(findings, f.saying(diagnosis.Find(policy.Warn, diagnosis.IssuedTwice,
						"%s has a Certificate on both %s and %s, and their orders share the CA's rate limits", name, first[name].Name, c.Name)))
				}
			}
		}
	}
	return findings
}
