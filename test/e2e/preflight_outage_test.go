//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/test/dnstest"
	"github.com/certfence/certfence/test/lab"
)

// TestPreflightSurvivesResolverOutage breaks DNS for certfence alone. Its
// resolvers know no names, so a lookup that did get through would be a Fail.
func TestPreflightSurvivesResolverOutage(t *testing.T) {
	s := startSolvingSite(t)
	var resolvers [2]*dnstest.Server
	for i := range resolvers {
		resolver, err := dnstest.Start("")
		must(t, err)
		t.Cleanup(resolver.Close)
		resolvers[i] = resolver
	}
	startCertfence(t, s.Cluster, lab.CertfenceOptions{Role: lab.Standalone, Policy: fmt.Sprintf(
		"{version: 1, preflight: {mode: enforce, resolvers: [%q, %q]}}", resolvers[0].Addr(), resolvers[1].Addr())})

	var certificates []*cmapi.Certificate
	for _, outage := range []struct {
		name   string
		faults [2]string
		reason string
	}{
		{"both fail", [2]string{"SERVFAIL", "REFUSED"}, "LookupFailed"},
		// Pending shows that the admission did not wait for the lookups to time out.
		{"both are silent", [2]string{"TIMEOUT", "TIMEOUT"}, "Pending"},
	} {
		t.Run(outage.name, func(t *testing.T) {
			for i, resolver := range resolvers {
				must(t, resolver.SetFaults("* * "+outage.faults[i]))
			}
			for _, names := range []int{1, 5} {
				certificate, hostname := s.certificateAt(t, lab.EdgeAddress)
				more := lab.Hostnames("www%d."+hostname, names-1)
				must(t, s.lab.Point(lab.EdgeAddress, more...))
				certificate.Spec.DNSNames = append(certificate.Spec.DNSNames, more...)
				create(t, s.Cluster, certificate)
				must(t, carriesVerdict(certificate, "Unknown", outage.reason))
				s.ordersOf(certificate).awaitSuccess(t)
				certificates = append(certificates, certificate)
			}
		})
	}

	for _, certificate := range certificates {
		eventually(t, s.CertificateReady(certificate), s.hasVerdict(certificate, "Unknown", "LookupFailed"))
		for _, write := range writes(t, s.Cluster, lab.WriteFilter{Namespace: certificate.Namespace}) {
			if write.Denied() || write.FailedOpen() {
				t.Errorf("%s %s was denied or got no answer: %q %v", write.Verb, write.RequestURI, write.Status.Message, write.Annotations)
			}
		}
	}
}
