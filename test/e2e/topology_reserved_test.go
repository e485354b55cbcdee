//go:build e2e

package e2e

import (
	"fmt"
	"strings"
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/test/lab"
)

// TestTopologyReservesIssuersForTheControlPlane runs on a member whose solver works.
func TestTopologyReservesIssuersForTheControlPlane(t *testing.T) {
	s := startSite(t, lab.CertManagerOptions{})
	certfence := startCertfence(t, s.Cluster, lab.CertfenceOptions{Role: lab.Member})
	acme, selfSigned := s.lab.CA.ClusterIssuer("acme", lab.GatewaySolver("edge", "public")), lab.SelfSignedIssuer("self-signed")
	create(t, s.Cluster, lab.Namespace("edge"), lab.Gateway("edge", "public", lab.HTTPListener()), acme, selfSigned)

	// These Ingresses have their certificates from before the policy.
	stoppedAt := map[string]*cmapi.Certificate{}
	for resource, issuer := range map[string]*cmapi.ClusterIssuer{"orders": acme, "certificaterequests": selfSigned} {
		namespace := newNamespace(t, s.Cluster)
		hostname := namespace + ".example.com"
		must(t, s.lab.Point(lab.EdgeAddress, hostname))
		create(t, s.Cluster, tenantIngress(namespace, issuer, hostname))
		stoppedAt[resource] = lab.CertificateFor(namespace, hostname)
	}
	eventually(t, issuanceOver(s.Cluster, stoppedAt["orders"]), issuanceOver(s.Cluster, stoppedAt["certificaterequests"]))

	hostnames := lab.Hostnames("shop%d.example.com", 31)
	exempt := hostnames[25:]
	must(t, certfence.SetPolicy(t.Context(), fmt.Sprintf(
		"{version: 1, topology: {mode: enforce, controlPlaneIssuers: [ClusterIssuer/acme, ClusterIssuer/self-signed]}, exemptions: [{hostnames: [%s]}]}",
		strings.Join(exempt, ", "))))

	for resource, certificate := range stoppedAt {
		t.Run("an Ingress's renewal gets no "+resource, func(t *testing.T) {
			unchanged := watchKeyPair(t, s.Cluster, lab.SecretFor(certificate.Namespace, certificate.Spec.DNSNames[0]))
			attempts := attemptsToCreate(s.Cluster, resource, certificate.Namespace).fromNow()
			startRenewal(t, s.Cluster, certificate)
			eventually(t, attempts.allDenied, s.HasEvent(certificate, "IssuedByControlPlane"), unchanged)
		})
	}

	t.Run("exempt siblings among 31 listeners are issued, and no others", func(t *testing.T) {
		namespace := newNamespace(t, s.Cluster)
		gateway := lab.TenantGateway(namespace, "web", selfSigned, hostnames...)
		gateway.Annotations[cmapi.PrivateKeyAlgorithmAnnotationKey] = "ECDSA" // RSA keys are slow to make
		create(t, s.Cluster, gateway)
		for _, hostname := range exempt {
			eventually(t, s.CertificateReady(lab.CertificateFor(namespace, hostname)))
		}
		for _, hostname := range hostnames[:25] {
			eventually(t, s.HasEvent(lab.CertificateFor(namespace, hostname), "RequestFailed"))
			must(t, s.Lacks(lab.SecretFor(namespace, hostname))(t.Context()))
		}
		must(t, s.Delete(t.Context(), gateway))
	})

	t.Run("an operator's Certificate is held, and issues when the policy is lifted", func(t *testing.T) {
		certificate := lab.Certificate(newNamespace(t, s.Cluster), selfSigned, "operator.example.com")
		create(t, s.Cluster, certificate)
		eventually(t, attemptsToCreate(s.Cluster, "certificaterequests", certificate.Namespace).allDenied,
			toldOf(s.Cluster, certificate, "held the CertificateRequest", "no shim made it"))
		must(t, certfence.SetPolicy(t.Context(), topologyAudited))
		eventually(t, s.CertificateReady(certificate))
	})
}
