//go:build e2e

package e2e

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmapply "github.com/cert-manager/cert-manager/pkg/client/applyconfigurations/certmanager/v1"
	cmmetaapply "github.com/cert-manager/cert-manager/pkg/client/applyconfigurations/meta/v1"
	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/test/lab"
)

func TestPreflightHolds(t *testing.T) {
	s := startSolvingSite(t)
	certfence := startCertfence(t, s.Cluster, lab.CertfenceOptions{Role: lab.Standalone, Policy: preflightEnforced, Args: stopAtOnce})
	heldToTheEnd, _ := s.certificateAt(t, lab.ElsewhereAddress)
	create(t, s.Cluster, heldToTheEnd)
	s.ordersOf(heldToTheEnd).pushBackoff(t, &cmapi.CertificateRequestList{})

	t.Run("in enforce", func(t *testing.T) {
		for name, test := range map[string]func(*testing.T, *solvingSite){
			"a name that points elsewhere is issued once it is repaired": testCorrectedRecord,
			"a hold is calm while addresses rotate, until an exemption":  testCalmHoldUntilExempt,
			"a held Certificate gets its temporary certificate":          testTemporaryCertificate,
			"a forged Pass releases nothing":                             testForgedPass,
			"a dry-run apply shows no drift":                             testNoDrift,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(t, s)
			})
		}
	})

	t.Run("lifting the policy releases a hold from before a restart", func(t *testing.T) {
		orders := s.ordersOf(heldToTheEnd)
		eventually(t, orders.backedOff)
		restartCertfence(t, certfence)
		consistently(t, recoveryLimit, orders.allDenied)
		lifted := time.Now()
		must(t, certfence.SetPolicy(t.Context(), "{version: 1, preflight: {mode: audit}}"))
		orders.expectRecovery(t, lifted)
	})
}

func testCorrectedRecord(t *testing.T, s *solvingSite) {
	certificate, hostname := s.certificateAt(t, lab.ElsewhereAddress)
	create(t, s.Cluster, certificate)
	must(t, carriesVerdict(certificate, "Fail", "PointsElsewhere"))
	orders := s.ordersOf(certificate)
	orders.pushBackoff(t, &cmapi.CertificateRequestList{})
	eventually(t, orders.backedOff, s.HasEvent(certificate, "PointsElsewhere"))
	expectNoOrderAtCA(t, s.lab, hostname)

	event, err := s.Event(t.Context(), certificate, "PointsElsewhere")
	must(t, err)
	if !strings.Contains(event.Note, lab.ElsewhereAddress) || !strings.Contains(event.Note, lab.EdgeAddress) {
		t.Errorf("the Event says %q, want the address seen and the one expected", event.Note)
	}

	must(t, s.lab.Point(lab.EdgeAddress, hostname))
	repaired := time.Now()
	within(t, (lab.TTL+60)*time.Second, s.CertificateReady(certificate))
	t.Logf("Ready %s after the repair", time.Since(repaired).Round(time.Millisecond))
	eventually(t, s.hasVerdict(certificate, "Pass", "AtEdge"))
	expectOneOrder(t, s.Cluster, certificate)
}

// An address in the denial would change the request's status at each attempt, and so bring on the next.
func testCalmHoldUntilExempt(t *testing.T, s *solvingSite) {
	certificate, hostname := s.certificateAt(t, lab.ElsewhereAddress)
	s.rotateAddress(t, "198.51.100", hostname)
	create(t, s.Cluster, certificate)
	orders := s.ordersOf(certificate)
	orders.expectCalmHold(t)
	expectNoOrderAtCA(t, s.lab, hostname)

	exempted := time.Now()
	exemptNamespace(t, s.Cluster, certificate.Namespace)
	orders.expectRecovery(t, exempted)
}

func testTemporaryCertificate(t *testing.T, s *solvingSite) {
	certificate, hostname := s.certificateAt(t, lab.ElsewhereAddress)
	certificate.Annotations = map[string]string{cmapi.IssueTemporaryCertificateAnnotation: "true"}
	create(t, s.Cluster, certificate)
	secret, orders := lab.SecretFor(certificate.Namespace, hostname), s.ordersOf(certificate)
	eventually(t, s.Has(secret), orders.allDenied)

	pair, err := tls.X509KeyPair(secret.Data[corev1.TLSCertKey], secret.Data[corev1.TLSPrivateKeyKey])
	must(t, err)
	must(t, pair.Leaf.VerifyHostname(hostname))
	if issuer := pair.Leaf.Issuer.CommonName; issuer != "cert-manager.local" {
		t.Errorf("the Secret's certificate is from %q, want cert-manager's temporary one", issuer)
	}

	// It has an expiry like any other, yet the attempts from now on are no renewal.
	eventually(t, func(ctx context.Context) error {
		if err := s.Has(certificate)(ctx); err != nil || certificate.Status.NotAfter != nil {
			return err
		}
		return errors.New("the Certificate's status has no expiry")
	})
	orders.pushBackoff(t, &cmapi.CertificateRequestList{})
	expectNoOrderAtCA(t, s.lab, hostname)
}

func testForgedPass(t *testing.T, s *solvingSite) {
	certificate, hostname := s.certificateAt(t, lab.ElsewhereAddress)
	forged := map[string]string{preflightVerdictKey: "Pass", preflightReasonKey: "AtEdge"}
	forgery := client.RawPatch(types.MergePatchType, fmt.Appendf(nil,
		`{"metadata": {"annotations": {%q: "Pass", %q: "AtEdge"}}}`, preflightVerdictKey, preflightReasonKey))
	orders := s.ordersOf(certificate)

	certificate.Annotations = maps.Clone(forged)
	create(t, s.Cluster, certificate)
	must(t, carriesVerdict(certificate, "Fail", "PointsElsewhere"))
	eventually(t, orders.allDenied)

	must(t, s.Patch(t.Context(), certificate, forgery))
	must(t, carriesVerdict(certificate, "Fail", "PointsElsewhere"))

	// Anyone can claim certfence's field manager.
	must(t, s.Patch(t.Context(), certificate, forgery, client.FieldOwner("certfence")))
	eventually(t, s.hasVerdict(certificate, "Fail", "PointsElsewhere"))

	// No webhook guards the request, whose annotations cert-manager copies to its next Order.
	orders.provoke(t, &cmapi.CertificateRequestList{}, forgery)

	consistently(t, pastFirstRetry, orders.allDenied)
	expectNoOrderAtCA(t, s.lab, hostname)
}

// testNoDrift does what `kubectl diff --server-side` and GitOps controllers do.
func testNoDrift(t *testing.T, s *solvingSite) {
	for reason, address := range map[string]string{"AtEdge": lab.EdgeAddress, "PointsElsewhere": lab.ElsewhereAddress} {
		t.Run(reason, func(t *testing.T) {
			t.Parallel()
			certificate, hostname := s.certificateAt(t, address)
			apply := func(options ...client.ApplyOption) *cmapply.CertificateApplyConfiguration {
				manifest := cmapply.Certificate(certificate.Name, certificate.Namespace).WithSpec(cmapply.CertificateSpec().
					WithSecretName(certificate.Name).WithDNSNames(hostname).
					WithIssuerRef(cmmetaapply.IssuerReference().WithKind(cmapi.ClusterIssuerKind).WithName(s.issuer.Name)))
				must(t, s.Apply(t.Context(), manifest, append(options, client.FieldOwner("gitops"))...))
				return manifest // It now holds the server's answer.
			}
			apply()
			must(t, s.HasAnnotation(certificate, preflightReasonKey, reason)(t.Context()))

			// A fresh lookup would now write another address into the detail.
			if address == lab.ElsewhereAddress {
				s.rotateAddress(t, "198.51.100", hostname)
			}
			compared := 0
			consistently(t, 3*dnsExpiry, func(ctx context.Context) error {
				if err := s.Has(certificate)(ctx); err != nil {
					return err
				}
				answer := apply(client.DryRunAll)
				if *answer.ResourceVersion != certificate.ResourceVersion {
					return nil // cert-manager wrote in between.
				}
				compared++
				if diff := cmp.Diff(certificate.Annotations, answer.Annotations) + cmp.Diff(certificate.Labels, answer.Labels) +
					cmp.Diff(certificate.Generation, *answer.Generation); diff != "" {
					return errors.New("the dry run differs (-live +dry run):\n" + diff)
				}
				return nil
			})
			if compared == 0 {
				t.Error("the Certificate never stood still for a dry run")
			}
		})
	}
}
