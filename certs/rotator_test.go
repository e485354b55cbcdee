package certs

import (
	"slices"
	"testing"
	"time"

	admissionv1 "k8s.io/api/admissionregistration/v1"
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
