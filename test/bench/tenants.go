package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	gwapi "sigs.k8s.io/gateway-api/apis/v1"

	"github.com/certfence/certfence/test/lab"
)

// measureSlowZones starts a leader among Certificates whose DNS is slow or dead. Healthy
// ones wait for their issuer, so that it is the leader that judges them and not an admission.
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

	err = lab.Eventually(ctx, 5*time.Minute, s.reaches("certfence_certificates", lab.Labels{"check": "preflight"}, zones+healthy))
	metrics, metricsErr := s.certfence.Metrics(ctx)
	count := func(labels lab.Labels) float64 { return metrics.Sum("certfence_certificates", labels) }
	r.add("a verdict on all 3,000, in s", time.Since(started).Seconds(), nil, "%g NoSuchName and %g LookupFailed; %.0f MiB resident",
		count(lab.Labels{"reason": "NoSuchName"}), count(lab.Labels{"reason": "LookupFailed"}),
		metrics.Sum("process_resident_memory_bytes", nil)/(1<<20))
	return errors.Join(err, metricsErr)
}

// measureLargeObjects gives a fresh leader one object at a time, near the API server's limits or just within certfence's.
func measureLargeObjects(ctx context.Context, l *lab.Lab, r *report) error {
	s, err := startSite(ctx, l, "memory")
	if err != nil {
		return err
	}
	if err := s.install(ctx, lab.Standalone, `{topology: {mode: enforce, shims: [gateway, ingress]}}`); err != nil {
		return err
	}
	replica := s.certfence.Replicas[0]
	for _, large := range s.largeObjects() {
		progress("Creating %s", large.what)
		if err := errors.Join(replica.Stop(ctx), s.certfence.Start(ctx), s.await(ctx, "certfence_leader", nil, 1)); err != nil {
			return err
		}
		before, err := residentMiB(ctx, replica.PID())
		if err := errors.Join(err, s.cluster.Create(ctx, large.object)); err != nil {
			return err
		}
		peak := before
		for range 30 {
			time.Sleep(100 * time.Millisecond)
			resident, err := residentMiB(ctx, replica.PID())
			if err != nil {
				return err
			}
			peak = max(peak, resident)
		}
		r.add("memory added by "+large.what+", in MiB", peak-before, atMost(32), "resident, from %.0f to %.0f", before, peak)
		if err := s.cluster.Delete(ctx, large.object); err != nil {
			return err
		}
	}
	return nil
}

type largeObject struct {
	what   string
	object client.Object
}

func (s *site) largeObjects() []largeObject {
	namespace := tenantNamespace(0)
	altNames := strings.Join(lab.Hostnames("alt%d.tenant.test", 1000), ",")

	gateway := lab.TenantGateway(namespace, "large", s.bad, lab.Hostnames("host%d.tenant.test", maxListeners)...)
	gateway.Annotations[cmapi.AltNamesAnnotationKey] = altNames
	for i, listener := range gateway.Spec.Listeners {
		for j := 1; j < 64; j++ {
			secret := gwapi.SecretObjectReference{Name: gwapi.ObjectName(fmt.Sprintf("secret-%d-%d", i, j))}
			listener.TLS.CertificateRefs = append(listener.TLS.CertificateRefs, secret)
		}
	}

	ingress := &networkingv1.Ingress{ObjectMeta: lab.Meta(namespace, "large")}
	ingress.Annotations = map[string]string{cmapi.IngressClusterIssuerNameAnnotationKey: s.bad.Name, cmapi.AltNamesAnnotationKey: altNames}
	ingress.Spec.Rules = []networkingv1.IngressRule{{Host: "tenant.test"}}
	for _, host := range lab.Hostnames("host%d.tenant.test", 4000) {
		ingress.Spec.TLS = append(ingress.Spec.TLS, networkingv1.IngressTLS{Hosts: []string{host}, SecretName: lab.NameFor(host)})
	}

	annotated := lab.Certificate(namespace, s.good, "annotated.tenant.test")
	annotated.Annotations = map[string]string{"cert-manager.io/note": strings.Repeat("x", 250_000)}
	named := func(count int) *cmapi.Certificate {
		return lab.Certificate(namespace, s.good, "tenant.test", lab.Hostnames("host%d.tenant.test", count-1)...)
	}
	return []largeObject{
		{"a Gateway of 4,096 Secrets and 1,000 alt-names", gateway},
		{"an Ingress of 4,000 Secrets and 1,000 alt-names", ingress},
		{"a Certificate with a 250 kB annotation", annotated},
		{"a Certificate of 1,000 names", named(1000)},
		{"a Certificate of 50,000 names", named(50_000)},
	}
}
