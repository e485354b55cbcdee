package fix

import (
	"context"
	"errors"
	"fmt"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/cmd/internal/cli"
	"github.com/certfence/certfence/policy/cluster"
)

var (
	errNotHeld = errors.New("its replacement was not held, and is a new order at the CA; " +
		`run "certfence status", and check that this command and the webhook use the same resolvers`)
	errNoReplacement = errors.New("cert-manager did not try to replace it in time; " +
		"check that it is running, and that the issuer is Ready")
	errStopped = errors.New("not tried, since an earlier replacement on this cluster was not seen to be held")
	errMovedOn = errors.New("it is kept, since it has moved on since the plan was made")
)

// clearOrders deletes one cluster's Orders one at a time, and stops unless each replacement is held.
// So a run costs at most one new order at the CA for each cluster.
func (a *applier) clearOrders(ctx context.Context, c client.Client, orders []*order) {
	writes, stopped := a.newThrottle(), false
	for _, o := range orders {
		if stopped {
			o.Error = errStopped.Error()
			continue
		}
		err := writes.run(ctx, func() error { return a.clearOrder(ctx, c, o) })
		o.Error = errorText(err)
		// After any other error the deletion may have happened, with its replacement unseen.
		stopped = err != nil && !errors.Is(err, errMovedOn)
		if o.Held {
			a.progress.Show("Cleared %s", cli.Count(int(a.deleted.Add(1)), "Order"))
		}
	}
	held := filter(orders, func(o *order) bool { return o.Held })
	if len(held) > 0 {
		a.poll(ctx, listInterval, func() bool { return a.confirmCleared(ctx, c, held) })
	}
}

func (a *applier) clearOrder(ctx context.Context, c client.Client, o *order) error {
	stuck, request, err := o.read(ctx, c)
	if err != nil {
		return err
	}
	if stuck == nil || stuck.UID != o.UID || stuck.Status.State != cmacme.Pending {
		return errMovedOn
	}
	if err := deleteByUID(ctx, c, stuck, o.UID); err != nil {
		return err
	}
	o.Deleted = true
	a.poll(ctx, getInterval, func() bool {
		err = o.checkReplacement(ctx, c, request.ResourceVersion)
		return err == nil || errors.Is(err, errNotHeld)
	})
	o.Held = err == nil
	return err
}

// read gives the Order of that name, or nil, and its request.
func (o *order) read(ctx context.Context, c client.Reader) (*cmacme.Order, *cmapi.CertificateRequest, error) {
	current, request := &cmacme.Order{}, &cmapi.CertificateRequest{}
	if err := c.Get(ctx, client.ObjectKey{Namespace: o.Namespace, Name: o.request}, request); err != nil {
		if cluster.IgnoreGone(err, cluster.CertificateRequest, o.request) == nil {
			return nil, nil, errMovedOn
		}
		return nil, nil, fmt.Errorf("reading its CertificateRequest: %w", err)
	}
	if err := c.Get(ctx, client.ObjectKey{Namespace: o.Namespace, Name: o.Name}, current); err != nil {
		return nil, request, cluster.IgnoreGone(err, cluster.Order, o.Name)
	}
	return current, request, nil
}

// checkReplacement returns nil once cert-manager has tried to make the Order again and certfence has held it.
// The replacement has the same name, and cert-manager copies a denial into the request's status.
func (o *order) checkReplacement(ctx context.Context, c client.Reader, requestVersionBefore string) error {
	current, request, err := o.read(ctx, c)
	switch {
	case errors.Is(err, errMovedOn):
		return errors.New("its CertificateRequest went too, so no replacement was seen")
	case err != nil:
		return err
	case current != nil && current.UID != o.UID:
		return errNotHeld
	case current == nil && request.ResourceVersion != requestVersionBefore && showsHold(request):
		return nil
	default:
		return errNoReplacement
	}
}

func showsHold(request *cmapi.CertificateRequest) bool {
	for _, condition := range request.Status.Conditions {
		if condition.Type == cmapi.CertificateRequestConditionReady {
			return strings.Contains(condition.Message, `.certfence.io" denied the request`)
		}
	}
	return false
}

// confirmCleared reports whether the Challenges of the deleted Orders are gone, which frees their slots.
func (a *applier) confirmCleared(ctx context.Context, c client.Reader, orders []*order) bool {
	challenges, err := a.listChallengeUIDs(ctx, c)
	cleared := true
	for _, o := range orders {
		switch {
		case err != nil:
			o.Error = unconfirmed(err)
		case challenges.HasAny(o.challengeUIDs...):
			o.Error = errLingering.Error()
		default:
			o.Error = ""
		}
		cleared = cleared && o.Error == ""
	}
	return cleared
}
