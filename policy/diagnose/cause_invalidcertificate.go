package diagnose

import (
	"errors"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/policy/finding"
)

// invalidCertificate finds a tls.crt that no client would take.
// A placeholder that a Certificate is about to fill is no fault.
func invalidCertificate(s *Secret) finding.Finding {
	if s.Parsed && s.Leaf != nil && s.Leaf.NotBefore.Sub(s.pass.Now) > copyGrace {
		return finding.InvalidCertificate.Because("the certificate in %s is not valid until %s; "+
			"check the clock of whatever signed it", s.describe(), finding.Moment(s.Leaf.NotBefore)).Likely()
	}
	if cert := s.origin().Certificate; s.Invalid == nil || (cert != nil && !certmanager.Ready(cert)) {
		return finding.Finding{}
	}
	f := finding.InvalidCertificate.Because(
		"tls.crt of %s is not usable: %v; put the certificate there as PEM, and encode it in base64 only once",
		s.describe(), s.Invalid)
	if errors.Is(s.Invalid, errNoPEM) {
		return f
	}
	return f.Likely() // other parsers are less strict than Go's
}
