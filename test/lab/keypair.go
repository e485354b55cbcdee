package lab

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"net"
	"net/http"
	"path/filepath"
	"time"

	certutil "k8s.io/client-go/util/cert"
	"k8s.io/client-go/util/keyutil"
)

// A keyPair is a certificate for loopback that serves as its own CA.
type keyPair struct {
	certFile, keyFile string // tls.crt and tls.key in one directory
	certPEM           []byte
	certificate       tls.Certificate
}

// newKeyPair writes a key pair for the name into a directory of the lab.
func (l *Lab) newKeyPair(dir, name string) (*keyPair, error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	template := &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		DNSNames:              []string{name},
		IPAddresses:           []net.IP{net.ParseIP(loopback)},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(credentialLifetime),
		KeyUsage:              x509.KeyUsageDigitalSignature | x509.KeyUsageCertSign,
		ExtKeyUsage:           []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
		IsCA:                  true,
		BasicConstraintsValid: true,
	}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	if err != nil {
		return nil, err
	}
	leaf, err := x509.ParseCertificate(der)
	if err != nil {
		return nil, err
	}
	keyPEM, err := keyutil.MarshalPrivateKeyToPEM(key)
	if err != nil {
		return nil, err
	}

	pair := &keyPair{certificate: tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key, Leaf: leaf}}
	if pair.certPEM, err = certutil.EncodeCertificates(leaf); err != nil {
		return nil, err
	}
	if pair.certFile, err = l.writeFile(filepath.Join(dir, "tls.crt"), pair.certPEM); err != nil {
		return nil, err
	}
	pair.keyFile, err = l.writeFile(filepath.Join(dir, "tls.key"), keyPEM)
	return pair, err
}

// client returns an HTTP client that trusts only this certificate.
func (p *keyPair) client() *http.Client {
	roots := x509.NewCertPool()
	roots.AddCert(p.certificate.Leaf)
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
}
