// Package certtest makes X.509 certificates for tests, with the dates that a test gives.
package certtest

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"time"
)

// A Certificate has its key, so that it can sign others.
type Certificate struct {
	*x509.Certificate
	Key ed25519.PrivateKey
}

// Root returns a self-signed CA.
func Root(name string, notBefore, notAfter time.Time) *Certificate {
	return (*Certificate)(nil).CA(name, notBefore, notAfter)
}

// CA returns an intermediate that c signs.
func (c *Certificate) CA(name string, notBefore, notAfter time.Time) *Certificate {
	return c.CrossSign(&Certificate{&x509.Certificate{Subject: pkix.Name{CommonName: name}}, newKey()}, notBefore, notAfter)
}

// CrossSign returns a CA with another's name and key. If c is nil, it signs itself.
func (c *Certificate) CrossSign(ca *Certificate, notBefore, notAfter time.Time) *Certificate {
	return c.sign(ca.Key, &x509.Certificate{
		Subject: pkix.Name{CommonName: ca.Subject.CommonName}, NotBefore: notBefore, NotAfter: notAfter,
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	})
}

// Leaf returns a server's certificate that c signs.
func (c *Certificate) Leaf(notBefore, notAfter time.Time, names ...string) *Certificate {
	return c.sign(newKey(), &x509.Certificate{DNSNames: names, NotBefore: notBefore, NotAfter: notAfter})
}

func (c *Certificate) sign(key ed25519.PrivateKey, template *x509.Certificate) *Certificate {
	if c == nil {
		c = &Certificate{template, key}
	}
	der := must(x509.CreateCertificate(rand.Reader, template, c.Certificate, key.Public(), c.Key))
	return &Certificate{must(x509.ParseCertificate(der)), key}
}

// PEM returns the certificates as a bundle.
func PEM(certificates ...*Certificate) (bundle []byte) {
	for _, c := range certificates {
		bundle = append(bundle, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw})...)
	}
	return bundle
}

// KeyPEM returns the private key.
func (c *Certificate) KeyPEM() []byte {
	return pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: must(x509.MarshalPKCS8PrivateKey(c.Key))})
}

func newKey() ed25519.PrivateKey {
	_, key, err := ed25519.GenerateKey(rand.Reader)
	return must(key, err)
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
