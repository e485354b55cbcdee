package certs

import (
	"bytes"
	"os"
	"slices"
	"testing"
	"time"
)

const day = 24 * time.Hour

var epoch = time.Date(2026, time.January, 1, 0, 0, 0, 0, time.UTC)

func mustAuthority(t *testing.T, now time.Time, lifetime time.Duration) authority {
	t.Helper()
	ca, err := newAuthority(now, lifetime)
	if err != nil {
		t.Fatal(err)
	}
	return ca
}

func mustEncode(t *testing.T, ring ...authority) []byte {
	t.Helper()
	data, err := keyring(ring).encode()
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// describe names each CA by when it was made.
func describe(ring keyring) []string {
	var names []string
	for _, ca := range ring {
		name := ca.created().Format(time.DateOnly)
		if ca.key == nil {
			name += " keyless"
		}
		names = append(names, name)
	}
	return names
}

func TestAdvance(t *testing.T) {
	timing := schedule{lifetime: 90 * day}
	january, march := mustAuthority(t, epoch, 90*day), mustAuthority(t, epoch.Add(60*day), 90*day)
	lost := authority{certificate: january.certificate}

	for name, test := range map[string]struct {
		ring  keyring
		after time.Duration
		want  []string
	}{
		"an empty keyring gets a CA":          {nil, 0, []string{"2026-01-01"}},
		"a young CA stays alone":              {keyring{january}, 60*day - time.Second, []string{"2026-01-01"}},
		"an ageing CA gets a successor":       {keyring{january}, 60 * day, []string{"2026-01-01", "2026-03-02"}},
		"both stay until the first expires":   {keyring{january, march}, 90 * day, []string{"2026-01-01", "2026-03-02"}},
		"an expired CA goes":                  {keyring{january, march}, 91 * day, []string{"2026-03-02"}},
		"after a long outage all are new":     {keyring{january, march}, 365 * day, []string{"2027-01-01"}},
		"a CA from a wrong clock goes":        {keyring{march}, 0, []string{"2026-01-01"}},
		"a CA with no key gets a successor":   {keyring{lost}, day, []string{"2026-01-01 keyless", "2026-01-02"}},
		"a CA with no key lasts the handover": {keyring{lost, march}, 60*day + timing.handover(), []string{"2026-01-01 keyless", "2026-03-02"}},
		"a CA with no key then goes":          {keyring{lost, march}, 60*day + timing.handover() + time.Second, []string{"2026-03-02"}},
	} {
		t.Run(name, func(t *testing.T) {
			ring, err := test.ring.advance(epoch.Add(test.after), timing)
			if err != nil {
				t.Fatal(err)
			}
			if got := describe(ring); !slices.Equal(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}

func TestParseKeyringKeepsWhatIsUsable(t *testing.T) {
	first, second := mustAuthority(t, epoch, day), mustAuthority(t, epoch.Add(day), day)
	both := mustEncode(t, first, second)

	for name, test := range map[string]struct {
		data []byte
		want []string
	}{
		"whole":         {both, []string{"2026-01-01", "2026-01-02"}},
		"not PEM":       {[]byte("oops"), nil},
		"cut short":     {both[:len(both)-40], []string{"2026-01-01", "2026-01-02 keyless"}},
		"no first line": {both[30:], []string{"2026-01-02"}},
		"the wrong key": {mustEncode(t, authority{first.certificate, second.key}), []string{"2026-01-01 keyless"}},
	} {
		if got := describe(parseKeyring(test.data)); !slices.Equal(got, test.want) {
			t.Errorf("%s: got %q, want %q", name, got, test.want)
		}
	}
}

// The fixture is a keyring as release 0.1 stored it, with throwaway keys. Never regenerate it.
func TestStoredFormatStillOpens(t *testing.T) {
	stored, err := os.ReadFile("testdata/keyring-0.1.pem")
	if err != nil {
		t.Fatal(err)
	}
	ring := parseKeyring(stored)
	if got, want := describe(ring), []string{"2026-01-01 keyless", "2026-01-02"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if !bytes.Equal(mustEncode(t, ring...), stored) {
		t.Error("the keyring is written back differently, so two releases would fight over the Secret")
	}
	if bytes.Contains(ring.bundle(), []byte("PRIVATE")) {
		t.Error("the bundle holds a key")
	}
}
