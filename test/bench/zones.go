package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/test/lab"
)

// measureSlowZones starts a leader among Certificates whose DNS is slow or dead. Healthy
// ones wait for their issuer, so that it is the leader that evaluates them and not an admission.
func measureSlowZones(ctx context.Context, l *lab.Lab, r *report) error {
	const zones, healthy, healthyEvery = 3000, 8, 5 * time.Second
	s, err := startSite(ctx, l, "zones")
	if err != nil {
		return err
	}
	progress("Creating Certificates in %d zones: half take 1.5 s, and half never answer", zones)
	var faults strings.Builder
	for i := range zones {
		fault := []string{"DELAY=1.5s", "TIMEOUT"}[i%2]
		fmt.Fprintf(&faults, "slow%[1]d.test * %[2]s\n*.slow%[1]d.test * %[2]s\n", i, fault)
	}
	issuerOf := func(i int) *cmapi.Issuer {
		return l.CA.Issuer(tenantNamespace(i), "late", lab.GatewaySolver(s.solver.Namespace, s.solver.Name))
	}
	certificateOf := func(i int) *cmapi.Certificate {
		return lab.Certificate(tenantNamespace(i), issuerOf(i), tenantHostname(i))
	}
	if err := errors.Join(
		l.DNS.SetFaults(faults.String()),
		s.pointTenants(healthy),
		forEach(ctx, healthy, func(ctx context.Context, i int) error { return s.cluster.Create(ctx, certificateOf(i)) }),
		forEach(ctx, zones, func(ctx context.Context, i int) error {
			return s.cluster.Create(ctx, lab.Certificate(tenantNamespace(i), s.good, fmt.Sprintf("shop.slow%d.test", i)))
		}),
	); err != nil {
		return err
	}
	started := time.Now()
	if err := s.install(ctx, lab.ControlPlane, enforcing); err != nil {
		return err
	}

	var took []float64
	for i := range healthy {
		time.Sleep(healthyEvery)
		asked := time.Now()
		if err := s.cluster.Create(ctx, issuerOf(i)); err != nil {
			return err
		}
		if err := lab.Eventually(ctx, 3*time.Minute, s.cluster.HasAnnotation(certificateOf(i), verdictKey, "Pass")); err != nil {
			return err
		}
		took = append(took, time.Since(asked).Seconds())
	}
	r.add("a healthy verdict beside 3,000 slow zones, in s", slices.Max(took), atMost(3), "the slowest of %.1f", took)

	err = lab.Eventually(ctx, patience, s.reaches("certfence_certificates", lab.Labels{"check": "preflight"}, zones+healthy))
	metrics, metricsErr := s.certfence.Metrics(ctx)
	count := func(labels lab.Labels) float64 { return metrics.Sum("certfence_certificates", labels) }
	r.add("a verdict on all 3,000, in s", time.Since(started).Seconds(), nil, "%g NoSuchName and %g LookupFailed; %.0f MiB resident",
		count(lab.Labels{"reason": "NoSuchName"}), count(lab.Labels{"reason": "LookupFailed"}),
		metrics.Sum("process_resident_memory_bytes", nil)/(1<<20))
	return errors.Join(err, metricsErr)
}
