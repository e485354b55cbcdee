package main

import (
	"context"
	"fmt"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	"github.com/prometheus/common/model"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/test/lab"
)

const (
	maxListeners = 64

	cpuSeconds  = "process_cpu_seconds_total"
	evaluations = "certfence_judgements_total"
)

// measureScrapes compares scrapes of the same Certificates, before and after their solver's Gateway is deleted.
func measureScrapes(ctx context.Context, l *lab.Lab, r *report) error {
	const gateways, scrapes = (tenants + maxListeners - 1) / maxListeners, 100
	s, err := startSite(ctx, l, "scrape")
	if err != nil {
		return err
	}
	progress("Creating %d Gateways of %d listeners, and their Certificates", gateways, maxListeners)
	if err := forEach(ctx, gateways, func(ctx context.Context, i int) error {
		hostnames := lab.Hostnames("%d."+tenantHostname(i), maxListeners)
		gateway := lab.TenantGateway(tenantNamespace(i), fmt.Sprint("tenant-", i), s.good, hostnames...)
		err := s.cluster.Create(ctx, gateway)
		for j := 0; err == nil && j < len(hostnames); j++ {
			err = s.createAsShim(ctx, lab.ShimCertificate(gateway, s.good, hostnames[j]))
		}
		return err
	}); err != nil {
		return err
	}
	if err := s.install(ctx, lab.Member, `{topology: {mode: enforce}}`); err != nil {
		return err
	}
	scrape := func() error {
		for range scrapes {
			if _, err := s.certfence.Metrics(ctx); err != nil {
				return err
			}
		}
		return nil
	}
	if err := s.awaitVerdicts(ctx, "topology", "Attachable", gateways*maxListeners); err != nil {
		return err
	}
	healthy, err := s.growthDuring(ctx, scrape)
	if err != nil {
		return err
	}
	dooming, err := s.growthDuring(ctx, func() error {
		if err := s.cluster.Delete(ctx, s.solver); err != nil {
			return err
		}
		return s.awaitVerdicts(ctx, "topology", "GatewayNotFound", gateways*maxListeners)
	})
	if err != nil {
		return err
	}
	doomed, err := s.growthDuring(ctx, scrape)
	if err != nil {
		return err
	}
	r.add("a scrape of 10,000 doomed Certificates, over a healthy one", doomed(cpuSeconds)/healthy(cpuSeconds), atMost(2),
		"%.1f and %.1f ms of CPU", doomed(cpuSeconds)*1000/scrapes, healthy(cpuSeconds)*1000/scrapes)
	r.add("evaluations during those scrapes", doomed(evaluations), atMost(0), evaluations)
	r.add("evaluating them again when their Gateway goes, in CPU s", dooming(cpuSeconds), nil, "%.0f evaluations", dooming(evaluations))
	return nil
}

// measureEdits has one tenant edit its own objects, on a small and a large cluster in turn.
func measureEdits(ctx context.Context, l *lab.Lab, r *report) error {
	// Spacing the edits keeps the leader from folding several into one.
	const editsPerRound, editEvery = 100, 20 * time.Millisecond
	var sites []*site
	for _, size := range []int{tenants / 10, tenants} {
		s, err := startSettledSite(ctx, l, size)
		if err != nil {
			return err
		}
		sites = append(sites, s)
	}
	for _, edited := range []struct {
		what   string
		object func(*site) client.Object
	}{
		{"its Gateway", func(s *site) client.Object { return s.tenantGateway(0) }},
		{"an unused Issuer", func(s *site) client.Object { return s.unusedIssuer() }},
	} {
		progress("Editing %s", edited.what)
		var cpu, evaluated [2]float64
		for round := range rounds {
			for i, s := range sites {
				growth, err := s.growthDuring(ctx, func() (err error) {
					for n := 0; err == nil && n < editsPerRound; n++ {
						time.Sleep(editEvery)
						patch := fmt.Appendf(nil, `{"metadata": {"labels": {"edit": "%d-%d"}}}`, round, n)
						err = s.cluster.Patch(ctx, edited.object(s), client.RawPatch(client.Merge.Type(), patch))
					}
					return err
				})
				if err != nil {
					return err
				}
				cpu[i] += growth(cpuSeconds) * 1000 / (rounds * editsPerRound)
				evaluated[i] += growth(evaluations) / (rounds * editsPerRound)
			}
		}
		r.add("a tenant's edit of "+edited.what+", 10,000 over 1,000", cpu[1]/cpu[0], atMost(1.5),
			"%.2f and %.2f ms of CPU; %.1f and %.1f evaluations", cpu[1], cpu[0], evaluated[1], evaluated[0])
	}
	return nil
}

// startSettledSite gives each tenant a Gateway, and a Certificate that already has its verdict.
func startSettledSite(ctx context.Context, l *lab.Lab, size int) (*site, error) {
	s, err := startSite(ctx, l, fmt.Sprint("edit-", size))
	if err != nil {
		return nil, err
	}
	progress("Creating %d Gateways and their Certificates", size)
	if err := s.pointTenants(size); err != nil {
		return nil, err
	}
	if err := s.cluster.Create(ctx, s.unusedIssuer()); err != nil {
		return nil, err
	}
	if err := forEach(ctx, size, func(ctx context.Context, i int) error {
		gateway := s.tenantGateway(i)
		if err := s.cluster.Create(ctx, gateway); err != nil {
			return err
		}
		cert := s.tenantCertificate(i, gateway)
		markPassed(cert)
		return s.createAsShim(ctx, cert)
	}); err != nil {
		return nil, err
	}
	if err := s.install(ctx, lab.Standalone, enforcing); err != nil {
		return nil, err
	}
	return s, s.awaitVerdicts(ctx, "preflight", "AtEdge", size)
}

func (s *site) unusedIssuer() *cmapi.Issuer {
	return s.lab.CA.Issuer(tenantNamespace(0), "unused", lab.GatewaySolver(s.solver.Namespace, s.solver.Name))
}

// measureHolds counts certfence's requests under the chart's own permissions, before and after Orders are held.
func measureHolds(ctx context.Context, l *lab.Lab, r *report) error {
	const held, period = 2000, 40 * time.Second
	s, err := startSite(ctx, l, "held")
	if err != nil {
		return err
	}
	progress("Creating %d doomed Certificates", held)
	certs := make([]*cmapi.Certificate, held)
	if err := forEach(ctx, held, func(ctx context.Context, i int) error {
		certs[i] = lab.Certificate(tenantNamespace(i), s.bad, tenantHostname(i))
		return s.cluster.Create(ctx, certs[i])
	}); err != nil {
		return err
	}
	if err := s.install(ctx, lab.Member, `{topology: {mode: enforce, scope: all, action: hold}}`); err != nil {
		return err
	}
	perMinute := func(wantHeld float64) (float64, error) {
		if err := s.await(ctx, "certfence_issuance_held", nil, wantHeld); err != nil {
			return 0, err
		}
		progress("Counting requests with %.0f Orders held", wantHeld)
		growth, err := s.growthDuring(ctx, func() error { time.Sleep(period); return nil })
		return growth("rest_client_requests_total") / period.Minutes(), err
	}
	progress("Waiting until their problems are reported")
	if err := lab.Eventually(ctx, patience, func(ctx context.Context) error {
		growth, err := s.growthDuring(ctx, func() error {
			time.Sleep(5 * time.Second)
			return s.reaches("certfence_certificate_problems_omitted", nil, held-1000)(ctx)
		})
		if err == nil && growth("rest_client_requests_total") > 10 {
			return fmt.Errorf("%g requests in 5 s", growth("rest_client_requests_total"))
		}
		return err
	}); err != nil {
		return err
	}
	idle, err := perMinute(0)
	if err != nil {
		return err
	}
	if err := forEach(ctx, held, func(ctx context.Context, i int) error { return s.hold(ctx, certs[i]) }); err != nil {
		return err
	}
	holding, err := perMinute(held)
	if err != nil {
		return err
	}
	r.add("API requests with 2,000 Orders held, over the idle rate", holding/idle, atMost(2), "%.0f and %.0f a minute", holding, idle)

	repaired := time.Now()
	if err := s.cluster.Create(ctx, lab.Gateway(s.solver.Namespace, "missing", lab.HTTPListener())); err != nil {
		return err
	}
	err = lab.Eventually(ctx, time.Minute, s.reaches("certfence_wakes_total", lab.Labels{"kind": "CertificateRequest"}, 1))
	r.add("the first wake after their Gateway appears, in s", time.Since(repaired).Seconds(), atMost(5), "1.5 s of it is a set delay")
	return err
}

// hold stands in for cert-manager, which copies the denial of an Order into its request.
func (s *site) hold(ctx context.Context, cert *cmapi.Certificate) error {
	request := lab.RequestOf(cert)
	if err := s.cluster.Create(ctx, request); err != nil {
		return err
	}
	request.Status.Conditions = []cmapi.CertificateRequestCondition{{
		Type: cmapi.CertificateRequestConditionReady, Status: cmmeta.ConditionFalse, Reason: cmapi.CertificateRequestReasonPending,
		Message: "GatewayNotFound: certfence keeps this Order from the CA",
	}}
	return s.cluster.Status().Update(ctx, request)
}

// growthDuring gives how much each of certfence's metrics grew while the function ran.
func (s *site) growthDuring(ctx context.Context, do func() error) (growth func(metric string) float64, err error) {
	var before, after lab.Metrics
	before, err = s.certfence.Metrics(ctx)
	if err == nil {
		err = do()
	}
	if err == nil {
		after, err = s.certfence.Metrics(ctx)
	}
	return func(metric string) float64 { return after.Sum(metric, nil) - before.Sum(metric, nil) }, err
}

func (s *site) reaches(metric string, labels lab.Labels, least float64) lab.Check {
	return func(ctx context.Context) error {
		metrics, err := s.certfence.Metrics(ctx)
		if got := metrics.Sum(metric, labels); err == nil && got < least {
			return fmt.Errorf("%s%v is %g, want %g; all its series: %v", metric, labels, got, least, metrics.Select(metric, nil))
		}
		return err
	}
}

// await waits for a metric to reach a value, and then for the leader to have nothing left to evaluate.
func (s *site) await(ctx context.Context, metric string, labels lab.Labels, least float64) error {
	return lab.Eventually(ctx, patience, func(ctx context.Context) error {
		growth, err := s.growthDuring(ctx, func() error {
			time.Sleep(time.Second)
			return s.reaches(metric, labels, least)(ctx)
		})
		// The leader's rounds go on at up to 15 diagnoses a second.
		if diagnoses := growth("certfence_diagnoses_total"); err == nil && (growth(evaluations) > 0 || diagnoses > 30) {
			return fmt.Errorf("%g evaluations and %g diagnoses in the last second", growth(evaluations), diagnoses)
		}
		return err
	})
}

func (s *site) awaitVerdicts(ctx context.Context, check, reason model.LabelValue, count int) error {
	return s.await(ctx, "certfence_certificates", lab.Labels{"check": check, "reason": reason}, float64(count))
}
