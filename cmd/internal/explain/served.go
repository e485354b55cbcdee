package explain

import (
	"cmp"
	"slices"
	"strings"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/diagnose"
	"github.com/certfence/certfence/policy/finding"
)

// maxSources bounds the copies of copies that are drawn, since marks can form a circle.
const maxSources = 3

// served sums up the Secrets from which clients get the target's certificate.
type served struct {
	// notAfter is when the first of their certificates expires.
	notAfter *time.Time
	// lacking is true if one has no certificate for the name, and awaited if that is because its copier is at work.
	lacking, awaited bool
	// unread is true if one could not be read, and copied if such a one bears a copier's mark.
	unread, copied bool
}

func (t *tracer) servedFrom(s *diagnose.Secret) served {
	switch {
	case t.lackedBy(s):
		return served{lacking: true, awaited: s.Behind()}
	case s.Parsed:
		return served{notAfter: s.NotAfter()}
	default:
		return served{unread: true, copied: s.Copier.Name != ""}
	}
}

func (t *tracer) lackedBy(s *diagnose.Secret) bool {
	return s.Missing || s.Temporary || s.Invalid != nil || (s.Parsed && t.name != "" && !s.Covers(t.name))
}

// targetName returns the hostname, or else the Certificate's first DNS name, if it has one.
func (t *tracer) targetName() string {
	key := t.target.certificate
	cert := cluster.Get[*cmapi.Certificate](t.View(), key.Namespace, key.Name)
	if cert == nil && t.Karmada != nil {
		cert = cluster.Get[*cmapi.Certificate](t.Karmada.Pass().View(), key.Namespace, key.Name)
	}
	if cert == nil {
		return t.hostname
	}
	return strings.ToLower(cmp.Or(cert.Spec.DNSNames...))
}

func (s *served) add(other served) {
	if s.notAfter == nil || (other.notAfter != nil && other.notAfter.Before(*s.notAfter)) {
		s.notAfter = other.notAfter
	}
	s.lacking, s.awaited = s.lacking || other.lacking, s.awaited || other.awaited
	s.unread, s.copied = s.unread || other.unread, s.copied || other.copied
}

// correct replaces what the Certificates say with what is served.
func (s served) correct(status *diagnose.TenantStatus) {
	unexplained := s.lacking && !s.awaited && status.Issued
	if s.notAfter != nil {
		status.Issued, status.NotAfter = true, s.notAfter
	}
	if s.lacking && !status.Expired() {
		status.Issued, status.NotAfter = false, nil
	}
	status.Unchecked = status.Unchecked || unexplained || (s.unread && status.Issued)
}

// secret draws a Secret with its sources and its CA, and returns the cause that it bears, if any.
func (t *tracer) secret(s *diagnose.Secret) (*link, []diagnose.Cause) {
	l := t.secretLink("Secret", s.Name.Name, s)
	for tail, copied, depth := l, s, 0; depth < maxSources; depth++ {
		source, guessed := copied.Source()
		if source == nil || (!source.Parsed && !copied.Behind()) {
			break
		}
		name := source.Name.String()
		if source.Cluster() != s.Cluster() {
			name += " on " + source.Cluster()
		}
		next := t.secretLink("Source", name, source)
		if guessed {
			next.State = "a guess, " + next.State
		}
		tail.add(next)
		tail, copied = next, source
	}
	cause, bearer := s.Cause(), l
	if ca := s.CA(); ca != nil {
		above := &link{Kind: "CA", Name: diagnose.CommonName(ca), State: t.until(ca.NotAfter)}
		l.add(above.passedIf(ca.NotAfter.After(t.Now)))
		if cause.Reason == finding.CAExpiring || cause.Reason == finding.CAReplaced {
			bearer, l.Verdict = above, ""
		}
	}
	if !cause.Found() {
		return l, nil
	}
	bearer.bear(cause)
	return l, []diagnose.Cause{cause}
}

// secretLink passes only a certificate that was read.
func (t *tracer) secretLink(kind, name string, s *diagnose.Secret) *link {
	var state []string
	switch {
	case s.Copier.Name == certmanager.Karmada:
		state = append(state, "delivered by Karmada")
	case s.Copier.Name != "":
		state = append(state, "copied by "+s.Copier.Name)
	case s.Exists && s.Certificate == nil:
		state = append(state, "written by no Certificate")
	}
	switch {
	case s.Missing:
		state = append(state, "not there")
	case s.Temporary:
		state = append(state, "a temporary certificate")
	case s.Invalid != nil:
		state = append(state, "no certificate")
	case !s.Parsed:
		state = append(state, "not read")
	case t.lackedBy(s):
		state = append(state, "for "+cmp.Or(finding.Abridge(s.Names(), 2), "no hostname"))
	default:
		state = append(state, t.until(s.Leaf.NotAfter))
	}
	l := &link{Kind: kind, Name: name, State: strings.Join(state, ", ")}
	if s.Parsed {
		l.NotAfter = s.NotAfter()
	}
	return l.passedIf(s.Parsed && !t.lackedBy(s) && !s.Expired() && !s.Behind())
}

func (t *tracer) until(notAfter time.Time) string {
	if notAfter.Before(t.Now) {
		return "expired on " + notAfter.UTC().Format(time.DateOnly)
	}
	return "until " + notAfter.UTC().Format(time.DateOnly)
}

// serving returns the listeners that clients of the target reach. Among those of one owner, the one that names the
// host wins over a wildcard, and then a certificate for the name wins over one for others.
func (t *tracer) serving(cases []*diagnose.Case) []*diagnose.Listener {
	listeners := t.Listeners(cases)
	var forAnyName []types.NamespacedName
	for _, l := range listeners {
		if len(l.Hostnames) == 0 && t.hostname != "" {
			forAnyName = append(forAnyName, l.Secret)
		}
	}
	t.Secrets(forAnyName) // serves would wait for each in turn
	listeners = slices.DeleteFunc(listeners, func(l *diagnose.Listener) bool { return !t.serves(l) })
	fit := func(l *diagnose.Listener) (fit int) {
		if slices.Contains(l.Hostnames, t.hostname) {
			fit += 2
		}
		if s := t.Secret(l.Secret); !s.Parsed || !t.lackedBy(s) {
			fit++
		}
		return fit
	}
	return slices.DeleteFunc(slices.Clone(listeners), func(l *diagnose.Listener) bool {
		return slices.ContainsFunc(listeners, func(other *diagnose.Listener) bool {
			return other.Owner == l.Owner && fit(other) > fit(l)
		})
	})
}

// serves counts a listener that has no hostname only if its certificate is for the target, or should be.
func (t *tracer) serves(listener *diagnose.Listener) bool {
	if t.hostname != "" && len(listener.Hostnames) > 0 {
		return slices.ContainsFunc(listener.Hostnames, t.coveredBy)
	}
	if source := t.IssuedOnControlPlane(listener.Secret); listener.Case != nil || (source != nil && t.matches(source)) {
		return true
	}
	return t.hostname != "" && listener.Secret.Name != "" &&
		(t.Secret(listener.Secret).Covers(t.hostname) || slices.ContainsFunc(listener.Uncovered(), t.coveredBy))
}
