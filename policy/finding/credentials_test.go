package finding_test

import (
	"testing"

	"github.com/certfence/certfence/policy/finding"
)

func TestWithoutCredentials(t *testing.T) {
	for _, row := range []struct{ text, want string }{
		{`Get "https://me:p@ss@vault.example/v1?token=s3cret": EOF`, `Get "https://vault.example/v1": EOF`},
		{"GET https://dns.example/api?key=s3cret: 403", "GET https://dns.example/api: 403"},
		{"bad key -----BEGIN EC PRIVATE KEY-----\nMHcC\n-----END EC PRIVATE KEY----- here", "bad key (key removed) here"},
		{"cut short: -----BEGIN PRIVATE KEY-----\nMHcC", "cut short: (key removed)"},
		{"visit https://portal.example/sfe/v1/unpause?jwt=abc now", "visit (link removed) now"},
		{"Authorization: Bearer abcdefgh12", "Authorization: Bearer (removed)"},
		{"Authorization: Basic bWU6cHc=", "Authorization: Basic (removed)"},
		{"jwt eyJhbGci.eyJzdWIi.c2ln is expired", "jwt (token removed) is expired"},
		{"form api_key=abc&zone=example.com", "form api_key=redacted&zone=example.com"},
		{"'http://shop.example/.well-known/acme-challenge/a-b_c': refused", "'http://shop.example/.well-known/acme-challenge/TOKEN': refused"},
		{`when querying endpoint, expected "a.b" but got: <html>`, `when querying endpoint, expected "KEY" but got: <html>`},
		{`secret "token" not found; is admin@example.com right?`, `secret "token" not found; is admin@example.com right?`},
	} {
		// A dump is scrubbed, and then quoted, so a second pass must change nothing.
		for _, text := range []string{row.text, row.want} {
			if got := finding.WithoutCredentials(text); got != row.want {
				t.Errorf("%q: got %q, want %q", text, got, row.want)
			}
		}
	}
}
