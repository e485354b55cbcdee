//go:build integration

package config

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	certutil "k8s.io/client-go/util/cert"

	"github.com/certfence/certfence/certs"
)

// trustedCAs are the serial numbers in the mutating registration's bundle.
func trustedCAs(t *testing.T) []string {
	t.Helper()
	certificates, err := certutil.ParseCertsPEM(mutating(t).Webhooks[0].ClientConfig.CABundle)
	must(t, err)
	var serials []string
	for _, certificate := range certificates {
		serials = append(serials, certificate.SerialNumber.String())
	}
	return serials
}

func TestReplicasAgreeOnOneCAAndTouchOnlyTheBundle(t *testing.T) {
	install(t, "member")
	// With no pod network, the Service leads to loopback by name. The registrations still refer to it.
	service := &corev1.Service{ObjectMeta: named("certfence"), Spec: corev1.ServiceSpec{Type: corev1.ServiceTypeExternalName, ExternalName: "localhost"}}
	must(t, admin.Delete(t.Context(), service))
	must(t, admin.Create(t.Context(), service))
	want := mutating(t).Webhooks

	config := serviceAccountConfig(t)
	var sources []*certs.Source
	for range 5 {
		sources = append(sources, startSourceWith(t, config, certs.Options{}))
	}
	awaitReady(t, sources...)
	if serials := trustedCAs(t); len(serials) != 1 {
		t.Errorf("got CAs %q, want one", serials)
	}
	got := mutating(t).Webhooks
	want[0].ClientConfig.CABundle = got[0].ClientConfig.CABundle
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("more than the bundle changed:\n%s", diff)
	}

	port := serveStandIn(t, sources...)
	for _, registration := range registrations() {
		must(t, admin.Patch(t.Context(), registration, jsonPatch(`{"op": "replace", "path": "/webhooks/0/clientConfig/service/port", "value": %d}`, port)))
	}
	awaitAnswers(t)
	settled := mutating(t).ResourceVersion
	for range sources {
		must(t, probe(t))
	}
	if mutating(t).ResourceVersion != settled {
		t.Error("the replicas keep writing the registration")
	}
}

func TestRegistrationsMayArriveLateAndChange(t *testing.T) {
	install(t, "member")
	for _, registration := range registrations() {
		must(t, admin.Delete(t.Context(), registration))
	}
	source := startSource(t, certs.Options{})
	awaitReady(t, source)
	port := serveStandIn(t, source)

	install(t, "member")
	for range 2 { // first a new host, then only a wiped bundle
		pointAt(t, port)
		eventually(t, 3*time.Second, func() error {
			if len(mutating(t).Webhooks[0].ClientConfig.CABundle) == 0 {
				return errors.New("no bundle")
			}
			return probe(t)
		})
	}
}

func TestNoCallFailsWhileTheCAIsReplaced(t *testing.T) {
	secret := &corev1.Secret{ObjectMeta: named("certfence-ca")}
	corrupt := jsonPatch(`{"op": "replace", "path": "/data/ca.pem", "value": "b29wcw=="}`)

	for name, test := range map[string]struct {
		lifetime, limit time.Duration
		damage          func(context.Context) error
	}{
		"by age": {10 * time.Second, 13 * time.Second, func(context.Context) error { return nil }},
		// The limits are too short for these CAs to be replaced by age.
		"after its Secret is deleted":   {12 * time.Second, 9 * time.Second, func(ctx context.Context) error { return admin.Delete(ctx, secret) }},
		"after its Secret is corrupted": {12 * time.Second, 9 * time.Second, func(ctx context.Context) error { return admin.Patch(ctx, secret, corrupt) }},
	} {
		t.Run(name, func(t *testing.T) {
			install(t, "member")
			options := certs.Options{Lifetime: test.lifetime, ExtraHosts: []string{"127.0.0.1"}}
			first, second := startSource(t, options), startSource(t, options)
			awaitReady(t, first, second)
			pointAt(t, serveStandIn(t, first, second))
			awaitAnswers(t)
			original := trustedCAs(t)[0]

			must(t, test.damage(t.Context()))
			calls, overlapped := 0, false
			eventually(t, test.limit, func() error {
				calls++
				must(t, probe(t))
				if trusted := trustedCAs(t); trusted[0] == original {
					overlapped = overlapped || len(trusted) > 1
					return errors.New("the first CA is still trusted")
				}
				return nil
			})
			// An abrupt switch fails calls for only milliseconds, which the probes can miss.
			if !overlapped {
				t.Error("the two CAs were never trusted together")
			}
			for range 10 {
				must(t, probe(t))
			}
			t.Logf("%d requests, each with two new handshakes", calls+10)
		})
	}
}

func TestSourceOutlastsMissingPermissionsAndOutages(t *testing.T) {
	install(t, "member")
	must(t, admin.Delete(t.Context(), &rbacv1.RoleBinding{ObjectMeta: named("certfence")}))
	var down atomic.Bool
	config := serviceAccountConfig(t)
	config.Wrap(func(next http.RoundTripper) http.RoundTripper { return outage{next, &down} })
	source := startSourceWith(t, config, certs.Options{Lifetime: 20 * time.Second})

	eventually(t, 5*time.Second, func() error {
		if err := source.Ready(nil); err == nil || !strings.Contains(err.Error(), "forbidden") {
			return fmt.Errorf("readiness does not name the missing permission: %w", err)
		}
		return nil
	})
	if !source.NotAfter().IsZero() {
		t.Errorf("with no certificate, the expiry is %s", source.NotAfter())
	}

	install(t, "member")
	port := serveStandIn(t, source)
	pointAt(t, port)
	awaitAnswers(t)
	awaitReady(t, source)

	down.Store(true)
	time.Sleep(1500 * time.Millisecond) // longer than a step of the rotation
	must(t, errors.Join(source.Ready(nil), probe(t)))
	pointAt(t, port)
	eventually(t, 5*time.Second, func() error {
		if probe(t) == nil {
			return errors.New("the bundle was injected during the outage")
		}
		return nil
	})
	down.Store(false)
	awaitAnswers(t)
}

// An outage stands in for an API server that takes no new requests.
type outage struct {
	next http.RoundTripper
	down *atomic.Bool
}

func (o outage) RoundTrip(request *http.Request) (*http.Response, error) {
	if o.down.Load() {
		return nil, errors.New("the API server is down")
	}
	return o.next.RoundTrip(request)
}
