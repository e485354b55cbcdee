package explain

import (
	"cmp"
	"context"
	"slices"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/certfence/certfence/cmd/internal/diagnosis"
	"github.com/certfence/certfence/cmd/internal/fleet"
	"github.com/certfence/certfence/cmd/internal/judge"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/issuance"
)

const clusterKind = "Cluster"

// A tracer follows one hostname through a fleet.
type tracer struct {
	*diagnosis.Doctor
	hostname      string
	assumedIssuer string

	// What the tenant's text needs, noted on the way.
	requested, dnsDrawn bool
	valid               *cmapi.Certificate
}

func (t *tracer) trace(ctx context.Context) (*report, error) {
	r := &report{Hostname: t.hostname}
	roots := map[*fleet.Cluster]*link{}
	for _, c := range t.Fleet.Clusters {
		roots[c] = &link{Kind: clusterKind, Name: c.Name, State: string(c.Role)}
		if c.Err != nil {
			roots[c].judged(issuance.Unreadable(c.Err))
		} else {
			roots[c].add(t.cluster(ctx, c)...)
		}
		r.Chain = append(r.Chain, roots[c])
	}
	if !t.requested {
		home := t.Fleet.Readable()[0]
		assumed, err := t.assumedCertificate(ctx, home)
		if err != nil {
			return nil, err
		}
		roots[home].add(assumed)
	}
	r.markFirstBroken()
	r.ForTenant, r.Notes = t.forTenant(r), t.Notes()
	return r, ctx.Err()
}

// cluster draws each listener for the name with its Certificate, and then the Certificates with no listener.
func (t *tracer) cluster(ctx context.Context, c *fleet.Cluster) (links []*link) {
	certs := slices.DeleteFunc(slices.Concat(c.Certificates, judge.Predicted(c.Store)), func(cert *cmapi.Certificate) bool {
		return t.nameIn(cert) == "" || t.Fleet.Namespace != "" && cert.Namespace != t.Fleet.Namespace
	})
	for _, listener := range c.TLSListeners() {
		if !t.serves(c, listener) {
			continue
		}
		i := slices.IndexFunc(certs, func(cert *cmapi.Certificate) bool {
			return listener.Secret == types.NamespacedName{Namespace: cert.Namespace, Name: cert.Spec.SecretName}
		})
		l := t.listener(ctx, c, listener)
		if i >= 0 {
			l.add(t.certificate(ctx, c, certs[i]))
			certs = slices.Delete(certs, i, i+1)
		}
		links = append(links, l)
	}
	for _, cert := range certs {
		links = append(links, t.certificate(ctx, c, cert))
	}
	return links
}

// nameIn gives the name by which a Certificate covers the hostname, or "".
func (t *tracer) nameIn(cert *cmapi.Certificate) string {
	names := issuance.Names(cert)
	if slices.Contains(names, t.hostname) {
		return t.hostname
	}
	if i := slices.IndexFunc(names, func(name string) bool { return fleet.Covers(name, t.hostname) }); i >= 0 {
		return names[i]
	}
	return ""
}

// serves counts a listener for every name only if its certificate is for this one.
func (t *tracer) serves(c *fleet.Cluster, listener fleet.TLSListener) bool {
	if len(listener.Hostnames) > 0 {
		return fleet.Covers(listener.Hostnames[0], t.hostname)
	}
	cert := c.Issuing(listener.Secret)
	if hub := t.Fleet.ControlPlane; hub != nil {
		cert = cmp.Or(cert, hub.Issuing(listener.Secret))
	}
	return cert != nil && t.nameIn(cert) != ""
}

func (t *tracer) listener(ctx context.Context, c *fleet.Cluster, listener fleet.TLSListener) *link {
	host := listener.Owner
	l := &link{Kind: listener.Kind, Name: host.GetNamespace() + "/" + host.GetName(), State: "listener " + listener.Name, Verdict: policy.Pass}
	if c.Role == policy.ControlPlane {
		return l
	}
	secretLink := &link{Kind: "Secret", Name: listener.Secret.Name}
	switch secret, err := c.Secret(ctx, listener.Secret); {
	case err != nil:
		secretLink.State = "not checked: " + err.Error()
	case secret == nil:
		secretLink.State = "not there"
	case issuance.Propagated(secret):
		secretLink.State, secretLink.Verdict = "delivered by Karmada", policy.Pass
	default:
		secretLink.State, secretLink.Verdict = "the cluster's own", policy.Pass
	}
	if fault, found := t.Listener(ctx, c, listener); found {
		secretLink.judged(fault)
	}
	return l.add(secretLink)
}

func (t *tracer) certificate(ctx context.Context, c *fleet.Cluster, cert *cmapi.Certificate) *link {
	t.requested = true
	l := &link{Kind: cmapi.CertificateKind, Name: cert.Namespace + "/" + cert.Name, State: "not Ready"}
	exists := c.Certificate(cert.Namespace, cert.Name) != nil
	switch {
	case !exists:
		l.State = "asked for, but not made"
	case diagnosis.Ready(cert):
		l.State, l.Verdict, t.valid = "Ready", policy.Pass, cmp.Or(t.valid, cert)
		if cert.Status.NotAfter != nil {
			l.State += " until " + cert.Status.NotAfter.UTC().Format(time.DateOnly)
		}
		if issuance.Condition(cert, cmapi.CertificateConditionIssuing) != nil {
			l.State += ", and issuing"
		}
	case cert.Status.LastFailureTime != nil:
		l.judged(diagnosis.Find(policy.Fail, diagnosis.IssuanceFailed, "%s", diagnosis.Complaint(cert)))
	}
	attempt, challenge := t.attempt(ctx, c, cert)
	l.add(attempt...).add(t.prospects(ctx, c, cert, challenge)...)
	if hub := t.Fleet.ControlPlane; !exists && hub != nil && hub != c && hub.Issuing(types.NamespacedName{Namespace: cert.Namespace, Name: cert.Spec.SecretName}) != nil {
		soften(l)
	}
	return l
}

// soften is for a duplicate that a member has not made, perhaps as certfence rejects it. Its faults break nothing.
func soften(l *link) {
	if l.Verdict == policy.Fail {
		l.Verdict = policy.Warn
	}
	for _, next := range l.Links {
		soften(next)
	}
}
