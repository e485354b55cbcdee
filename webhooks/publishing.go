package webhooks

import (
	"context"

	"github.com/certfence/certfence/policy/stored"
	"github.com/certfence/certfence/webhooks/internal/publish"
)

// publishStatus runs for one leader's term. It calls counts every second.
func (s *server) publishStatus(ctx context.Context, counts func() (held, rejected, contradicted int)) {
	lease := &publish.Lease{Client: s.own.CoordinationV1().Leases(s.Namespace)}
	if !s.LeaderElect {
		lease.SoleReplica = s.instance
	}
	publisher := &publish.Publisher{
		Store:  publish.ConfigMap{Client: s.own, Namespace: s.Namespace, Name: stored.StatusConfigMap},
		Leader: lease.Holder,
		Current: func() (stored.Status, bool) {
			if !s.policyKnown() {
				return stored.Status{}, false
			}
			inForce, sources := s.policies.Describe()
			current := stored.Status{
				Version: s.Version, Role: s.Role, Bypassed: s.canary != nil && s.canary.Bypassed(),
				Policy: *inForce, PolicyHash: inForce.Hash(), Sources: sources,
			}
			current.Held, current.Rejected, current.Contradicted = counts()
			return current, true
		},
	}
	publisher.Run(ctx)
}
