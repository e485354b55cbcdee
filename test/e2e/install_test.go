//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	admissionregistrationv1 "k8s.io/api/admissionregistration/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/test/lab"
)

// TestInstallSurvives does to two replicas what time and operators do. Each step follows from the last.
func TestInstallSurvives(t *testing.T) {
	const hostname = "shop.example.com"
	s := startSite(t, lab.CertManagerOptions{})
	certfence := startCertfence(t, s.Cluster, lab.CertfenceOptions{
		Role: lab.Standalone, Replicas: 2, Values: []string{"tls.caLifetime=25s"}, Args: []string{"--canary-interval=1s"},
	})
	registration := &admissionregistrationv1.ValidatingWebhookConfiguration{ObjectMeta: lab.Meta("", "certfence")}

	t.Run("a CA rotation fails no call", func(t *testing.T) {
		must(t, s.Has(registration)(t.Context()))
		first := bytes.Clone(registration.Webhooks[0].ClientConfig.CABundle)
		underSteadyAdmissions(t, s.Cluster, func() {
			eventually(t, func(ctx context.Context) error {
				must(t, s.Has(registration)(ctx))
				if bytes.Contains(registration.Webhooks[0].ClientConfig.CABundle, first) {
					return errors.New("the first CA is still trusted")
				}
				return nil
			})
		})
	})

	t.Run("a rolling restart fails no call", func(t *testing.T) {
		underSteadyAdmissions(t, s.Cluster, func() {
			for _, replica := range certfence.Replicas {
				must(t, replica.Stop(t.Context()))
				must(t, replica.Start(t.Context()))
			}
		})
	})

	must(t, s.lab.Point(lab.ElsewhereAddress, hostname))
	issuer := s.lab.CA.ClusterIssuer("acme", lab.GatewaySolver("default", "public"))
	certificate := lab.Certificate("default", issuer, hostname)
	create(t, s.Cluster, lab.Gateway("default", "public", lab.HTTPListener()), issuer, certificate)

	t.Run("the other replica refreshes within 30 s of the leader's death", func(t *testing.T) {
		// While cert-manager waits on the Challenge, only certfence writes to the Certificate.
		eventually(t, s.ChallengeStuck("default", hostname, lab.StuckAt404),
			s.HasAnnotation(certificate, "certfence.io/preflight-reason", "PointsElsewhere"))
		must(t, leaderOf(t, certfence).Kill(t.Context()))
		killed := time.Now()
		must(t, certfence.SetPolicy(t.Context(), fmt.Sprintf("{version: 1, preflight: {edge: {addresses: [%q]}}}", lab.ElsewhereAddress)))
		within(t, 30*time.Second-time.Since(killed), s.HasAnnotation(certificate, "certfence.io/preflight-reason", "AtEdge"))
		t.Logf("refreshed %s after the kill", time.Since(killed).Round(100*time.Millisecond))
	})

	t.Run("the alerts, the dashboard and the manual use real metrics", func(t *testing.T) {
		// Some series appear only after a hold, its release, and a Fail on an issued Certificate.
		must(t, certfence.SetPolicy(t.Context(), "{version: 1, preflight: {mode: enforce}}"))
		create(t, s.Cluster, lab.Certificate("default", issuer, "nowhere.example.com"))
		eventually(t, func(ctx context.Context) error {
			if metrics, err := certfence.Metrics(ctx); err != nil || metrics.Sum("certfence_issuance_held", nil) == 0 {
				return errors.Join(errors.New("nothing is held"), err)
			}
			return nil
		})
		selfSigned := lab.SelfSignedIssuer("self-signed")
		create(t, s.Cluster, selfSigned, lab.Certificate("default", selfSigned, "issued.example.com"))
		must(t, certfence.SetPolicy(t.Context(), "{version: 1, topology: {controlPlaneIssuers: [ClusterIssuer/self-signed]}}"))

		eventually(t, func(ctx context.Context) error {
			metrics, err := certfence.Metrics(ctx)
			must(t, err)
			return checkMetricNames(t, metrics)
		})
	})

	t.Run("with every replica dead, Certificates are admitted and the alert fires", func(t *testing.T) {
		must(t, certfence.SetPolicy(t.Context(), "{version: 1, topology: {mode: enforce, controlPlaneIssuers: [ClusterIssuer/acme]}}"))
		must(t, certfence.Start(t.Context()))
		doomed := lab.Certificate("default", issuer, "doomed.example.com")
		if err := s.Create(t.Context(), doomed, client.DryRunAll, client.FieldOwner(lab.ShimManager)); err == nil {
			t.Fatal("a live certfence should reject this Certificate")
		}
		eventually(t, canariesReport(certfence, 1))
		alive := scrapeReplicas(t, certfence)
		expectWebhookDeadAlert(t, s.lab, alive, alive, false)

		for _, replica := range certfence.Replicas {
			must(t, replica.Kill(t.Context()))
		}
		must(t, s.Create(t.Context(), doomed, client.FieldOwner(lab.ShimManager)))
		expectWebhookDeadAlert(t, s.lab, alive, scrapeReplicas(t, certfence), true)
	})

	t.Run("with live replicas and a registration gone, the alert fires", func(t *testing.T) {
		must(t, certfence.Start(t.Context()))
		eventually(t, canariesReport(certfence, 1))
		alive := scrapeReplicas(t, certfence)
		must(t, s.Delete(t.Context(), registration))
		eventually(t, canariesReport(certfence, 0))
		expectWebhookDeadAlert(t, s.lab, alive, scrapeReplicas(t, certfence), true)
	})
}

func leaderOf(t *testing.T, certfence *lab.Certfence) (leader *lab.Replica) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		for _, leader = range certfence.Replicas {
			if metrics, err := leader.Metrics(ctx); err == nil && metrics.Sum("certfence_leader", nil) == 1 {
				return nil
			}
		}
		return errors.New("no replica leads")
	})
	return leader
}

func canariesReport(certfence *lab.Certfence, want float64) lab.Check {
	return func(ctx context.Context) error {
		const name = "certfence_canary_success"
		metrics, err := certfence.Metrics(ctx)
		if err != nil {
			return err
		}
		canaries, replicas := metrics.Select(name, nil), len(certfence.Replicas)
		if len(canaries) != replicas || canaries.Sum(name, nil) != want*float64(replicas) {
			return fmt.Errorf("got %v, want %v from each replica", canaries, want)
		}
		return nil
	}
}

// underSteadyAdmissions dry-runs the canary's Certificate for as long as
// disrupt runs. A failed call admits too, so what counts is each webhook's warning.
func underSteadyAdmissions(t *testing.T, c *lab.Cluster, disrupt func()) {
	t.Helper()
	var heard canaryWarnings
	config := rest.CopyConfig(c.Config)
	config.WarningHandlerWithContext, config.QPS = &heard, -1
	caller, err := client.New(config, client.Options{Scheme: c.Scheme(), Mapper: c.RESTMapper()})
	must(t, err)

	ctx, stop := context.WithTimeout(t.Context(), 2*patience)
	var stream sync.WaitGroup
	defer stream.Wait()
	defer stop()
	stream.Go(func() {
		calls := 0
		wait.UntilWithContext(ctx, func(context.Context) {
			calls, heard = calls+1, nil
			if err := caller.Create(t.Context(), canaryCertificate(), client.DryRunAll); err != nil || len(heard) != 2 {
				t.Errorf("%s: call %d got warnings %q and error %v", time.Now().Format(time.StampMilli), calls, heard, err)
			}
		}, 20*time.Millisecond)
		t.Logf("%d calls", calls)
	})
	disrupt()
	time.Sleep(time.Second) // The API server learns of the last change a little later.
}

func canaryCertificate() *cmapi.Certificate {
	certificate := lab.Certificate(lab.CertfenceNamespace, lab.SelfSignedIssuer("none"), "canary.example.com")
	certificate.Name = "certfence-canary"
	return certificate
}

type canaryWarnings []string

func (w *canaryWarnings) HandleWarningHeaderWithContext(_ context.Context, _ int, _, text string) {
	if strings.Contains(text, "canary") {
		*w = append(*w, text)
	}
}
