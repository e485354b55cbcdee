package certs

import (
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
)

func registered(bundle []byte, configs ...admissionv1.WebhookClientConfig) registrations {
	r := &registration{}
	for _, config := range configs {
		config.CABundle = bundle
		r.Webhooks = append(r.Webhooks, webhook{config})
	}
	return registrations{r}
}

func TestANewCAIsServedOnlyOnceAPIServersTrustIt(t *testing.T) {
	old, successor := mustAuthority(t, epoch, 90*day), mustAuthority(t, epoch.Add(60*day), 90*day)
	both := keyring{old, successor}
	service := admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: "ns", Name: "certfence"}}
	r := &rotator{timing: schedule{90 * day}}
	now := successor.created()

	for _, step := range []struct {
		name            string
		wait            time.Duration
		stored, trusted keyring
		want            authority
		ready           bool
	}{
		{"nothing is injected", 0, both, nil, old, false},
		{"only the old CA is injected", 0, both, keyring{old}, old, true},
		{"injection keeps failing", day, both, keyring{old}, old, true},
		{"the old key is lost too", day, keyring{successor}, keyring{old}, old, true},
		{"both have just been injected", day, both, both, old, true},
		{"API servers may still lag", r.timing.settle() - 1, both, both, old, true},
		{"both have settled", 1, both, both, successor, true},
	} {
		now = now.Add(step.wait)
		if err := r.serve(t.Context(), step.stored, registered(step.trusted.bundle(), service), now); err != nil {
			t.Fatal(err)
		}
		if err := r.served.Load().certificate.Leaf.CheckSignatureFrom(step.want.certificate); err != nil {
			t.Errorf("%s: not served under %s: %v", step.name, step.want.certificate.Subject, err)
		}
		if err := r.ready(); (err == nil) != step.ready {
			t.Errorf("%s: readiness is %v", step.name, err)
		}
	}
}

// A stand-in API server's clock is decades from this replica's.
func TestAReplicaWithAWrongClockWritesNothing(t *testing.T) {
	for _, year := range []int{2001, 2201} {
		now := time.Date(year, time.June, 1, 0, 0, 0, 0, time.UTC)
		secret := corev1.Secret{Data: map[string][]byte{keyringKey: mustEncode(t, mustAuthority(t, now.Add(-day), defaultLifetime))}}
		server := httptest.NewServer(http.HandlerFunc(func(out http.ResponseWriter, in *http.Request) {
			out.Header().Set("Date", now.Format(http.TimeFormat))
			out.Header().Set("Content-Type", "application/json")
			if in.Method != http.MethodGet {
				t.Errorf("in %d: %s %s", year, in.Method, in.URL.Path)
			}
			if !strings.Contains(in.URL.Path, "/secrets/") {
				out.WriteHeader(http.StatusNotFound)
			} else if err := json.NewEncoder(out).Encode(secret); err != nil {
				t.Error(err)
			}
		}))
		t.Cleanup(server.Close)
		source, err := New(&rest.Config{Host: server.URL}, Options{Namespace: "certfence"})
		if err != nil {
			t.Fatal(err)
		}
		if err := errors.Join(source.provider.(*rotator).sync(t.Context()), source.Ready(nil)); err != nil {
			t.Errorf("in %d: %v", year, err)
		}
	}
}

func TestHostsComeFromTheRegistrations(t *testing.T) {
	got := registered(nil,
		admissionv1.WebhookClientConfig{Service: &admissionv1.ServiceReference{Namespace: "ns", Name: "certfence"}},
		admissionv1.WebhookClientConfig{URL: new("https://certfence.ns.svc/mutate")},
		admissionv1.WebhookClientConfig{URL: new("https://127.0.0.1:9443/mutate")},
		admissionv1.WebhookClientConfig{URL: new("https://[::1]:9443/mutate")},
	).hosts([]string{"extra.example"})
	if want := []string{"127.0.0.1", "::1", "certfence.ns.svc", "extra.example"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestTheRotatorSleepsUntilItsNextStep(t *testing.T) {
	timing := schedule{90 * day}
	ca := mustAuthority(t, epoch, 90*day)
	trusted := trustRecord{"serial": epoch.Add(time.Second)}
	for name, test := range map[string]struct{ age, want time.Duration }{
		"API servers load the bundle": {time.Second, timing.settle()},
		"a lost key's CA is dropped":  {time.Minute, timing.handover() - time.Minute},
		"nothing is due":              {day, maxWait},
		"a successor is due":          {60*day - time.Second, time.Second},
		"it expires":                  {90*day - time.Minute, time.Minute},
	} {
		if got := timing.untilNextStep(keyring{ca}, trusted, epoch.Add(test.age)); got != test.want {
			t.Errorf("%s: sleeps for %s, want %s", name, got, test.want)
		}
	}
}
