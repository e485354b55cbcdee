package diagnose

import (
	"bytes"
	"crypto/x509"
	"slices"

	"github.com/certfence/certfence/policy/finding"
)

// caReplaced finds a certificate whose CA issuer no longer has the key that signed it.
// cert-manager does not renew it for that. A new intermediate under the same root does no harm.
func caReplaced(s *Secret) finding.Finding {
	issuer := s.IssuerSecret()
	if issuer == nil || !s.Parsed || !issuer.Parsed || s.Leaf == nil || issuer.Leaf == nil || s.Expired() ||
		!Settled(s.Certificate) || issuer.signed(s) {
		return finding.Finding{}
	}
	for _, old := range s.signers {
		for _, current := range slices.Concat(issuer.signers, []*x509.Certificate{issuer.Leaf}) {
			if bytes.Equal(old.RawSubjectPublicKeyInfo, current.RawSubjectPublicKeyInfo) {
				return finding.Finding{}
			}
		}
	}
	return finding.CAReplaced.Because(
		"the certificate in %s was signed by an earlier key than that of the CA %q, which is now in %s, "+
			"so peers that trust only that CA refuse it; renew it with cmctl renew",
		s.describe(), CommonName(issuer.Leaf), issuer.describeFrom(s))
}
