//go:build integration

package integration

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/test/dnstest"
	"github.com/certfence/certfence/test/lab"
)

// startResolver serves the zone with one fault on every query, or none if it is empty.
func startResolver(t *testing.T, zone, fault string) *dnstest.Server {
	t.Helper()
	server, err := dnstest.Start(zone)
	must(t, err)
	t.Cleanup(server.Close)
	if fault != "" {
		must(t, server.SetFaults("* * "+fault))
	}
	return server
}

func enforcingWith(budget string, resolvers ...*dnstest.Server) string {
	var addresses []string
	for _, resolver := range resolvers {
		addresses = append(addresses, strconv.Quote(resolver.Addr()))
	}
	return fmt.Sprintf("{version: 1, preflight: {mode: enforce, budget: %s, resolvers: [%s]}}", budget, strings.Join(addresses, ", "))
}

const (
	zoneAtEdge    = "*.example.com A " + lab.EdgeAddress
	zoneElsewhere = "*.example.com A " + lab.ElsewhereAddress
)

// The name is at the edge, so any hold would be a false one. Some of these
// faults dress up as a denial that the name exists.
func TestUselessResolverHoldsNothing(t *testing.T) {
	for _, fault := range []string{"TIMEOUT", "SERVFAIL", "REFUSED", "GARBAGE", "MISMATCH", "WRONGID", "REFERRAL"} {
		t.Run(fault, func(t *testing.T) {
			resolver := startResolver(t, zoneAtEdge, fault)
			s := controlPlane(t, enforcingWith("200ms", resolver))
			shop := s.doomedTenant(t)
			certificate := shop.certificate()

			now(t, s.creating(certificate, admittedSilently))
			if reason := finding.Reason(certificate.Annotations[reasonKey]); !slices.Contains([]finding.Reason{finding.Pending, finding.LookupFailed}, reason) {
				t.Errorf("the reason is %s, want Pending or LookupFailed", reason)
			}
			now(t, s.creating(s.orderFor(t, certificate), admittedSilently))
			if resolver.QueriesFor(shop.hostname, "A") == 0 {
				t.Error("the resolver was never asked")
			}
		})
	}
}

func TestAwkwardResolverIsUnderstood(t *testing.T) {
	for _, fault := range []string{"LOSSY", "DELAY=100ms", "TRUNCATE", "HUGE"} {
		t.Run(fault, func(t *testing.T) {
			s := controlPlane(t, auditing)
			shop := s.doomedTenant(t)
			theirs := "theirs." + shop.hostname
			zone := fmt.Sprintf("%s A %s\n%s A %s", shop.hostname, lab.EdgeAddress, theirs, lab.ElsewhereAddress)
			s.setPolicy(t, enforcingWith("3s", startResolver(t, zone, fault)))

			certificate := lab.Certificate(shop.namespace, shop.issuer, shop.hostname, theirs)
			now(t, s.creating(certificate, admitted))
			annotated(t, certificate, finding.PointsElsewhere)
			now(t, s.creating(s.orderFor(t, certificate), deniedFor(finding.PointsElsewhere)))

			must(t, s.Edit(t.Context(), certificate, func() { certificate.Spec.DNSNames = []string{shop.hostname} }))
			annotated(t, certificate, finding.AtEdge)
		})
	}
}

func TestAnswerAfterTheBudgetIsPendingAndThenWritten(t *testing.T) {
	s := controlPlane(t, enforcingWith("100ms", startResolver(t, zoneElsewhere, "DELAY=1500ms")))
	certificate := s.doomedTenant(t).certificate()

	now(t, s.creating(certificate, admittedSilently))
	annotated(t, certificate, finding.Pending)
	eventually(t, s.HasAnnotation(certificate, reasonKey, string(finding.PointsElsewhere)))
}

func TestFailingResolverIsIgnoredIfAnotherAnswers(t *testing.T) {
	s := controlPlane(t, enforcingWith("3s", startResolver(t, zoneElsewhere, "SERVFAIL"), startResolver(t, zoneAtEdge, "")))
	certificate := s.doomedTenant(t).certificate()

	now(t, s.creating(certificate, admittedSilently))
	annotated(t, certificate, finding.AtEdge)
}

func TestAbandonedLookupsEnd(t *testing.T) {
	resolver := startResolver(t, zoneAtEdge, "TIMEOUT")
	s := controlPlane(t, enforcingWith("10ms", resolver))
	shop := s.doomedTenant(t)
	noLeak := s.noLeak(t)

	// Each has a domain of its own, since the lookups of one domain are queued.
	for _, hostname := range lab.Hostnames("shop.example%d.com", 50) {
		now(t, s.dryRun(lab.Certificate(shop.namespace, shop.issuer, hostname), admittedSilently))
	}
	eventually(t, noLeak)
}
