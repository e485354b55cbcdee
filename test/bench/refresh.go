package main

import (
	"context"
	"errors"
	"time"

	"github.com/certfence/certfence/test/lab"
)

// measureRefresh restarts certfence, so that it has to list everything and ask about every name afresh.
func (s *site) measureRefresh(ctx context.Context, r *report) error {
	progress("Creating %d Certificates", tenants)
	if err := s.pointTenants(tenants); err != nil {
		return err
	}
	replica := s.certfence.Replicas[0]
	if err := errors.Join(forEach(ctx, tenants, s.issue), s.allRefreshed(ctx), replica.Stop(ctx)); err != nil {
		return err
	}

	progress("Refreshing them, with the resolver 20 ms away")
	s.lab.DNS.SetLatency(20 * time.Millisecond)
	started, asked := time.Now(), s.lab.DNS.Queries()
	if err := errors.Join(replica.Start(ctx), s.allRefreshed(ctx)); err != nil {
		return err
	}
	r.add("refreshing 10,000 names, in s", time.Since(started).Seconds(), atMost(30), "from the process's start; %d queries", s.lab.DNS.Queries()-asked)
	resident, memoryErr := residentMiB(ctx, replica.PID())
	r.add("memory with 10,000 Certificates too, in MiB", resident, atMost(128), "just after that refresh")

	writes, err := s.cluster.Writes(lab.WriteFilter{User: lab.CertfenceUser, Since: started, Verbs: []string{"patch", "update"}, Resource: "certificates"})
	r.add("writes for unchanged verdicts", float64(len(writes)), atMost(0), "the API server's audit log")
	return errors.Join(memoryErr, err)
}

// allRefreshed asks rarely, since each scrape counts every Certificate.
func (s *site) allRefreshed(ctx context.Context) error {
	return lab.Eventually(ctx, 5*time.Minute, func(ctx context.Context) error {
		time.Sleep(time.Second)
		return s.reaches("certfence_certificates", lab.Labels{"check": "preflight", "reason": "AtEdge"}, tenants)(ctx)
	})
}
