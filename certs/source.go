// Package certs gives the webhook server its certificate: from files, or from
// a CA of certfence's own, so that it needs nothing of the cert-manager that
// it guards.
package certs

import (
	"context"
	"crypto/tls"
	"fmt"
	"net/http"
	"slices"
	"time"

	"k8s.io/client-go/rest"

	"github.com/certfence/certfence/policy/cluster"
)

// A Source provides the serving certificate and keeps it current.
type Source struct {
	provider provider
	clientCA clientCAFile
	clock    cluster.Clock
}

type provider interface {
	Start(context.Context) error
	GetCertificate(*tls.ClientHelloInfo) (*tls.Certificate, error)
	// ready returns the reason, if any, why callers would not yet trust the certificate.
	ready() error
}

// New makes a Source. It reads the files that the options name, and does not use the network.
func New(config *rest.Config, options Options) (*Source, error) {
	source := &Source{clientCA: clientCAFile(options.ClientCAFile)}
	if source.clientCA != "" {
		if _, err := source.clientCA.load(); err != nil {
			return nil, err
		}
	}
	var err error
	if options.Dir != "" {
		source.provider, err = newFiles(options.Dir)
	} else {
		source.provider, err = newRotator(config, options, &source.clock)
	}
	if err != nil {
		return nil, err
	}
	return source, nil
}

// Start keeps the certificate current until ctx ends. Every replica runs it.
// While the API server fails or refuses, the last certificate is served.
func (s *Source) Start(ctx context.Context) error { return s.provider.Start(ctx) }

// ConfigureTLS makes a server use the certificate, and check its callers if a client CA is set.
func (s *Source) ConfigureTLS(config *tls.Config) {
	config.GetCertificate = s.provider.GetCertificate
	if s.clientCA != "" {
		config.GetConfigForClient = func(*tls.ClientHelloInfo) (verifying *tls.Config, err error) {
			verifying = config.Clone()
			verifying.ClientAuth = tls.RequireAndVerifyClientCert
			verifying.ClientCAs, err = s.clientCA.load()
			return verifying, err
		}
	}
}

// Ready is a readiness check. It fails until there is a certificate that the
// registrations trust, and again if that expires.
func (s *Source) Ready(*http.Request) error {
	if err := s.provider.ready(); err != nil {
		return err
	}
	if expiry := s.NotAfter(); s.clock.Now().After(expiry) {
		return fmt.Errorf("the serving certificate expired at %s", expiry.Format(time.RFC3339))
	}
	return nil
}

// NotAfter is the expiry of the certificate being served, or zero if there is none.
func (s *Source) NotAfter() time.Time {
	served, err := s.provider.GetCertificate(nil)
	if err != nil {
		return time.Time{}
	}
	return served.Leaf.NotAfter
}

// Chain returns the certificates being served in DER, leaf first.
func (s *Source) Chain() []byte {
	served, err := s.provider.GetCertificate(nil)
	if err != nil {
		return nil
	}
	return slices.Concat(served.Certificate...)
}
