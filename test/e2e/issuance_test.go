//go:build e2e

package e2e

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	cmacme "github.com/cert-manager/cert-manager/pkg/apis/acme/v1"
	cmapi "github.com/cert-manager/cert-manager/pkg/apis/certmanager/v1"
	cmmeta "github.com/cert-manager/cert-manager/pkg/apis/meta/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/certfence/certfence/policy/certmanager"
	"github.com/certfence/certfence/test/lab"
)

// When its cache of Secrets lags, cert-manager may replace its private key in mid-order, and with
// it the request, the Order and the Challenges. It may also issue again as soon as it has issued.
// The steps in this file allow for both.

// issuanceOver checks that the Certificate is Ready, and that cert-manager has tidied up after issuing it.
func issuanceOver(c *lab.Cluster, certificate *cmapi.Certificate) lab.Check {
	return func(ctx context.Context) error {
		if err := c.CertificateReady(certificate)(ctx); err != nil {
			return err
		}
		if certmanager.Condition(certificate, cmapi.CertificateConditionIssuing) != nil || certificate.Status.NextPrivateKeySecretName != nil {
			return fmt.Errorf("%s is still being issued", certificate.Name)
		}
		return nil
	}
}

// delivered checks that the control plane has finished issuing for the name, and that the member has the result.
func (f *fleet) delivered(member *lab.Cluster, namespace, hostname string) lab.Check {
	return func(ctx context.Context) error {
		issued, copied := lab.SecretFor(namespace, hostname), lab.SecretFor(namespace, hostname)
		over := issuanceOver(f.ControlPlane, lab.CertificateFor(namespace, hostname))
		if err := allOf(over, f.ControlPlane.Has(issued), member.Has(copied))(ctx); err != nil {
			return err
		}
		if !bytes.Equal(issued.Data[corev1.TLSCertKey], copied.Data[corev1.TLSCertKey]) {
			return fmt.Errorf("%s does not have the control plane's certificate for %s", member.Name, hostname)
		}
		return nil
	}
}

// startRenewal does what `cmctl renew` does: the status write with which any renewal begins.
// It returns a check that the Certificate has been issued since.
func startRenewal(t *testing.T, c *lab.Cluster, certificate *cmapi.Certificate) (renewed lab.Check) {
	t.Helper()
	eventually(t, func(ctx context.Context) error {
		if err := issuanceOver(c, certificate)(ctx); err != nil {
			return err
		}
		certificate.Status.Conditions = append(certificate.Status.Conditions, cmapi.CertificateCondition{
			Type: cmapi.CertificateConditionIssuing, Status: cmmeta.ConditionTrue, Reason: "ManuallyTriggered",
			LastTransitionTime: new(metav1.Now()), ObservedGeneration: certificate.Generation,
		})
		return c.Status().Update(ctx, certificate)
	})
	before := ptr.Deref(certificate.Status.Revision, 0)
	return func(ctx context.Context) error {
		if err := c.CertificateReady(certificate)(ctx); err != nil || ptr.Deref(certificate.Status.Revision, 0) > before {
			return err
		}
		return fmt.Errorf("%s has not been renewed", certificate.Name)
	}
}

// currentOrder returns the Certificate's Order and its Challenges. It passes over
// an Order whose private key is gone, since cert-manager is about to replace that.
func currentOrder(ctx context.Context, c *lab.Cluster, certificate *cmapi.Certificate) (*cmacme.Order, []cmacme.Challenge, error) {
	var orders cmacme.OrderList
	var challenges cmacme.ChallengeList
	namespace := client.InNamespace(certificate.Namespace)
	if err := errors.Join(c.List(ctx, &orders, namespace), c.List(ctx, &challenges, namespace)); err != nil {
		return nil, nil, err
	}
	for i := range orders.Items {
		order := &orders.Items[i]
		if order.Annotations[cmapi.CertificateNameKey] == certificate.Name && c.Has(privateKeyOf(order))(ctx) == nil {
			return order, slices.DeleteFunc(challenges.Items, func(challenge cmacme.Challenge) bool {
				return !metav1.IsControlledBy(&challenge, order)
			}), nil
		}
	}
	return nil, nil, fmt.Errorf("%s has no Order under way", certificate.Name)
}

// awaitChallenge returns the Certificate's current Order once that has a Challenge.
func awaitChallenge(t *testing.T, c *lab.Cluster, certificate *cmapi.Certificate) (order *cmacme.Order) {
	t.Helper()
	eventually(t, func(ctx context.Context) (err error) {
		var challenges []cmacme.Challenge
		if order, challenges, err = currentOrder(ctx, c, certificate); err != nil || len(challenges) > 0 {
			return err
		}
		return fmt.Errorf("%s has no Challenge", order.Name)
	})
	return order
}

func privateKeyOf(order *cmacme.Order) *corev1.Secret {
	return &corev1.Secret{ObjectMeta: lab.Meta(order.Namespace, order.Annotations[cmapi.CertificateRequestPrivateKeyAnnotationKey])}
}

// expectOneOrder waits for the only Certificate of a namespace to be issued, and expects that to have taken
// one Order. If cert-manager has made a second private key, it may have placed one for each of its requests.
func expectOneOrder(t *testing.T, c *lab.Cluster, certificate *cmapi.Certificate) {
	t.Helper()
	eventually(t, issuanceOver(c, certificate))
	created := func(resource, controller string) int {
		attempts, err := attemptsToCreate(c, resource, certificate.Namespace).list()
		must(t, err)
		return len(slices.DeleteFunc(attempts, func(w lab.Write) bool {
			return w.Status.Code != http.StatusCreated || !strings.Contains(w.UserAgent, controller)
		}))
	}
	keys, limit := created("secrets", "key-manager"), 1
	if keys > 1 {
		limit = created("certificaterequests", "request-manager")
	}
	if orders := created("orders", "issuer-acme"); orders < 1 || orders > limit {
		t.Errorf("with %d private keys, cert-manager created %d Orders in %s, want 1 to %d", keys, orders, certificate.Namespace, limit)
	}
}
