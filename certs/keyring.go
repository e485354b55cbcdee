package certs

import (
	"crypto/ecdsa"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"slices"
	"time"

	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// A keyring is the CAs that the registrations should trust, oldest first.
//
// It is stored as PEM: each CERTIFICATE, then its PKCS #8 PRIVATE KEY if it
// still signs. Later releases must be able to read this.
type keyring []authority

// parseKeyring keeps what is usable, so that damage to one CA does not cost the other.
func parseKeyring(data []byte) keyring {
	var ring keyring
	for block, rest := pem.Decode(data); block != nil; block, rest = pem.Decode(rest) {
		switch block.Type {
		case certutil.CertificateBlockType:
			if certificate, err := x509.ParseCertificate(block.Bytes); err == nil && certificate.IsCA {
				ring = append(ring, authority{certificate: certificate})
			}
		case keyutil.PrivateKeyBlockType:
			if len(ring) > 0 {
				ring[len(ring)-1].adoptKey(block.Bytes)
			}
		}
	}
	return ring
}

// adoptKey takes a PKCS #8 key if it is the certificate's.
func (a *authority) adoptKey(der []byte) {
	parsed, err := x509.ParsePKCS8PrivateKey(der)
	if key, ok := parsed.(*ecdsa.PrivateKey); err == nil && ok && key.PublicKey.Equal(a.certificate.PublicKey) {
		a.key = key
	}
}

func (k keyring) encode() ([]byte, error) {
	var data []byte
	for _, ca := range k {
		data = append(data, ca.certificatePEM()...)
		if ca.key == nil {
			continue
		}
		der, err := x509.MarshalPKCS8PrivateKey(ca.key)
		if err != nil {
			return nil, fmt.Errorf("encode a CA key: %w", err)
		}
		data = append(data, pem.EncodeToMemory(&pem.Block{Type: keyutil.PrivateKeyBlockType, Bytes: der})...)
	}
	return data, nil
}

// bundle is the keyring without its keys, as a registration's caBundle.
func (k keyring) bundle() []byte {
	var data []byte
	for _, ca := range k {
		data = append(data, ca.certificatePEM()...)
	}
	return data
}

func (a authority) certificatePEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: certutil.CertificateBlockType, Bytes: a.certificate.Raw})
}

func (k keyring) signers() keyring {
	return slices.DeleteFunc(slices.Clone(k), func(ca authority) bool { return ca.key == nil })
}

func (k keyring) withoutKeys() keyring {
	ring := make(keyring, len(k))
	for i, ca := range k {
		ring[i].certificate = ca.certificate
	}
	return ring
}

// advance returns the keyring as it should be now. It always has a signer.
// Nothing but the keyring and the clock decides, so replicas agree.
func (k keyring) advance(now time.Time, timing schedule) (keyring, error) {
	ring := slices.DeleteFunc(slices.Clone(k), func(ca authority) bool {
		return now.After(ca.certificate.NotAfter) || now.Before(ca.certificate.NotBefore)
	})
	signers := ring.signers()
	if len(signers) == 0 || !now.Before(signers[len(signers)-1].successorDue()) {
		successor, err := newAuthority(now, timing.lifetime)
		if err != nil {
			return nil, err
		}
		return append(ring, successor), nil
	}
	if now.Sub(signers[len(signers)-1].created()) > timing.handover() {
		return signers, nil
	}
	return ring, nil
}
