//go:build integration

package integration

import (
	"testing"
	"time"

	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/test/lab"
)

func TestAPIServerRestartThatOutlastsTheLease(t *testing.T) {
	s := ownSite(t, lab.Standalone, lab.ClusterOptions{})
	s.setPolicy(t, rejectingUnread)
	healthy, doomed, late := s.healthyTenant(t), s.doomedTenant(t), s.doomedTenant(t)
	must(t, sharedLab.Point(lab.EdgeAddress, healthy.hostname, doomed.hostname, late.hostname))
	certificate := healthy.certificate()
	now(t, s.creating(certificate, admittedSilently))
	annotated(t, certificate, finding.AtEdge)
	refreshed := s.metricIs("certfence_certificates", lab.Labels{"check": "preflight", "reason": "AtEdge"}, 1)
	eventually(t, refreshed)
	caller, noLeak := s.newCaller(t), s.noLeak(t)
	replica := s.certfence.Replicas[0]

	killed, calls := time.Now(), s.link.countCalls()
	must(t, s.KillAPIServer())
	within(t, liveReadTTL, s.everyReplica(caller, doomed.certificate(), admittedUnchecked))
	eventually(t, s.metricIs("certfence_leader", nil, 0))
	// Were it unready or dead now, it would be missing when the API server is back.
	now(t, s.certfence.NeverCrashed, replica.Ready, s.everyReplica(caller, healthy.certificate(), admitted))
	// Twelve kinds, the CA and the lease each try about once a second.
	atMost(t, "calls to the absent API server", calls(""), 100+30*secondsSince(killed))

	must(t, s.StartAPIServer(t.Context()))
	s.create(t, late.solverGateway())
	now(t, s.dryRun(late.certificate(), admitted))
	eventually(t, s.synced, s.dryRun(doomed.certificate(), deniedFor(finding.GatewayNotFound)))

	eventually(t, s.metricIs("certfence_leader", nil, 1), refreshed, noLeak)
	if writes := s.writes(t, lab.WriteFilter{User: lab.CertfenceUser, Namespace: healthy.namespace, Since: killed}); len(writes) > 0 {
		t.Errorf("the new term rewrote what had not changed: %+v", writes)
	}
	s.addPolicy(t, "99-local", "{version: 1, paused: true}")
	eventually(t, s.dryRun(doomed.certificate(), admittedSilently))
}
