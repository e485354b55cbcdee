//go:build e2e

package e2e

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/certfence/certfence/test/dnstest"
	"github.com/certfence/certfence/test/lab"
)

// A crowdedSite is for tests of many Certificates. certfence enforces the preflight with the
// chart's default permissions, and has a resolver of its own, which may differ from the CA's.
type crowdedSite struct {
	*solvingSite
	certfence *lab.Certfence
	resolver  *dnstest.Server
}

// startCrowdedSite is the first call of a top-level test. It calls t.Parallel.
func startCrowdedSite(t *testing.T, certManager lab.CertManagerOptions) *crowdedSite {
	t.Helper()
	s := &crowdedSite{solvingSite: solving(t, startSite(t, certManager))}
	var err error
	s.resolver, err = dnstest.Start("")
	must(t, err)
	t.Cleanup(s.resolver.Close)
	return s
}

func (s *crowdedSite) install(t *testing.T, options lab.CertfenceOptions) {
	t.Helper()
	options.Role = lab.Standalone
	options.Policy = fmt.Sprintf("{version: 1, preflight: {mode: enforce, resolvers: [%q]}}", s.resolver.Addr())
	s.certfence = startCertfence(t, s.Cluster, options)
}

// point gives names the address that requests end up at, and the one that certfence sees.
// The two differ behind a CDN, which the lab's edge does not model.
func (s *crowdedSite) point(t *testing.T, reached, seen string, hostnames ...string) {
	t.Helper()
	must(t, s.lab.Point(reached, hostnames...))
	for _, hostname := range hostnames {
		must(t, s.resolver.Add(fmt.Sprintf("%s. %d A %s", hostname, lab.TTL, seen)))
	}
}

// renewing creates a Certificate that is due for renewal. A self-signed Secret stands in for its earlier issuance.
func (s *crowdedSite) renewing(t *testing.T, namespace, hostname string, life, left time.Duration) *cmapi.Certificate {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	template := &x509.Certificate{DNSNames: []string{hostname}, NotBefore: time.Now().Add(left - life), NotAfter: time.Now().Add(left)}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)

	certificate, secret := lab.Certificate(namespace, s.issuer, hostname), lab.SecretFor(namespace, hostname)
	secret.Type = corev1.SecretTypeTLS
	secret.Annotations = map[string]string{
		cmapi.IssuerNameAnnotationKey: s.issuer.Name, cmapi.IssuerKindAnnotationKey: cmapi.ClusterIssuerKind,
	}
	secret.Data = map[string][]byte{
		corev1.TLSCertKey:       pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der}),
		corev1.TLSPrivateKeyKey: pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}),
	}
	create(t, s.Cluster, secret, certificate)
	return certificate
}

// hasRenewed checks that cert-manager has replaced the Secret of a renewing Certificate, and refreshes it.
func (s *crowdedSite) hasRenewed(certificate *cmapi.Certificate) lab.Check {
	return func(ctx context.Context) error {
		if err := s.CertificateReady(certificate)(ctx); err != nil {
			return err
		}
		if status := certificate.Status; status.Revision == nil || status.RenewalTime.Time.Before(time.Now()) {
			return fmt.Errorf("%s has not renewed: %+v", certificate.Name, status.Conditions)
		}
		return nil
	}
}

func (s *crowdedSite) metric(t *testing.T, name string) int {
	t.Helper()
	metrics, err := s.certfence.Metrics(t.Context())
	must(t, err)
	return int(metrics.Sum(name, nil))
}

func (s *crowdedSite) metricAtLeast(name string, want int) lab.Check {
	return func(ctx context.Context) error {
		metrics, err := s.certfence.Metrics(ctx)
		if got := int(metrics.Sum(name, nil)); err == nil && got < want {
			return fmt.Errorf("%s is %d, want at least %d", name, got, want)
		}
		return err
	}
}

// statusSays checks the exit status and the output of "certfence status".
func (s *crowdedSite) statusSays(status int, phrase string) lab.Check {
	return func(ctx context.Context) error {
		root, err := lab.Root()
		if err != nil {
			return err
		}
		cmd := exec.CommandContext(ctx, filepath.Join(root, "bin", "certfence"), "status")
		cmd.Env = []string{"KUBECONFIG=" + s.Kubeconfig}
		output, _ := cmd.CombinedOutput()
		if got := cmd.ProcessState.ExitCode(); got != status || !strings.Contains(string(output), phrase) {
			time.Sleep(time.Second) // a run costs too much to repeat at the usual pace
			return fmt.Errorf("certfence status exited with %d, want %d and %q:\n%s", got, status, phrase, output)
		}
		return nil
	}
}

// distinctAttempts checks that cert-manager has tried to create so many different objects.
func distinctAttempts(a createAttempts, want int) lab.Check {
	return func(context.Context) error {
		attempts, err := a.list()
		names := map[string]bool{}
		for _, attempt := range attempts {
			names[attempt.Object.Name] = true
		}
		if err == nil && len(names) < want {
			return fmt.Errorf("cert-manager has tried to create %d %s, want %d", len(names), a.resource, want)
		}
		return err
	}
}
