package preflight

import (
	"net/url"
	"strings"

	"github.com/certfence/certfence/policy"
)

// An authority is what is known of a CA. The zero value is a private one.
type authority struct {
	public     bool
	identities []string
	// lenient is set for CAs known not to run Boulder. They are spared the
	// rules that Boulder adds to the standards, which could block them falsely.
	lenient bool
}

var (
	letsEncrypt = authority{public: true, identities: []string{"letsencrypt.org"}}
	google      = otherPublicCA("pki.goog")
	buypass     = otherPublicCA("buypass.com", "buypass.no")
	zeroSSL     = otherPublicCA("sectigo.com", "trust-provider.com", "usertrust.com",
		"comodoca.com", "comodo.com", "entrust.net", "affirmtrust.com")
)

// builtIn holds the well-known public CAs by their directory's host.
var builtIn = map[string]authority{
	"acme-v02.api.letsencrypt.org":         letsEncrypt,
	"acme-staging-v02.api.letsencrypt.org": letsEncrypt,
	"dv.acme-v02.api.pki.goog":             google,
	"dv.acme-v02.test-api.pki.goog":        google,
	"acme.zerossl.com":                     zeroSSL,
	"acme.ssl.com":                         otherPublicCA("ssl.com"),
	"api.buypass.com":                      buypass,
	"api.test4.buypass.no":                 buypass,
	// An incomplete list of identities would block falsely, so these have none.
	"acme-api.actalis.com": otherPublicCA(),
	"acme.harica.gr":       otherPublicCA(),
}

func otherPublicCA(identities ...string) authority {
	return authority{public: true, identities: identities, lenient: true}
}

// findAuthority prefers the policy's description of a CA to the built-in one.
func findAuthority(directory string, declared []policy.Authority) authority {
	var found authority
	if parsed, err := url.Parse(directory); err == nil {
		found = builtIn[canonical(parsed.Hostname())]
	}
	for _, candidate := range declared {
		if strings.TrimSuffix(candidate.Directory, "/") != strings.TrimSuffix(directory, "/") {
			continue
		}
		found.public, found.identities = candidate.Public, nil
		for _, identity := range candidate.CAAIdentities {
			found.identities = append(found.identities, canonical(identity))
		}
	}
	return found
}
