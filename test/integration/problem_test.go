//go:build integration

package integration

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/model"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/stored"
	"github.com/certfence/certfence/test/certtest"
	"github.com/certfence/certfence/test/lab"
)

func (s *site) hasProblem(namespace string, reason finding.Reason, who finding.Actor, series float64) lab.Check {
	return s.metricIs("certfence_certificate_problem", lab.Labels{
		"namespace": model.LabelValue(namespace), "reason": model.LabelValue(reason), "who": model.LabelValue(who),
	}, series)
}

// expectNoWriteFromANewLeader restarts every replica, and waits until the new leader has the same problem.
func (s *site) expectNoWriteFromANewLeader(t *testing.T, namespace string, hasProblem lab.Check) {
	t.Helper()
	must(t, s.stopReplicas(t.Context()))
	stopped := time.Now()
	must(t, s.startReplicas(t.Context()))
	eventually(t, hasProblem)
	consistently(t, 2*time.Second, func(context.Context) error {
		writes, err := s.Writes(lab.WriteFilter{User: lab.CertfenceUser, Namespace: namespace, Since: stopped})
		if len(writes) > 0 {
			return fmt.Errorf("the new leader wrote %+v", writes)
		}
		return err
	})
}

func TestTheLeaderTellsATenantWhatToChangeOnce(t *testing.T) {
	s := controlPlane(t, annotating)
	shop := s.healthyTenant(t)
	must(t, sharedLab.Point(lab.ElsewhereAddress, shop.hostname))
	certificate := shop.certificate()
	s.create(t, certificate)
	departed := s.hasProblem(shop.namespace, finding.PointsElsewhere, finding.Tenant, 1)
	eventually(t, departed, s.eventsAre(shop.namespace, 2, 2))
	for _, object := range []client.Object{certificate, shop.gateway} {
		eventually(t, func(ctx context.Context) error {
			events, err := s.Events(ctx, object)
			if i := slices.IndexFunc(events, byLeader); err == nil && (i < 0 || events[i].Reason != string(finding.PointsElsewhere)) {
				return fmt.Errorf("the Events of %s are %+v", object.GetName(), events)
			}
			return err
		})
	}
	must(t, s.Get(t.Context(), client.ObjectKeyFromObject(certificate), certificate))
	problem := stored.ReadProblem(certificate.Annotations)
	if len(problem.Records) != 1 || problem.Records[0].Name != shop.hostname || !strings.Contains(problem.ForTenant, problem.Records[0].Value) {
		t.Errorf("the annotation is %s", certificate.Annotations[stored.ProblemKey])
	}
	s.expectNoWriteFromANewLeader(t, shop.namespace, departed)

	s.setPolicy(t, "{version: 1, paused: true}")
	consistently(t, time.Second, departed)
	s.setPolicy(t, fmt.Sprintf("{version: 1, exemptions: [{hostnames: [%s]}]}", shop.hostname))
	eventually(t, s.hasProblem(shop.namespace, finding.PointsElsewhere, finding.Tenant, 0))
}

func TestTheLeaderNamesAStaleCopy(t *testing.T) {
	const day = 24 * time.Hour
	s := member(t, auditing)
	shop, platform := newTenant(s.newNamespace(t)), s.newNamespace(t)
	ca := certtest.Root("ca", time.Now().Add(-100*day), time.Now().Add(100*day))
	secret := func(namespace string, left time.Duration) *corev1.Secret {
		leaf := ca.Leaf(time.Now().Add(left-90*day), time.Now().Add(left), shop.hostname)
		secret := lab.SecretFor(namespace, shop.hostname)
		secret.Data = map[string][]byte{corev1.TLSCertKey: certtest.PEM(leaf), corev1.TLSPrivateKeyKey: leaf.KeyPEM()}
		return secret
	}
	// The copy has expired, since any other is given 15 minutes.
	source, copied := secret(platform, 60*day), secret(shop.namespace, -time.Hour)
	copied.Annotations = map[string]string{"reflector.v1.k8s.emberstack.com/reflects": platform + "/" + source.Name}
	shop.gateway.Annotations = nil
	s.create(t, source, copied, shop.gateway)
	s.deleteAfterwards(t, shop.gateway)

	stale := s.hasProblem(shop.namespace, finding.StaleCopy, finding.Platform, 1)
	eventually(t, stale, s.metricAtLeast("certfence_certificate_problem_expiry_timestamp_seconds", 1))
	if note := s.event(t, shop.gateway, finding.StaleCopy).Note; !strings.Contains(note, "Secret "+copied.Name) || strings.Contains(note, platform) {
		t.Errorf("the tenant is told: %s", note)
	}
	s.expectNoWriteFromANewLeader(t, shop.namespace, stale)
}
