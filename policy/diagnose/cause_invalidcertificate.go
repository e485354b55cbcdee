package diagnose

import (
	"errors"

	"github.com/certfence/certfence/policy/finding"
)

// invalidCertificate finds a tls.crt that holds none. A placeholder that a Certificate is about to fill is no fault.
func invalidCertificate(s *Secret) finding.Finding {
	if cert := s.origin().Certificate; s.Invalid == nil || (cert != nil && !Ready(cert)) {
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
