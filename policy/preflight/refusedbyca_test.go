package preflight_test

import (
	"fmt"
	"strings"
	"testing"
)

func manyNames(count int) string {
	names := make([]string, count)
	for i := range names {
		names[i] = fmt.Sprintf("n%d.example.com", i)
	}
	return "dnsNames: [" + strings.Join(names, ",") + "]"
}

func TestRefusedByCA(t *testing.T) {
	const refused, address = "Fail/RefusedByCA", "ipAddresses: [192.0.2.10]"
	const keys = "; set the private key to RSA (2048, 3072, 4096) or ECDSA (256, 384)"
	runOrders(t, map[string]order{
		"too many names for the profile": {
			spec: manyNames(26), acme: "profile: tlsserver", want: refused,
			message: `the certificate has 26 names, and Let's Encrypt takes at most 25 under the profile "tlsserver"; split it`,
		},
		"too many for a declared CA": {
			spec: manyNames(3), acme: atOwnCA, authority: "limits: {namesPerOrder: 2}", want: refused,
			message: "the certificate has 3 names, and the CA takes at most 2; split it",
		},
		"too many on staging":       {spec: manyNames(101), acme: atStaging, want: refused},
		"more than we can evaluate": {spec: manyNames(1001), want: refused},
		"a withdrawn profile": {
			acme: "profile: tlsclient", want: refused,
			message: `ClusterIssuer "acme" asks for the profile "tlsclient", which Let's Encrypt has withdrawn; ` +
				"remove spec.acme.profile, or name another",
		},
		"an address": {
			spec: address, want: refused,
			message: `Let's Encrypt issues for an IP address such as 192.0.2.10 only under the profile "shortlived", ` +
				`which ClusterIssuer "acme" does not ask for; remove the address, or use an issuer with that profile`,
		},
		"an address as the common name": {
			spec: address + ", commonName: 192.0.2.10", acme: "profile: shortlived", want: refused,
			message: "Let's Encrypt takes no IP address as the common name; remove the common name 192.0.2.10",
		},
		"a duration that is passed on": {
			spec: "duration: 720h", acme: "enableDurationFeature: true", want: refused,
			message: `ClusterIssuer "acme" has enableDurationFeature, so it asks for the certificate's duration, ` +
				"and Let's Encrypt lets nobody choose one; remove the duration, or turn that feature off",
		},
		"an email address": {
			spec: "emailAddresses: [a@example.com]", want: refused,
			message: "Let's Encrypt signs no email addresses; remove them from the certificate",
		},
		"a URI": {
			spec: `uris: ["spiffe://example.com/a"]`, want: refused,
			message: "Let's Encrypt signs no URIs; remove them from the certificate",
		},
		"Ed25519": {spec: "privateKey: {algorithm: Ed25519}", want: refused, message: "Let's Encrypt signs no Ed25519 key" + keys},
		"P-521": {
			spec: "privateKey: {algorithm: ECDSA, size: 521}", want: refused, message: "Let's Encrypt signs no ECDSA key of 521 bits" + keys,
		},
		"a large RSA key": {spec: "privateKey: {size: 8192}", want: refused, message: "Let's Encrypt signs no RSA key of 8192 bits" + keys},
	})
}

func TestRequestsThatOnlyLookRefused(t *testing.T) {
	runOrders(t, map[string]order{
		"just enough names":               {spec: manyNames(25) + ", commonName: n0.example.com", acme: "profile: tlsserver", want: passes},
		"a limit that the policy raises":  {spec: manyNames(26), acme: "profile: tlsserver", authority: "limits: {namesPerOrder: 26}", want: passes},
		"a profile that we do not know":   {spec: manyNames(101) + ", ipAddresses: [192.0.2.10]", acme: "profile: future", want: passes},
		"a short-lived address":           {spec: "ipAddresses: [192.0.2.10]", acme: "profile: shortlived", want: passes},
		"a duration that is ignored":      {spec: "duration: 8760h", want: passes},
		"the feature without a duration":  {acme: "enableDurationFeature: true", want: passes},
		"the default ECDSA key":           {spec: "privateKey: {algorithm: ECDSA}", want: passes},
		"a key with only a rotation rule": {spec: "privateKey: {rotationPolicy: Always}", want: passes},
		"another CA": {
			spec: manyNames(101) + ", duration: 720h, privateKey: {algorithm: Ed25519}",
			acme: atGoogle + ", enableDurationFeature: true", want: passes,
		},
	})
}
