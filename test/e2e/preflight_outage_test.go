//go:build e2e

package e2e

import (
	"fmt"
	"testing"
	"time"

	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"

	"github.com/certfence/certfence/test/dnstest"
	"github.com/certfence/certfence/test/lab"
)

const (
	// preflightBudget is the default, and preflightOverrun the most that an admission may add to it.
	preflightBudget  = time.Second
	preflightOverrun = 200 * time.Millisecond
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
		{"both are silent", [2]string{"TIMEOUT", "TIMEOUT"}, "Pending"},
	} {
		t.Run(outage.name, func(t *testing.T) {
			// Another lab that was starting up would be measured too.
			starting <- struct{}{}
			defer func() { <-starting }()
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

	var slowest time.Duration
	for _, certificate := range certificates {
		eventually(t, s.CertificateReady(certificate), s.hasVerdict(certificate, "Unknown", "LookupFailed"))
		for _, write := range writes(t, s.Cluster, lab.WriteFilter{Namespace: certificate.Namespace}) {
			if write.Denied() || write.FailedOpen() {
				t.Errorf("%s %s was denied or got no answer: %q %v", write.Verb, write.RequestURI, write.Status.Message, write.Annotations)
			}
			// The whole request is an upper bound on its admission.
			if write.Verb == "create" && (write.Object.Resource == "certificates" || write.Object.Resource == "orders") {
				slowest = max(slowest, write.Completed.Sub(write.Received))
			}
		}
	}
	t.Logf("the slowest admission took %s", slowest)
	if slowest < preflightBudget/2 || slowest > preflightBudget+preflightOverrun {
		t.Errorf("want it to wait for DNS, and take at most %s", preflightBudget+preflightOverrun)
	}
}
