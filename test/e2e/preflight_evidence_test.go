//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/test/lab"
)

// TestPreflightHoldsUnderFaults holds more Orders than cert-manager has slots, and then breaks what the holds rest on.
func TestPreflightHoldsUnderFaults(t *testing.T) {
	const doomed = 64
	s := startCrowdedSite(t, lab.CertManagerOptions{})
	s.install(t, lab.CertfenceOptions{Replicas: 2, Args: []string{"--shutdown-delay=1s"}})

	// This name is at the edge, but certfence's resolver does not know it. Its last sixth begins in 30 s.
	wrongName := newNamespace(t, s.Cluster) + ".example.com"
	must(t, s.lab.Point(lab.EdgeAddress, wrongName))
	const life, left = 12 * time.Minute, 150 * time.Second
	lastSixth, expiry := time.Now().Add(left-life/6), time.Now().Add(left)
	wrong := s.renewing(t, strings.TrimSuffix(wrongName, ".example.com"), wrongName, life, left)
	must(t, carriesVerdict(wrong, "Fail", "NoSuchName"))
	eventually(t, s.ordersOf(wrong).allDenied)

	namespace := newNamespace(t, s.Cluster)
	hostnames := lab.Hostnames("doomed%d."+namespace+".example.com", doomed)
	s.point(t, lab.ElsewhereAddress, lab.ElsewhereAddress, hostnames...)
	for _, hostname := range hostnames {
		create(t, s.Cluster, lab.Certificate(namespace, s.issuer, hostname))
	}
	orders := attemptsToCreate(s.Cluster, "orders", namespace)
	eventually(t, distinctAttempts(orders, doomed), s.metricAtLeast("certfence_issuance_held", doomed))

	// expectHeld has cert-manager try each Order now, as it would by itself within 5 minutes.
	expectHeld := func(t *testing.T) {
		next := orders.fromNow()
		orders.provoke(t, &cmapi.CertificateRequestList{},
			client.RawPatch(types.MergePatchType, fmt.Appendf(nil, `{"metadata": {"annotations": {"example.com/touch": %q}}}`, t.Name())))
		eventually(t, distinctAttempts(next, doomed))
		must(t, orders.allDenied(t.Context()))
	}

	t.Run("the resolver fails", func(t *testing.T) {
		must(t, s.resolver.SetFaults("* * SERVFAIL"))
		time.Sleep(dnsExpiry)
		expectHeld(t)
	})
	good, _ := s.certificateAt(t, lab.EdgeAddress)
	create(t, s.Cluster, good)

	t.Run("each replica restarts meanwhile", func(t *testing.T) {
		for _, replica := range s.certfence.Replicas {
			must(t, replica.Stop(t.Context()))
			must(t, s.certfence.Start(t.Context()))
		}
		expectHeld(t)
		eventually(t, s.metricAtLeast("certfence_resolvers_failing", 1), s.statusSays(1, "its resolvers fail ("+s.resolver.Addr()+")"))
	})

	t.Run("a new ConfigMap is invalid, and is deleted", func(t *testing.T) {
		typo := lab.PolicyConfigMap("60-typo", "{version: 1, exemptions: [{namespace: [shop]}]}")
		create(t, s.Cluster, typo)
		eventually(t, s.metricAtLeast("certfence_policy_invalid_configmaps", 2))
		expectHeld(t)
		must(t, s.Delete(t.Context(), typo))
	})

	t.Run("a wrong verdict is tried in the last sixth, and renews in time", func(t *testing.T) {
		tried := s.ordersOf(wrong).awaitSuccess(t)
		eventually(t, s.hasRenewed(wrong))
		if issued := wrong.Status.NotBefore.Time; tried.Before(lastSixth.Add(-time.Second)) || issued.After(expiry) {
			t.Errorf("it was tried at %s and issued at %s, want both between %s and %s", tried, issued, lastSixth, expiry)
		}
	})

	t.Run("the resolver recovers", func(t *testing.T) {
		must(t, s.resolver.SetFaults(""))
		eventually(t, s.statusSays(0, "running"), s.CertificateReady(good))
		must(t, orders.allDenied(t.Context()))
		for _, hostname := range hostnames {
			expectNoOrderAtCA(t, s.lab, hostname)
		}
	})
}
