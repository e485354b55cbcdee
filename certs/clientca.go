package certs

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"

	certutil "k8s.io/client-go/util/cert"
)

// A clientCAFile is the path of the CAs that vouch for callers. It is read at
// each handshake: API servers keep their connections, so those are rare.
type clientCAFile string

func (f clientCAFile) load() (*x509.CertPool, error) {
	pool, err := certutil.NewPool(string(f))
	if err != nil {
		return nil, fmt.Errorf("load --client-ca-file: %w", err)
	}
	return pool, nil
}

func (f clientCAFile) verify(connection tls.ConnectionState) error {
	chain := connection.PeerCertificates
	if len(chain) == 0 {
		return errors.New("the caller presented no certificate")
	}
	roots, err := f.load()
	if err != nil {
		return err
	}
	intermediates := x509.NewCertPool()
	for _, certificate := range chain[1:] {
		intermediates.AddCert(certificate)
	}
	_, err = chain[0].Verify(x509.VerifyOptions{
		Roots:         roots,
		Intermediates: intermediates,
		KeyUsages:     []x509.ExtKeyUsage{x509.ExtKeyUsageClientAuth},
	})
	return err
}
