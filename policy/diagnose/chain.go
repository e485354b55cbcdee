package diagnose

import (
	"bytes"
	"cmp"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"slices"
)

// maxChain is how many CAs above a certificate are followed. Real chains have up to four.
const maxChain = 8

var errNoPEM = errors.New("it holds no PEM certificate")

// parseBundle returns the certificates in order. Only the first must parse, as a server sends the rest unread.
func (p *Pass) parseBundle(bundle []byte) (certificates []*x509.Certificate, err error) {
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if certificate, err := p.parseCertificate(block.Bytes); err == nil {
			certificates = append(certificates, certificate)
		} else if len(certificates) == 0 {
			return nil, err
		}
	}
	if len(certificates) == 0 {
		return nil, errNoPEM
	}
	return certificates, nil
}

// parseCertificate shares the CAs that many Secrets hold, and what the control plane has sent to every member.
func (p *Pass) parseCertificate(der []byte) (*x509.Certificate, error) {
	key := string(der)
	for pass := p; pass != nil; pass = pass.controlPlane() {
		if certificate, found := pass.parsed.Load(key); found {
			return certificate.(*x509.Certificate), nil
		}
	}
	certificate, err := x509.ParseCertificate(der)
	if err == nil {
		p.parsed.Store(key, certificate)
	}
	return certificate, err
}

// signersOf returns the CAs from a certificate's own up to a root in ca.crt, taking the one that ends last where
// there is a choice. Without such a root it returns the nearest CA alone: clients bring their own roots, and
// ignore a cross-signed one that has expired.
func signersOf(leaf *x509.Certificate, chain, trusted []*x509.Certificate) (signers []*x509.Certificate) {
	candidates := slices.Concat(chain, trusted)
	for last := leaf; !selfSigned(last) && len(signers) < maxChain; {
		parents := slices.DeleteFunc(slices.Clone(candidates), func(ca *x509.Certificate) bool {
			return slices.Contains(signers, ca) || !signs(ca, last)
		})
		if len(parents) == 0 {
			break
		}
		last = slices.MaxFunc(parents, byExpiry)
		if signers = append(signers, last); selfSigned(last) && slices.ContainsFunc(trusted, last.Equal) {
			return signers
		}
	}
	return signers[:min(len(signers), 1)]
}

// signs checks the signature only if the key identifiers do not settle it, since that costs far more than parsing.
func signs(ca, certificate *x509.Certificate) bool {
	if !bytes.Equal(ca.RawSubject, certificate.RawIssuer) {
		return false
	}
	return (len(ca.SubjectKeyId) > 0 && bytes.Equal(ca.SubjectKeyId, certificate.AuthorityKeyId)) ||
		ca.CheckSignature(certificate.SignatureAlgorithm, certificate.RawTBSCertificate, certificate.Signature) == nil
}

func selfSigned(certificate *x509.Certificate) bool { return signs(certificate, certificate) }

func byExpiry(a, b *x509.Certificate) int { return a.NotAfter.Compare(b.NotAfter) }

// CommonName returns the shortest name that a certificate's subject goes by.
func CommonName(certificate *x509.Certificate) string {
	return cmp.Or(certificate.Subject.CommonName, certificate.Subject.String(), cmp.Or(certificate.DNSNames...))
}
