//go:build integration

package integration

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"

	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/test/lab"
)

const decisions = "certfence_decisions_total"

// eventsSettle is ample for an Event that is due to be written.
const eventsSettle = 1500 * time.Millisecond

func TestDecisionLeavesEveryTrace(t *testing.T) {
	for _, test := range []struct {
		mode, policy      string
		answer            expectation
		eventAction, note string
	}{
		{"enforce", enforcing, deniedFor(finding.GatewayNotFound), "Reject", "certfence rejected Certificate"},
		{"audit", auditing, admittedWith("certfence would reject Certificate"), "WouldReject", "certfence would reject Certificate"},
	} {
		t.Run(test.mode, func(t *testing.T) {
			s := member(t, test.policy)
			shop := s.doomedTenant(t)
			certificate := shop.certificate()
			labels := lab.Labels{"check": "topology", "kind": "Certificate", "action": "reject", "reason": "GatewayNotFound", "mode": model.LabelValue(test.mode)}
			before := s.metric(t, decisions, labels)

			now(t, s.creating(certificate, test.answer))

			t.Run("an Event on the owning Gateway", func(t *testing.T) {
				event := s.event(t, shop.gateway, finding.GatewayNotFound)
				// kubectl describe finds Events by UID.
				if event.Regarding.UID != shop.gateway.UID || event.Related == nil || event.Related.Name != certificate.Name {
					t.Errorf("it is about %+v and related to %+v, want the Gateway and the Certificate", event.Regarding, event.Related)
				}
				if event.Type != corev1.EventTypeWarning || event.Action != test.eventAction {
					t.Errorf("it is a %s of %s, want a Warning of %s", event.Type, event.Action, test.eventAction)
				}
				if missing := shop.namespace + "/public"; !strings.HasPrefix(event.Note, test.note) || !strings.Contains(event.Note, missing) {
					t.Errorf("it says %q, want %q and %q", event.Note, test.note, missing)
				}
			})
			t.Run("annotations in the audit log", func(t *testing.T) {
				eventually(t, s.auditedAs(shop.namespace, map[string]string{
					"validate.certfence.io/topology-action": "reject",
					"validate.certfence.io/topology-reason": "GatewayNotFound",
					"validate.certfence.io/topology-mode":   test.mode,
				}))
			})
			t.Run("a metric", func(t *testing.T) { now(t, s.metricIs(decisions, labels, before+1)) })
			t.Run("one log line", func(t *testing.T) {
				want := []decisionLine{{
					Msg: "decision", Check: "topology", Kind: "Certificate", Namespace: shop.namespace, Certificate: certificate.Name,
					Verdict: "Fail", Reason: "GatewayNotFound", Action: "reject", Mode: test.mode,
				}}
				if diff := cmp.Diff(want, s.decisionsLogged(t, shop.namespace), cmpopts.IgnoreFields(decisionLine{}, "Message")); diff != "" {
					t.Errorf("(-want +got):\n%s", diff)
				}
			})
		})
	}
}

// auditedAs checks certfence's annotations on the one attempt to create a Certificate in the namespace.
func (s *site) auditedAs(namespace string, want map[string]string) lab.Check {
	return func(context.Context) error {
		writes, err := s.Writes(lab.WriteFilter{Verbs: []string{"create"}, Resource: "certificates", Namespace: namespace})
		if err != nil {
			return err
		}
		if len(writes) != 1 {
			return fmt.Errorf("the audit log has %d attempts, want 1", len(writes))
		}
		others := cmpopts.IgnoreMapEntries(func(key, _ string) bool { return !strings.Contains(key, ".certfence.io/") })
		if diff := cmp.Diff(want, writes[0].Annotations, others); diff != "" {
			return fmt.Errorf("audit annotations (-want +got):\n%s", diff)
		}
		return nil
	}
}

func TestPlainAllowLeavesNoTrace(t *testing.T) {
	s := member(t, enforcing)
	shop := s.healthyTenant(t)
	before := s.metric(t, decisions, nil)

	now(t, s.creating(shop.certificate(), admittedSilently), s.metricIs(decisions, nil, before))
	eventually(t, s.auditedAs(shop.namespace, map[string]string{}))
	consistently(t, eventsSettle, s.eventsAre(shop.namespace, 0, 0))
	if logged := s.decisionsLogged(t, shop.namespace); len(logged) > 0 {
		t.Errorf("logged %+v", logged)
	}
}

func TestHeldOrderHasItsEventOnTheCertificate(t *testing.T) {
	s := member(t, "{version: 1, topology: {mode: enforce, action: hold}}")
	certificate := s.doomedTenant(t).certificate()
	now(t, s.creating(certificate, admittedWith("will hold the Order")))
	now(t, s.creating(s.orderFor(t, certificate), deniedFor(finding.GatewayNotFound)))

	// One Event foretells the hold, and one records it. The Gateway gets both too.
	eventually(t, s.eventsAre(certificate.Namespace, 4, 4))
	events, err := s.Events(t.Context(), certificate)
	must(t, err)
	if events = slices.DeleteFunc(events, byLeader); len(events) != 2 || events[0].Regarding.UID != certificate.UID || events[1].Regarding.UID != certificate.UID {
		t.Errorf("the Events about the Certificate are %+v, want two with its UID", events)
	}
}

func TestRetriesFoldIntoOneSeriesAcrossReplicas(t *testing.T) {
	s := member(t, enforcing)
	shop := s.doomedTenant(t)
	caller := s.newCaller(t)
	const rounds = 5
	for round := range rounds {
		// A new version of the owner must not start a new series.
		must(t, s.Edit(t.Context(), shop.gateway, func() { shop.gateway.Labels = map[string]string{"round": fmt.Sprint(round)} }))
		now(t,
			s.creating(shop.certificate(), deniedFor(finding.GatewayNotFound)),
			s.everyReplica(caller, shop.certificate(), deniedFor(finding.GatewayNotFound)),
		)
	}
	eventually(t, s.eventsAre(shop.namespace, 1, rounds*(1+len(s.certfence.Replicas))))
}

func TestDryRunGetsTheSameAnswerAndWritesNothing(t *testing.T) {
	s := member(t, enforcing)
	shop := s.doomedTenant(t)
	before := s.metric(t, decisions, nil)

	now(t, s.dryRun(shop.certificate(), deniedFor(finding.GatewayNotFound)), s.metricIs(decisions, nil, before))
	consistently(t, eventsSettle, s.eventsAre(shop.namespace, 0, 0))
	if writes := s.writes(t, lab.WriteFilter{User: lab.CertfenceUser, Namespace: shop.namespace}); len(writes) > 0 {
		t.Errorf("certfence wrote: %+v", writes)
	}
}

func TestMetricsNameNoHostnameAndATenantOnlyForAProblem(t *testing.T) {
	for role, lend := range map[lab.Role]func(*testing.T, string) *site{lab.Member: member, lab.ControlPlane: controlPlane} {
		t.Run(string(role), func(t *testing.T) {
			s := lend(t, annotating)
			shop := s.doomedTenant(t)
			certificate := shop.certificate()
			now(t, s.creating(certificate, admittedWith("would")))
			now(t, s.creating(s.orderFor(t, certificate), admittedWith("would")))
			eventually(t, s.metricIs("certfence_certificates", lab.Labels{"verdict": "Fail"}, 1))

			metrics, err := s.certfence.Metrics(t.Context())
			must(t, err)
			for _, sample := range metrics {
				// The hostname and the Certificate's name both hold the namespace.
				if series := sample.Metric.String(); strings.Contains(series, "example.com") ||
					(strings.Contains(series, shop.namespace) && !strings.Contains(series, "_problem")) {
					t.Errorf("%s names a tenant", series)
				}
			}
		})
	}
}
