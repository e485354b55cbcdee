//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	corev1 "k8s.io/api/core/v1"

	"github.com/certfence/certfence/test/lab"
)

// failingRecheck is the refresher's pace for a name that has just begun to fail.
const failingRecheck = 30 * time.Second

// TestPreflightRefresher installs certfence, in audit mode, among Certificates that nobody touches again.
func TestPreflightRefresher(t *testing.T) {
	s := startSolvingSite(t)
	// An issuer with no account places no order, so only certfence asks DNS about its names.
	idle := s.lab.CA.ClusterIssuer("idle", lab.GatewaySolver("edge", "public"))
	idle.Spec.ACME.DisableAccountKeyGeneration = true
	selfSigned, late := lab.SelfSignedIssuer("self-signed"), s.lab.CA.ClusterIssuer("late", lab.GatewaySolver("edge", "public"))
	existing := func(address string, issuer cmapi.GenericIssuer) (*cmapi.Certificate, string) {
		certificate, hostname := s.certificateAt(t, address)
		certificate.Spec.IssuerRef = lab.IssuerRef(issuer)
		create(t, s.Cluster, certificate)
		return certificate, hostname
	}
	create(t, s.Cluster, idle, selfSigned)
	serving, servingName := existing(lab.EdgeAddress, s.issuer)
	passing, passingName := existing(lab.EdgeAddress, idle)
	failing, failingName := existing(lab.ElsewhereAddress, idle)
	repaired, repairedName := existing(lab.ElsewhereAddress, idle)
	notACME, _ := existing(lab.ElsewhereAddress, selfSigned)
	orphan, _ := existing(lab.EdgeAddress, late)
	certfence := startCertfence(t, s.Cluster, lab.CertfenceOptions{
		Role: lab.Standalone, Policy: "{version: 1, preflight: {edge: {addresses: [192.0.2.0/24]}}}", Args: stopAtOnce,
	})

	t.Run("annotates what was there before the install", func(t *testing.T) {
		eventually(t,
			s.hasVerdict(serving, "Pass", "AtEdge"),
			s.hasVerdict(passing, "Pass", "AtEdge"),
			s.hasVerdict(failing, "Fail", "PointsElsewhere"),
			s.hasVerdict(repaired, "Fail", "PointsElsewhere"),
			s.hasVerdict(notACME, "NotApplicable", "NotACME"),
			s.hasVerdict(orphan, "Unknown", "IssuerNotFound"),
			s.HasEvent(failing, "PointsElsewhere"),
			s.HasEvent(passing, "IssuerNotReady"),
		)
		if detail := failing.Annotations[preflightDetailKey]; !strings.Contains(detail, failingName) || !strings.Contains(detail, lab.ElsewhereAddress) {
			t.Errorf("the detail is %s, want the name and its address", detail)
		}
	})

	hidden := s.issueThroughHiddenSolver(t)
	rotatingSince := time.Now()
	s.rotateAddress(t, "192.0.2", passingName)
	s.rotateAddress(t, "198.51.100", failingName)
	expectSilenceAbout := func(t *testing.T, certificates ...*cmapi.Certificate) {
		t.Helper()
		time.Sleep(2 * time.Second) // for a write to follow the lookup
		for _, certificate := range certificates {
			for _, write := range writes(t, s.Cluster, lab.WriteFilter{Namespace: certificate.Namespace, User: lab.CertfenceUser, Since: rotatingSince}) {
				t.Errorf("certfence wrote though no verdict changed: %s %s", write.Verb, write.RequestURI)
			}
		}
	}

	t.Run("reacts to an issuer that arrives", func(t *testing.T) {
		create(t, s.Cluster, late)
		within(t, recoveryLimit, s.hasVerdict(orphan, "Pass", "AtEdge"))
	})

	t.Run("rechecks failing names, and writes only the one that is repaired", func(t *testing.T) {
		asked := s.lab.DNS.QueriesFor(failingName, "A")
		must(t, s.lab.Point(lab.EdgeAddress, repairedName))
		within(t, failingRecheck+recoveryLimit, s.hasVerdict(repaired, "Pass", "AtEdge"))
		eventually(t, s.HasEvent(repaired, "AtEdge"), askedMoreThan(s, failingName, asked))
		expectSilenceAbout(t, passing, failing)
	})

	t.Run("reports a Fail that a hidden solver makes wrong", func(t *testing.T) {
		eventually(t, s.CertificateReady(hidden), s.HasEvent(hidden, "VerdictContradicted"), s.contradictions(certfence, 1))
		listed, err := s.Kubectl(t.Context(), runbookCommand(t, "CertfenceVerdictContradicted")...)
		must(t, err)
		if want := hidden.Namespace + "/" + hidden.Name + " topology/GatewayNotFound"; strings.TrimSpace(listed) != want {
			t.Errorf("the runbook's command gives %q, want %q", listed, want)
		}
	})

	// A passing name is rechecked every 15 minutes. A new leader's first pass stands in for that.
	eventually(t, issuanceOver(s.Cluster, serving))
	must(t, s.lab.Point(lab.ElsewhereAddress, servingName))
	askedOfPassing, askedOfFailing := s.lab.DNS.QueriesFor(passingName, "A"), s.lab.DNS.QueriesFor(failingName, "A")
	restartCertfence(t, certfence)

	t.Run("warns with the dates when a Ready certificate's name moves away", func(t *testing.T) {
		eventually(t, s.hasVerdict(serving, "Fail", "PointsElsewhere"), s.HasEvent(serving, "PointsElsewhere"))
		event, err := s.Event(t.Context(), serving, "PointsElsewhere")
		must(t, err)
		renewal, expiry := serving.Status.RenewalTime.UTC().Format(time.DateOnly), serving.Status.NotAfter.UTC().Format(time.DateOnly)
		if event.Type != corev1.EventTypeWarning || !strings.Contains(event.Note, renewal) || !strings.Contains(event.Note, expiry) {
			t.Errorf("the Event is %s %q, want a Warning with the renewal on %s and the expiry on %s", event.Type, event.Note, renewal, expiry)
		}
	})

	t.Run("writes nothing for rotated addresses after a restart either", func(t *testing.T) {
		eventually(t, askedMoreThan(s, passingName, askedOfPassing), askedMoreThan(s, failingName, askedOfFailing))
		expectSilenceAbout(t, passing, failing)
	})

	t.Run("counts the contradiction until the policy declares the solver", func(t *testing.T) {
		eventually(t, s.contradictions(certfence, 1))
		create(t, s.Cluster, lab.PolicyConfigMap("60-hidden", "{version: 1, topology: {externallySolvedIssuers: ['Issuer/*/hidden']}}"))
		eventually(t, s.contradictions(certfence, 0))
	})

	t.Run("reacts to a change of policy", func(t *testing.T) {
		must(t, certfence.SetPolicy(t.Context(), "{version: 1, preflight: {edge: {addresses: [198.51.100.0/24]}}}"))
		within(t, recoveryLimit, s.hasVerdict(failing, "Pass", "AtEdge"))
		within(t, recoveryLimit, s.hasVerdict(passing, "Fail", "PointsElsewhere"))
	})
}

func askedMoreThan(s *solvingSite, hostname string, times int) lab.Check {
	return func(context.Context) error {
		if s.lab.DNS.QueriesFor(hostname, "A") <= times {
			return fmt.Errorf("DNS has not been asked about %s again", hostname)
		}
		return nil
	}
}
