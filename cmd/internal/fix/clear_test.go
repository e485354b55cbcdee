package fix

import (
	"context"
	"errors"
	"slices"
	"testing"
	"time"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/policy/slots"
	"github.com/certfence/certfence/policy/stored"
	"github.com/certfence/certfence/test/lab"
)

// A reaction stands in for cert-manager and the webhooks, once an Order has been deleted.
type reaction func(ctx context.Context, c client.Client, name string) error

func deniedWith(message string) reaction {
	return func(ctx context.Context, c client.Client, name string) error {
		var request cmapi.CertificateRequest
		if err := c.Get(ctx, client.ObjectKey{Namespace: namespace, Name: name}, &request); err != nil {
			return err
		}
		request.Status = denial(message)
		return c.Update(ctx, &request)
	}
}

func denial(message string) cmapi.CertificateRequestStatus {
	return cmapi.CertificateRequestStatus{Conditions: []cmapi.CertificateRequestCondition{{
		Type: cmapi.CertificateRequestConditionReady, Reason: cmapi.CertificateRequestReasonPending,
		Message: "Failed create new order resource: admission webhook denied the request: " + message,
	}}}
}

func admitted(ctx context.Context, c client.Client, name string) error {
	return c.Create(ctx, &cmacme.Order{ObjectMeta: lab.Meta(namespace, name)})
}

func TestClearingOrders(t *testing.T) {
	hold := stored.HoldDenial(finding.GatewayNotFound, "web")
	held, stopped := deniedWith(hold), errStopped.Error()
	nothing := func(context.Context, client.Client, string) error { return nil }
	for name, tt := range map[string]struct {
		react reaction
		// change alters the first Order and its request after the plan was made.
		change  func(*cmacme.Order, *cmapi.CertificateRequest)
		deleted int
		want    []string
	}{
		"each replacement is held": {react: held, deleted: 3, want: []string{"", "", ""}},
		"the first is admitted":    {react: admitted, deleted: 1, want: []string{slots.ErrNotHeld.Error(), stopped, stopped}},
		"a later one is admitted": {
			react: func(ctx context.Context, c client.Client, name string) error {
				if name == "b" {
					return admitted(ctx, c, name)
				}
				return held(ctx, c, name)
			},
			deleted: 2, want: []string{"", slots.ErrNotHeld.Error(), stopped},
		},
		"cert-manager is silent": {react: nothing, deleted: 1, want: []string{slots.ErrNoReplacement.Error(), stopped, stopped}},
		"another webhook denies": {react: deniedWith("no Orders today"), deleted: 1, want: []string{slots.ErrNoReplacement.Error(), stopped, stopped}},
		"the denial is an old one": {
			react: nothing, change: func(_ *cmacme.Order, r *cmapi.CertificateRequest) { r.Status = denial(hold) },
			deleted: 1, want: []string{slots.ErrNoReplacement.Error(), stopped, stopped},
		},
		"one has been solved": {
			react: held, change: func(o *cmacme.Order, _ *cmapi.CertificateRequest) { o.Status.State = cmacme.Ready },
			deleted: 2, want: []string{slots.ErrMovedOn.Error(), "", ""},
		},
		"one has been replaced": {
			react: held, change: func(o *cmacme.Order, _ *cmapi.CertificateRequest) { o.UID = "later" },
			deleted: 2, want: []string{slots.ErrMovedOn.Error(), "", ""},
		},
	} {
		t.Run(name, func(t *testing.T) {
			p := &plan{}
			var objects []client.Object
			for i, name := range []string{"a", "b", "c"} {
				stuck := &cmacme.Order{ObjectMeta: lab.Meta(namespace, name), Status: cmacme.OrderStatus{State: cmacme.Pending}}
				stuck.UID = types.UID(name)
				request := &cmapi.CertificateRequest{ObjectMeta: lab.Meta(namespace, name)}
				p.Orders = append(p.Orders, &order{Cluster: "east", candidate: slots.Candidate{Namespace: namespace, Name: name, UID: stuck.UID, Request: name}})
				if i == 0 && tt.change != nil {
					tt.change(stuck, request)
				}
				objects = append(objects, stuck, request)
			}
			deleted := 0
			react := func(ctx context.Context, c client.WithWatch, object client.Object, options ...client.DeleteOption) error {
				deleted++
				return errors.Join(c.Delete(ctx, object, options...), tt.react(ctx, c, object.GetName()))
			}
			took := carryOut(t, p, nil, standIn(interceptor.Funcs{Delete: react}, objects...))
			var got []string
			for _, o := range p.Orders {
				got = append(got, o.Error)
			}
			if !slices.Equal(got, tt.want) || deleted != tt.deleted {
				t.Errorf("got %q after %d deletions, want %q after %d", got, deleted, tt.want, tt.deleted)
			}
			if least := time.Duration(deleted-1) * time.Second / 2; took < least {
				t.Errorf("%d deletions took %s on the stand-in clock, at 2 a second", deleted, took)
			}
		})
	}
}
