package ca

import (
	"time"
)

// This file is the one table of what the public CAs are known to do. Their
// numbers change, so the policy's authorities can override them.

const day = 24 * time.Hour

var letsEncryptProfiles = map[string]Profile{
	"":           classic,
	"classic":    classic,
	"tlsserver":  {Names: 25, Lifetimes: []Lifetime{{Duration: 45 * day}}},
	"shortlived": {Names: 25, Lifetimes: []Lifetime{{Duration: 160 * time.Hour}}, IPAddresses: true},
	"tlsclient":  {Withdrawn: true},
}

var classic = Profile{Names: 100, Lifetimes: []Lifetime{
	{Duration: 90 * day},
	{Duration: 64 * day, From: date(2027, time.February, 10)},
	{Duration: 45 * day, From: date(2028, time.February, 16)},
}}

var (
	letsEncrypt = Authority{
		Name: "Let's Encrypt", AlwaysValidates: true, Boulder: true, Identities: []string{"letsencrypt.org"},
		LegacyAccounts: "https://acme-v01.api.letsencrypt.org/acme/reg/",
		Requests:       letsEncryptRequests,
		SetLimit:       SetLimit{Certificates: 5, Period: 7 * day},
		profiles:       letsEncryptProfiles,

		AuthorizationReuse: 30 * day,
	}
	letsEncryptStaging = Authority{
		Name: "Let's Encrypt", AlwaysValidates: true, Boulder: true, Identities: []string{"letsencrypt.org"},
		LegacyAccounts: "https://acme-staging.api.letsencrypt.org/acme/reg/",
		Requests:       letsEncryptRequests,
		profiles:       letsEncryptProfiles,

		AuthorizationReuse: 30 * day,
	}
	letsEncryptRequests = &Requests{RSASizes: []int{2048, 3072, 4096}, ECDSASizes: []int{256, 384}}

	google  = Authority{Name: "Google Trust Services", AlwaysValidates: true, Identities: []string{"pki.goog"}}
	zeroSSL = Authority{Name: "ZeroSSL", AlwaysValidates: true, Identities: []string{
		"sectigo.com", "trust-provider.com", "usertrust.com", "comodoca.com", "comodo.com",
		"entrust.net", "affirmtrust.com",
	}}
	buypass = Authority{
		Name: "Buypass", Identities: []string{"buypass.com", "buypass.no"}, Closed: date(2025, time.October, 15),
	}
)

// builtIn holds the well-known public CAs by their directory's host.
var builtIn = map[string]Authority{
	"acme-v02.api.letsencrypt.org":         letsEncrypt,
	"acme-staging-v02.api.letsencrypt.org": letsEncryptStaging,
	"dv.acme-v02.api.pki.goog":             google,
	"dv.acme-v02.test-api.pki.goog":        google,
	"acme.zerossl.com":                     zeroSSL,
	"acme.ssl.com":                         {Name: "SSL.com", Identities: []string{"ssl.com"}},
	"api.buypass.com":                      buypass,
	"api.test4.buypass.no":                 buypass,
	// An incomplete list of identities would block falsely, so these have none.
	"acme-api.actalis.com": {Name: "Actalis"},
	"acme.harica.gr":       {Name: "HARICA"},
	"acme-v02.harica.gr":   {Name: "HARICA"},
}

func date(year int, month time.Month, day int) time.Time {
	return time.Date(year, month, day, 0, 0, 0, 0, time.UTC)
}
