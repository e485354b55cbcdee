package slots

import (
	"context"
	"errors"
	"fmt"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/cluster"
	"github.com/certfence/certfence/policy/stored"
)

const pollInterval = 100 * time.Millisecond

// What Clear can find. After any error but ErrMovedOn, clear no more Orders of that cluster for now:
// a fault then costs one new order at the CA, and not one for each.
var (
	ErrMovedOn = errors.New("it is kept, since it has moved on since the plan was made")
	ErrNotHeld = errors.New("its replacement was not held, and is a new order at the CA; " +
		`run "certfence status", and check that this command and the webhook use the same resolvers`)
	ErrNoReplacement = errors.New("cert-manager did not try to replace it in time; " +
		"check that it is running, and that the issuer is Ready")
	errRequestGone = errors.New("its CertificateRequest went too, so no replacement was seen")
)

// A Clearer deletes the Orders of one cluster.
type Clearer struct {
	Client client.Client
	Waits  Waits
	// Timeout limits the wait for each replacement.
	Timeout time.Duration
}

// Clear records the hold on the request, deletes the Order, and waits to see its replacement held.
func (c Clearer) Clear(ctx context.Context, o Candidate) (deleted bool, err error) {
	order, request, err := c.read(ctx, o)
	switch {
	case err != nil:
		return false, err
	case request == nil || order == nil || order.UID != o.UID || order.Status.State != cmacme.Pending:
		return false, ErrMovedOn
	}
	// A certain Fail is held even without the record.
	if err = c.record(ctx, o, request); err != nil && (o.Unsure || !apierrors.IsForbidden(err)) {
		return false, movedOnIfConflict(fmt.Errorf("recording the hold on its CertificateRequest: %w", err))
	}
	if err := Delete(ctx, c.Client, order); err != nil {
		return false, err
	}

	deadline := time.Now().Add(c.Timeout)
	// The last look starts after the deadline, so that a slow read cannot use up cert-manager's time.
	cancelled := wait.PollUntilContextCancel(ctx, pollInterval, true, func(ctx context.Context) (bool, error) {
		last := time.Now().After(deadline)
		err = c.checkReplacement(ctx, o, request.ResourceVersion)
		return last || err == nil || errors.Is(err, ErrNotHeld), nil
	})
	if cancelled != nil {
		return true, cancelled
	}
	return true, err
}

// Delete returns ErrMovedOn if the Order has gone, or another has taken its name.
func Delete(ctx context.Context, c client.Writer, order *cmacme.Order) error {
	inBackground := client.PropagationPolicy(metav1.DeletePropagationBackground)
	err := c.Delete(ctx, order, client.Preconditions{UID: &order.UID}, inBackground)
	if err != nil && cluster.IgnoreGone(err, cluster.Order, order.Name) == nil {
		return ErrMovedOn
	}
	return movedOnIfConflict(err)
}

func movedOnIfConflict(err error) error {
	if apierrors.IsConflict(err) {
		return ErrMovedOn
	}
	return err
}

// record updates the request in place. An Order whose deletion failed before is not counted again.
func (c Clearer) record(ctx context.Context, o Candidate, request *cmapi.CertificateRequest) error {
	last, now := stored.ReadHold(request), time.Now()
	if last.Order == o.UID && last.AwaitsRetry() {
		return nil
	}
	hold := stored.Hold{Cleared: last.Cleared + 1, Order: o.UID, Reason: o.Reason}
	hold.RetryAt = now.Add(c.Waits.backoff(hold.Cleared, o.Expiry.Sub(now)))
	patch := client.MergeFromWithOptions(request.DeepCopy(), client.MergeFromWithOptimisticLock{})
	metav1.SetMetaDataAnnotation(&request.ObjectMeta, stored.HoldKey, hold.Annotations()[stored.HoldKey])
	delete(request.Annotations, stored.WakeKey) // a recent wake would say that the hold has ended
	return c.Client.Patch(ctx, request, patch, client.FieldOwner(stored.FieldManager))
}

// read returns the Order of that name and its request. Each is nil if it is gone.
func (c Clearer) read(ctx context.Context, o Candidate) (*cmacme.Order, *cmapi.CertificateRequest, error) {
	order, request := &cmacme.Order{}, &cmapi.CertificateRequest{}
	if err := c.Client.Get(ctx, client.ObjectKey{Namespace: o.Namespace, Name: o.Request}, request); err != nil {
		return nil, nil, cluster.IgnoreGone(err, cluster.CertificateRequest, o.Request)
	}
	if err := c.Client.Get(ctx, client.ObjectKey{Namespace: o.Namespace, Name: o.Name}, order); err != nil {
		return nil, request, cluster.IgnoreGone(err, cluster.Order, o.Name)
	}
	return order, request, nil
}

// checkReplacement returns nil once cert-manager has tried to make the Order again and certfence has held it.
// The replacement has the same name, and cert-manager copies a denial into the request's status.
func (c Clearer) checkReplacement(ctx context.Context, o Candidate, requestVersionBefore string) error {
	order, request, err := c.read(ctx, o)
	switch {
	case err != nil:
		return err
	case request == nil:
		return errRequestGone
	case order != nil && order.UID != o.UID:
		return ErrNotHeld
	case order == nil && request.ResourceVersion != requestVersionBefore && stored.Held(request):
		return nil
	default:
		return ErrNoReplacement
	}
}
