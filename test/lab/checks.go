package lab

import (
	"context"
	"fmt"
	"reflect"
	"slices"
	"strings"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	eventsv1 "k8s.io/api/events/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Has checks that the object exists, and refreshes it.
func (c *Cluster) Has(object client.Object) Check {
	return func(ctx context.Context) error {
		// Decoding into the object itself would keep fields that have since been removed.
		fresh := reflect.New(reflect.TypeOf(object).Elem())
		into := fresh.Interface().(client.Object)
		into.GetObjectKind().SetGroupVersionKind(object.GetObjectKind().GroupVersionKind())
		if err := c.Get(ctx, client.ObjectKeyFromObject(object), into); err != nil {
			return fmt.Errorf("reading %s: %w", c.describe(object), err)
		}
		reflect.ValueOf(object).Elem().Set(fresh.Elem())
		return nil
	}
}

// Lacks checks that the object does not exist.
func (c *Cluster) Lacks(object client.Object) Check {
	return func(ctx context.Context) error {
		switch err := c.Has(object)(ctx); {
		case err == nil:
			return fmt.Errorf("%s exists", c.describe(object))
		case apierrors.IsNotFound(err):
			return nil
		default:
			return err
		}
	}
}

// HasAnnotation checks that the object has an annotation with this value, and refreshes it.
func (c *Cluster) HasAnnotation(object client.Object, key, want string) Check {
	return func(ctx context.Context) error {
		if err := c.Has(object)(ctx); err != nil {
			return err
		}
		if got := object.GetAnnotations()[key]; got != want {
			return fmt.Errorf("%s has %s=%q, want %q", c.describe(object), key, got, want)
		}
		return nil
	}
}

// CertificateReady checks that the Certificate is Ready for its current spec, and refreshes it.
func (c *Cluster) CertificateReady(certificate *cmapi.Certificate) Check {
	return func(ctx context.Context) error {
		if err := c.Has(certificate)(ctx); err != nil {
			return err
		}
		for _, condition := range certificate.Status.Conditions {
			if condition.Type == cmapi.CertificateConditionReady && condition.Status == cmmeta.ConditionTrue &&
				condition.ObservedGeneration == certificate.Generation {
				return nil
			}
		}
		return fmt.Errorf("%s is not Ready: %+v", c.describe(certificate), certificate.Status.Conditions)
	}
}

// IssuerReady checks that the Issuer or ClusterIssuer is Ready, and refreshes it.
func (c *Cluster) IssuerReady(issuer cmapi.GenericIssuer) Check {
	return func(ctx context.Context) error {
		if err := c.Has(issuer)(ctx); err != nil {
			return err
		}
		for _, condition := range issuer.GetStatus().Conditions {
			if condition.Type == cmapi.IssuerConditionReady && condition.Status == cmmeta.ConditionTrue {
				return nil
			}
		}
		return fmt.Errorf("%s is not Ready: %+v", c.describe(issuer), issuer.GetStatus().Conditions)
	}
}

// Challenge returns a Challenge for the hostname, and fails if there is none.
func (c *Cluster) Challenge(ctx context.Context, namespace, hostname string) (*cmacme.Challenge, error) {
	var challenges cmacme.ChallengeList
	if err := c.List(ctx, &challenges, client.InNamespace(namespace)); err != nil {
		return nil, err
	}
	for i := range challenges.Items {
		if challenge := &challenges.Items[i]; challenge.Spec.DNSName == hostname {
			return challenge, nil
		}
	}
	return nil, fmt.Errorf("%s has no Challenge for %s in namespace %q", c.Name, hostname, namespace)
}

// What the reason of a stuck Challenge says, for [Cluster.ChallengeStuck].
const (
	StuckAt404 = "wrong status code '404'"
	StuckAtDNS = "no such host"
)

// ChallengeStuck checks that the hostname's Challenge is pending, with the text in its reason.
func (c *Cluster) ChallengeStuck(namespace, hostname, text string) Check {
	return func(ctx context.Context) error {
		challenge, err := c.Challenge(ctx, namespace, hostname)
		if err != nil {
			return err
		}
		if status := challenge.Status; status.State != cmacme.Pending || !strings.Contains(status.Reason, text) {
			return fmt.Errorf("%s is %q with reason %q, want pending with %q", c.describe(challenge), status.State, status.Reason, text)
		}
		return nil
	}
}

// Events returns the Events about an object, which need not exist.
func (c *Cluster) Events(ctx context.Context, object client.Object) ([]eventsv1.Event, error) {
	gvk, err := c.GroupVersionKindFor(object)
	if err != nil {
		return nil, err
	}
	namespace := object.GetNamespace()
	if namespace == "" {
		namespace = metav1.NamespaceDefault
	}
	var events eventsv1.EventList
	err = c.List(ctx, &events, client.InNamespace(namespace),
		client.MatchingFields{"regarding.kind": gvk.Kind, "regarding.name": object.GetName()})
	return events.Items, err
}

// Event returns an Event with this reason about the object, and fails if there is none.
func (c *Cluster) Event(ctx context.Context, object client.Object, reason string) (*eventsv1.Event, error) {
	events, err := c.Events(ctx, object)
	if err != nil {
		return nil, err
	}
	slices.SortStableFunc(events, func(a, b eventsv1.Event) int { return a.EventTime.Compare(b.EventTime.Time) })
	var others []string
	for i := range events {
		if events[i].Reason == reason {
			return &events[i], nil
		}
		others = append(others, events[i].Reason)
	}
	return nil, fmt.Errorf("%s has no %s Event, only %v", c.describe(object), reason, others)
}

// HasEvent checks that there is an Event with this reason about the object.
func (c *Cluster) HasEvent(object client.Object, reason string) Check {
	return func(ctx context.Context) error {
		_, err := c.Event(ctx, object, reason)
		return err
	}
}
