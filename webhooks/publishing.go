package webhooks

import (
	"context"

	"github.com/certfence/certfence/webhooks/internal/publish"
	"github.com/certfence/certfence/webhooks/status"
)

// publishStatus runs for one leader's term. It calls counts every second.
func (s *server) publishStatus(ctx context.Context, counts func() (held, rejected, contradicted int)) {
	lease := &publish.Lease{Client: s.own.CoordinationV1().Leases(s.Namespace)}
	if !s.LeaderElect {
		lease.SoleReplica = s.instance
	}
	publisher := &publish.Publisher{
		Store:  publish.ConfigMap{Client: s.own, Namespace: s.Namespace, Name: status.ConfigMapName},
		Leader: lease.Holder,
		Current: func() (status.Status, bool) {
			if !s.policyKnown() {
				return status.Status{}, false
			}
			inForce, sources := s.policies.Describe()
			current := status.Status{
				Version: s.Version, Role: s.Role, Bypassed: s.canary != nil && s.canary.Bypassed(),
				Policy: *inForce, PolicyHash: inForce.Hash(), Sources: sources,
			}
			current.Held, current.Rejected, current.Contradicted = counts()
			return current, true
		},
	}
	publisher.Run(ctx)
}
