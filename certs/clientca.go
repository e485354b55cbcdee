package certs

import (
	"crypto/x509"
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
