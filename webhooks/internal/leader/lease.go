package leader

import (
	"context"
	"fmt"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcoordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	"k8s.io/utils/ptr"

	"github.com/certfence/certfence/policy/stored"
)

const (
	heartbeatInterval = 10 * time.Second
	requestTimeout    = 3 * time.Second
)

// A heartbeat keeps the Lease, which shows that the leader is alive.
// An election renews it anyway, so only a sole replica has to.
type heartbeat struct {
	Client typedcoordinationv1.LeaseInterface
	// SoleReplica is this replica's identity if there is no election, and otherwise empty.
	SoleReplica string

	holder  string
	renewed time.Time
}

// Holder returns the identity under which this term holds the Lease, and renews it if that is due.
func (l *heartbeat) Holder(ctx context.Context) (string, error) {
	due := l.SoleReplica != "" && time.Since(l.renewed) >= heartbeatInterval
	if l.holder != "" && !due {
		return l.holder, nil
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	lease, err := l.Client.Get(ctx, stored.LeaseName, metav1.GetOptions{})
	switch {
	case due && apierrors.IsNotFound(err):
		lease = &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Name: stored.LeaseName}}
		lease, err = l.Client.Create(ctx, l.renew(lease), metav1.CreateOptions{})
	case due && err == nil:
		lease, err = l.Client.Update(ctx, l.renew(lease), metav1.UpdateOptions{})
	}
	if err != nil {
		return "", fmt.Errorf("keeping Lease %s: %w", stored.LeaseName, err)
	}
	l.holder, l.renewed = ptr.Deref(lease.Spec.HolderIdentity, ""), time.Now()
	return l.holder, nil
}

func (l *heartbeat) renew(lease *coordinationv1.Lease) *coordinationv1.Lease {
	now := metav1.NowMicro()
	if ptr.Deref(lease.Spec.HolderIdentity, "") != l.SoleReplica {
		lease.Spec.HolderIdentity, lease.Spec.AcquireTime = &l.SoleReplica, &now
	}
	lease.Spec.RenewTime, lease.Spec.LeaseDurationSeconds = &now, new(int32(leaseDuration.Seconds()))
	return lease
}
