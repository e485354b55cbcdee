//go:build e2e

package e2e

import (
	"context"
	"fmt"
	"testing"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/test/lab"
)

// defaultChallengeSlots is how many Challenges cert-manager works on at once.
const defaultChallengeSlots = 60

// TestPreflightPreventsStarvation queues as many doomed names as cert-manager has slots, and then a healthy one.
func TestPreflightPreventsStarvation(t *testing.T) {
	s := startSolvingSite(t)
	queueDoomed := func(t *testing.T) (namespace string, hostnames []string) {
		namespace = newNamespace(t, s.Cluster)
		hostnames = lab.Hostnames("doomed%d."+namespace+".example.com", defaultChallengeSlots)
		must(t, s.lab.Point(lab.ElsewhereAddress, hostnames...))
		for _, hostname := range hostnames {
			create(t, s.Cluster, lab.Certificate(namespace, s.issuer, hostname))
		}
		return namespace, hostnames
	}

	t.Run("without certfence the healthy name is starved", func(t *testing.T) {
		namespace, _ := queueDoomed(t)
		eventually(t, slotsInUse(s.Cluster, defaultChallengeSlots))
		healthy, hostname := s.certificateAt(t, lab.EdgeAddress)
		create(t, s.Cluster, healthy)
		waitsForSlot := func(ctx context.Context) error {
			challenge, err := s.Challenge(ctx, healthy.Namespace, hostname)
			if err == nil && (challenge.Status.Processing || challenge.Status.State == cmacme.Valid) {
				return fmt.Errorf("the healthy name got a slot: %+v", challenge.Status)
			}
			return err
		}
		eventually(t, waitsForSlot)
		consistently(t, longerThanIssuance, waitsForSlot)

		must(t, s.Delete(t.Context(), healthy))
		must(t, s.DeleteAllOf(t.Context(), &cmapi.Certificate{}, client.InNamespace(namespace)))
		eventually(t, slotsInUse(s.Cluster, 0))
	})

	t.Run("with certfence it is issued", func(t *testing.T) {
		startCertfence(t, s.Cluster, lab.CertfenceOptions{Role: lab.Standalone, Policy: preflightEnforced})
		namespace, hostnames := queueDoomed(t)
		eventually(t, ordersTried(s.Cluster, namespace, len(hostnames)))
		healthy, _ := s.certificateAt(t, lab.EdgeAddress)
		create(t, s.Cluster, healthy)
		eventually(t, s.CertificateReady(healthy))

		must(t, attemptsToCreate(s.Cluster, "orders", namespace).allDenied(t.Context()))
		for _, hostname := range hostnames {
			expectNoOrderAtCA(t, s.lab, hostname)
		}
	})
}

func slotsInUse(c *lab.Cluster, want int) lab.Check {
	return func(ctx context.Context) error {
		var challenges cmacme.ChallengeList
		if err := c.List(ctx, &challenges); err != nil {
			return err
		}
		used := 0
		for _, challenge := range challenges.Items {
			if challenge.Status.Processing {
				used++
			}
		}
		if used != want {
			return fmt.Errorf("%d Challenges hold a slot, want %d", used, want)
		}
		return nil
	}
}

// ordersTried checks that cert-manager has tried to place so many different Orders.
func ordersTried(c *lab.Cluster, namespace string, want int) lab.Check {
	return func(context.Context) error {
		attempts, err := attemptsToCreate(c, "orders", namespace).list()
		if err != nil {
			return err
		}
		orders := map[string]bool{}
		for _, attempt := range attempts {
			orders[attempt.Object.Name] = true
		}
		if len(orders) < want {
			return fmt.Errorf("cert-manager has tried to place %d Orders, want %d", len(orders), want)
		}
		return nil
	}
}
