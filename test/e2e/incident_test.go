//go:build e2e

package e2e

import (
	"strings"
	"testing"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/test/lab"
)

// TestIncident gives every member an issuer whose solver names a Gateway that
// only the control plane has, first without certfence and then with it.
func TestIncident(t *testing.T) {
	f := startFleet(t, lab.FleetOptions{})
	issuer := f.shareIssuer(t)

	// A tenant from before the install, whose Secret is not propagated, stays stuck.
	const stuckHost = "blog.example.com"
	must(t, f.lab.Point(lab.EdgeAddress, stuckHost))
	stuck := f.addTenant(t, issuer, stuckHost).Namespace
	eventually(t, f.Member.ChallengeStuck(stuck, stuckHost, lab.StuckAt404))

	startCertfence(t, f.Member, lab.CertfenceOptions{Role: lab.Member, Policy: "{version: 1, topology: {mode: enforce}}"})
	startCertfence(t, f.ControlPlane, lab.CertfenceOptions{Role: lab.ControlPlane})

	t.Run("the member rejects, the control plane issues, and the Secret arrives", func(t *testing.T) {
		t.Parallel()
		const hostname = "shop.example.com"
		must(t, f.lab.Point(lab.EdgeAddress, hostname))
		gateway := f.addTenant(t, issuer, hostname)
		must(t, f.Propagate(t.Context(), lab.SecretFor(gateway.Namespace, hostname)))

		eventually(t, f.Member.HasEvent(gateway, "GatewayNotFound"))
		event, err := f.Member.Event(t.Context(), gateway, "GatewayNotFound")
		must(t, err)
		if event.Type != corev1.EventTypeWarning || !strings.Contains(event.Note, "edge/public") {
			t.Errorf("the Event is %s %q, want a Warning that names edge/public", event.Type, event.Note)
		}

		certificate := lab.CertificateFor(gateway.Namespace, hostname)
		eventually(t,
			f.ControlPlane.HasAnnotation(certificate, "certfence.io/preflight", "Pass"),
			f.delivered(f.Member, gateway.Namespace, hostname),
		)
		must(t, f.Member.Lacks(certificate)(t.Context()))
		if orders := writes(t, f.Member, lab.WriteFilter{Resource: "orders", Namespace: gateway.Namespace}); len(orders) > 0 {
			t.Errorf("the member tried to place Orders: %v", orders)
		}
	})

	t.Run("the control plane tells apart the names that it cannot prove", func(t *testing.T) {
		t.Parallel()
		const moved, missing = "moved.example.com", "typo.example.com"
		must(t, f.lab.Point(lab.ElsewhereAddress, moved))
		namespace := newNamespace(t, f.ControlPlane)
		for hostname, want := range map[string]string{moved: "PointsElsewhere", missing: "NoSuchName"} {
			certificate := lab.Certificate(namespace, issuer, hostname)
			create(t, f.ControlPlane, certificate) // What comes back precedes any Order.
			verdict, reason := certificate.Annotations["certfence.io/preflight"], certificate.Annotations["certfence.io/preflight-reason"]
			if verdict != "Fail" || reason != want {
				t.Errorf("%s was created with %q (%s), want Fail (%s)", hostname, verdict, reason, want)
			}
		}
		// Audit mode lets them try, which bears the verdicts out.
		eventually(t,
			f.ControlPlane.ChallengeStuck(namespace, moved, lab.StuckAt404),
			f.ControlPlane.ChallengeStuck(namespace, missing, lab.StuckAtDNS),
		)
	})

	t.Run("what was stuck before can be deleted, and does not return", func(t *testing.T) {
		t.Parallel()
		challenge, err := f.Member.Challenge(t.Context(), stuck, stuckHost)
		must(t, err)
		must(t, f.Member.Delete(t.Context(), challenge))
		eventually(t, f.Member.Lacks(challenge), denied(f.Member, "challenges", stuck))

		must(t, f.Member.DeleteAllOf(t.Context(), &cmacme.Order{}, client.InNamespace(stuck)))
		eventually(t, denied(f.Member, "orders", stuck))
		consistently(t, 6*time.Second, f.Member.Lacks(challenge)) // past cert-manager's first retry
	})
}
