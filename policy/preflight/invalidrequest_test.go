package preflight_test

import (
	"strings"
	"testing"

	"github.com/certfence/certfence/policy/certmanager"
)

func TestInvalidRequest(t *testing.T) {
	const invalid, webhook = "Fail/InvalidRequest", "cert-manager's webhook refuses the Certificate: "
	long := strings.Repeat("a", 60) + ".example.com"
	runOrders(t, map[string]order{
		"a common name that is not listed": {
			spec: "commonName: example.com", want: invalid,
			message: `the common name "example.com" is not among the certificate's DNS names or IP addresses, ` +
				"so cert-manager places no ACME order; add it to them, or remove the common name",
		},
		"listed in another case": {
			spec: "commonName: Shop.example.com", want: invalid,
			message: `the common name "Shop.example.com" is among the DNS names only in another case, ` +
				"so cert-manager places no ACME order; write both in lower case",
		},
		"a common name alone":        {spec: "commonName: shop.example.com, dnsNames: []", want: invalid},
		"in a literal subject":       {spec: `literalSubject: "O=Shop, CN=example.com"`, want: invalid},
		"listed":                     {spec: "commonName: shop.example.com", want: passes},
		"listed, in a literal one":   {spec: `literalSubject: "CN=shop.example.com,O=Shop"`, want: passes},
		"a literal one with escapes": {spec: `literalSubject: 'CN=shop\2eexample.com'`, want: passes},
		"listed as an address":       {spec: "commonName: 192.0.2.10, ipAddresses: [192.0.2.10]", acme: atGoogle, want: passes},

		"a long common name": {
			spec: "commonName: " + long + ", dnsNames: [" + long + "]", want: invalid,
			message: webhook + "its common name is longer than 64 bytes; remove it, and keep the name among the DNS names",
		},
		"no IP address": {
			spec: "ipAddresses: [192.0.2.0/24]", want: invalid,
			message: webhook + `"192.0.2.0/24" is not an IP address; correct or remove it`,
		},
		"all of the lifetime": {
			spec: "renewBeforePercentage: 100", want: invalid,
			message: webhook + "renewBeforePercentage is 100, and must be from 1 to 99; correct or remove it",
		},
		"a small RSA key": {
			spec: "privateKey: {size: 1024}", want: invalid,
			message: webhook + "an RSA key cannot have 1024 bits; set its size to 2048, 3072 or 4096",
		},
		"ECDSA with RSA's size": {
			spec: "privateKey: {algorithm: ECDSA, size: 2048}", want: invalid,
			message: webhook + "an ECDSA key cannot have 2048 bits; set its size to 256 or 384",
		},
		"a short duration": {
			spec: "duration: 30m", want: invalid, message: webhook + "its duration of 30m is under 1h; raise or remove it",
		},
		"two ways to renew": {
			spec: "renewBefore: 720h, renewBeforePercentage: 30", want: invalid,
			message: webhook + "it has both renewBefore and renewBeforePercentage; remove one",
		},
		"renewal before issuance": {
			spec: "duration: 720h, renewBefore: 720h", want: invalid,
			message: webhook + "renewBefore is 720h, and must be at least 5m and less than the duration of 720h; correct or remove it",
		},
		"stored, so past the webhook": {spec: "duration: 720h, renewBefore: 720h", meta: "uid: u", want: passes},
		"already ordered":             {spec: "duration: 30m", stage: certmanager.OrderCreate, want: passes},
	})
}
