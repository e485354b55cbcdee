package main

import (
	"context"
	"errors"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	"github.com/certfence/certfence/test/lab"
)

// measureLiveScan times a scan that reads each Certificate's Secret from a real API server, 20 ms away.
func measureLiveScan(ctx context.Context, l *lab.Lab, r *report) error {
	const distance = 20 * time.Millisecond
	s, err := startSite(ctx, l, "secrets")
	if err != nil {
		return err
	}
	progress("Creating %d Gateways, Certificates and Secrets", certificatesEach)
	if err := errors.Join(s.pointTenants(certificatesEach), forEach(ctx, certificatesEach, s.issue)); err != nil {
		return err
	}
	var reads atomic.Int64
	kubeconfig, stop, err := s.serveInFront("distant", s.cluster.Config, func(_ http.ResponseWriter, request *http.Request) bool {
		if strings.Contains(request.URL.Path, "/secrets/") {
			reads.Add(1)
		}
		time.Sleep(distance)
		return false
	})
	if err != nil {
		return err
	}
	defer stop()
	scan := command{
		args:   []string{"scan", "-o", "json", "--kubeconfig", kubeconfig, "--resolver", l.DNS.Addr(), "--edge-address", lab.EdgeAddress},
		marker: `"ready": true`, want: certificatesEach,
	}
	var took cost
	program, err := inBin("certfence")
	for round := 0; round < rounds && err == nil; round++ {
		err = scan.run(ctx, program, &took)
	}
	if err == nil {
		r.add("a live scan of 2,000 Certificates, 20 ms away, in s", median(took.seconds), atMost(3),
			"%d Secrets read; %.1f s of CPU", reads.Load()/rounds, median(took.cpuSeconds))
	}
	return err
}

// issue creates a tenant's Gateway, and its Certificate and Secret as cert-manager would leave them.
func (s *site) issue(ctx context.Context, i int) error {
	gateway := s.tenantGateway(i)
	if err := s.cluster.Create(ctx, gateway); err != nil {
		return err
	}
	cert := s.tenantCertificate(i, gateway)
	if err := errors.Join(s.createAsShim(ctx, cert), s.cluster.Create(ctx, secretOf(cert, tenantHostname(i)))); err != nil {
		return err
	}
	markIssued(cert)
	return s.cluster.Status().Update(ctx, cert)
}
