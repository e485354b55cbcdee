// Package ca holds what is known of each certificate authority.
package ca

import (
	"net/url"
	"strings"

	"github.com/certfence/certfence/policy"
)

// An Authority is what is known of one CA. The zero value is a private one that the policy does not declare.
type Authority struct {
	// BuiltIn and Declared say where it is described: in the table below, in the policy, or in both.
	BuiltIn, Declared bool
	Public            bool
	// AlwaysValidates is true of a CA that never issues without a challenge.
	AlwaysValidates bool
	// PreAuthorized is true of a CA that the policy says needs no challenge.
	PreAuthorized bool
	// Boulder is true of a CA that adds Boulder's rules to the standards.
	Boulder    bool
	Identities []string
}

var (
	letsEncrypt = Authority{AlwaysValidates: true, Boulder: true, Identities: []string{"letsencrypt.org"}}
	google      = Authority{AlwaysValidates: true, Identities: []string{"pki.goog"}}
	buypass     = Authority{Identities: []string{"buypass.com", "buypass.no"}}
	zeroSSL     = Authority{AlwaysValidates: true, Identities: []string{
		"sectigo.com", "trust-provider.com", "usertrust.com", "comodoca.com", "comodo.com", "entrust.net", "affirmtrust.com",
	}}
)

// builtIn holds the well-known public CAs by their directory's host.
var builtIn = map[string]Authority{
	"acme-v02.api.letsencrypt.org":         letsEncrypt,
	"acme-staging-v02.api.letsencrypt.org": letsEncrypt,
	"dv.acme-v02.api.pki.goog":             google,
	"dv.acme-v02.test-api.pki.goog":        google,
	"acme.zerossl.com":                     zeroSSL,
	"acme.ssl.com":                         {Identities: []string{"ssl.com"}},
	"api.buypass.com":                      buypass,
	"api.test4.buypass.no":                 buypass,
	// An incomplete list of identities would block falsely, so these have none.
	"acme-api.actalis.com": {},
	"acme.harica.gr":       {},
	"acme-v02.harica.gr":   {},
}

// Find prefers the policy's description of a CA to the built-in one.
func Find(directory string, declared []policy.Authority) Authority {
	var found Authority
	if parsed, err := url.Parse(directory); err == nil {
		known, isBuiltIn := builtIn[canonical(parsed.Hostname())]
		found, found.BuiltIn, found.Public = known, isBuiltIn, isBuiltIn
	}
	for _, candidate := range declared {
		if strings.TrimSuffix(candidate.Directory, "/") != strings.TrimSuffix(directory, "/") {
			continue
		}
		found.Declared, found.PreAuthorized = true, candidate.PreAuthorized
		found.Boulder = found.Boulder || candidate.Boulder
		found.Public, found.Identities = candidate.Public, nil
		for _, identity := range candidate.CAAIdentities {
			found.Identities = append(found.Identities, canonical(identity))
		}
	}
	return found
}

func canonical(name string) string { return strings.TrimSuffix(strings.ToLower(name), ".") }
