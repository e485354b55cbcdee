//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"sync"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/test/lab"
)

const preflightEnforced = "{version: 1, preflight: {mode: enforce}}"

// The verdict as it stands on a Certificate.
const (
	preflightVerdictKey = "certfence.io/preflight"
	preflightReasonKey  = "certfence.io/preflight-reason"
	preflightDetailKey  = "certfence.io/preflight-detail"
)

// dnsExpiry is how long until every cache has dropped a record of the lab's.
const dnsExpiry = (lab.TTL + 1) * time.Second

// A solvingSite has an issuer whose solver works, so that only DNS can be at fault.
type solvingSite struct {
	*site
	issuer *cmapi.ClusterIssuer
}

// startSolvingSite is the first call of a top-level test. It calls t.Parallel.
func startSolvingSite(t *testing.T) *solvingSite {
	t.Helper()
	return solving(t, startSite(t, lab.CertManagerOptions{}))
}

// solving gives a site its issuer.
func solving(t *testing.T, plain *site) *solvingSite {
	t.Helper()
	s := &solvingSite{site: plain}
	s.issuer = s.lab.CA.ClusterIssuer("acme", lab.GatewaySolver("edge", "public"))
	create(t, s.Cluster, lab.Namespace("edge"), lab.Gateway("edge", "public", lab.HTTPListener()), s.issuer)
	eventually(t, s.IssuerReady(s.issuer))
	return s
}

// certificateAt returns a Certificate, not yet created, in a new namespace and for a name with this address.
func (s *solvingSite) certificateAt(t *testing.T, address string) (certificate *cmapi.Certificate, hostname string) {
	t.Helper()
	namespace := newNamespace(t, s.Cluster)
	hostname = namespace + ".example.com"
	must(t, s.lab.Point(address, hostname))
	return lab.Certificate(namespace, s.issuer, hostname), hostname
}

// ordersOf are the attempts at an Order for the Certificate.
func (s *solvingSite) ordersOf(certificate *cmapi.Certificate) createAttempts {
	return attemptsToCreate(s.Cluster, "orders", certificate.Namespace)
}

// hasVerdict checks the Certificate's annotations, and refreshes it.
func (s *solvingSite) hasVerdict(certificate *cmapi.Certificate, verdict, reason string) lab.Check {
	return func(ctx context.Context) error {
		if err := s.Has(certificate)(ctx); err != nil {
			return err
		}
		return carriesVerdict(certificate, verdict, reason)
	}
}

func carriesVerdict(certificate *cmapi.Certificate, verdict, reason string) error {
	if got, why := certificate.Annotations[preflightVerdictKey], certificate.Annotations[preflightReasonKey]; got != verdict || why != reason {
		return fmt.Errorf("%s has the verdict %q (%s), want %s (%s)", certificate.Name, got, why, verdict, reason)
	}
	return nil
}

// rotateAddress gives the name another address of a /24, such as "198.51.100",
// every second until the test ends. An address is not used twice.
func (s *solvingSite) rotateAddress(t *testing.T, network, hostname string) {
	var rotating sync.WaitGroup
	t.Cleanup(rotating.Wait)
	rotating.Go(func() {
		for host := 20; host < 255; host++ {
			if err := s.lab.Point(fmt.Sprintf("%s.%d", network, host), hostname); err != nil {
				t.Error(err)
			}
			select {
			case <-t.Context().Done():
				return
			case <-time.After(time.Second):
			}
		}
	})
}
