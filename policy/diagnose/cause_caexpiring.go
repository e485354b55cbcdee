package diagnose

import (
	"time"

	"k8s.io/utils/ptr"

	"github.com/certfence/certfence/policy/finding"
)

// madeTogether is how much later than its CA a certificate may end, if it is renewed before either does.
// With cert-manager's default durations, each one that is made along with its CA ends a little after it.
const madeTogether = 24 * time.Hour

// caExpiring finds a certificate whose CA has expired, or will before it does.
func caExpiring(s *Secret) finding.Finding {
	if s.Expired() && s.Certificate == nil && s.use().issuer != "" {
		return finding.CAExpiring.Because("the CA in %s expired at %s; %s",
			s.describe(), finding.Moment(s.Leaf.NotAfter), s.whyExpired())
	}
	ca := s.CA()
	if ca == nil || ca.NotAfter.After(s.Leaf.NotAfter) {
		return finding.Finding{}
	}
	cure := "renew the CA, and then this certificate"
	if issuer := s.IssuerSecret(); issuer != nil && issuer.outlasts(ca.NotAfter) {
		cure = "the issuer's " + issuer.describeFrom(s) + " has a newer CA, so renew this certificate with cmctl renew"
	} else if issuer != nil {
		cure = "renew the CA in " + issuer.describeFrom(s) + ", and then this certificate with cmctl renew"
	}
	if ca.NotAfter.Before(s.pass.Now) {
		return finding.CAExpiring.Because("the certificate in %s depends on the CA %q, which expired at %s; %s",
			s.describe(), CommonName(ca), finding.Moment(ca.NotAfter), cure)
	}
	early := s.Leaf.NotAfter.Sub(ca.NotAfter)
	renewal := s.RenewalTime()
	if early == 0 || (early < madeTogether && renewal != nil && renewal.Before(ca.NotAfter)) {
		return finding.Finding{}
	}
	return finding.CAExpiring.Because("the certificate in %s lasts until %s, but its CA %q only until %s; %s",
		s.describe(), finding.Moment(s.Leaf.NotAfter), CommonName(ca), finding.Moment(ca.NotAfter), cure).Likely()
}

// earlierCAExpired goes by the Certificates' statuses where no Secret was read. A CA that was renewed on
// schedule had as long left then as the present one will have at its own renewal.
func earlierCAExpired(s *Secret) finding.Finding {
	issuer := s.IssuerSecret()
	if s.Parsed || s.Leaf == nil || issuer == nil || issuer.Leaf == nil || issuer.RenewalTime() == nil ||
		issuer.signed(s) || ptr.Deref(issuer.origin().Certificate.Status.Revision, 0) < 2 {
		return finding.Finding{}
	}
	ended := issuer.Leaf.NotBefore.Add(issuer.Leaf.NotAfter.Sub(*issuer.RenewalTime()))
	if ended.After(s.pass.Now) {
		return finding.Finding{}
	}
	return finding.CAExpiring.Because("the certificate in %s is older than the CA in %s, so its ca.crt is an earlier one, "+
		"which probably expired at %s; renew it with cmctl renew", s.describe(), issuer.describeFrom(s), finding.Moment(ended)).Likely()
}

// outlasts reports whether the Secret's certificate, and the CAs above it, are valid now and after that time.
func (s *Secret) outlasts(t time.Time) bool {
	ca := s.CA()
	return s.Leaf != nil && !s.Expired() && s.Leaf.NotAfter.After(t) && (ca == nil || ca.NotAfter.After(t))
}
