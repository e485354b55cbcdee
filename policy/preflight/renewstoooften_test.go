package preflight_test

import (
	"testing"
)

func TestRenewsTooOften(t *testing.T) {
	const (
		warns = "Warn/RenewsTooOften"
		limit = ", but Let's Encrypt issues only 5 for one set of names in 168h, so some renewals are refused; "
		short = "profile: shortlived"
		daily = "notBefore: 2026-11-30T00:00:00Z, renewalTime: 2026-12-01T00:00:00Z"
	)
	runOrders(t, map[string]order{
		"just under the lifetime": {
			spec: "renewBefore: 2136h", want: warns,
			message: "with a lifetime of 2160h, the certificate renews about every 23h" + limit + "lower or remove renewBefore, which is 2136h",
		},
		"a tight loop": {
			spec: "renewBefore: 159h30m", acme: short, want: warns,
			message: "with a lifetime of 160h, the certificate renews as soon as it is issued" + limit +
				"lower or remove renewBefore, which is 159h30m",
		},
		"after an announced change": {
			spec: "renewBefore: 1056h", want: warns,
			message: "from 2028-02-16, with a lifetime of 1080h, the certificate renews about every 23h" + limit +
				"lower or remove renewBefore, which is 1056h",
		},
		"by percentage": {
			spec: "renewBeforePercentage: 79", acme: short, want: warns,
			message: "with a lifetime of 160h, the certificate renews about every 33h" + limit +
				"lower or remove renewBeforePercentage, which is 79",
		},
		"as its status shows": {
			acme: "profile: future", status: daily, want: warns,
			message: "the certificate renews about every 23h" + limit + "use certificates that live longer",
		},
		"at a declared CA": {acme: atOwnCA, authority: "limits: {certificatesPerSet: 1, period: 48h, lifetime: 24h}", want: warns},
		"with a duration that is passed on": {
			spec: "duration: 24h", acme: atOwnCA + ", enableDurationFeature: true", authority: "limits: {certificatesPerSet: 5}", want: warns,
		},

		"just slow enough":               {spec: "renewBeforePercentage: 78", acme: short, want: passes},
		"the default":                    {acme: short, want: passes},
		"over the real lifetime":         {spec: "renewBefore: 720h", acme: short, want: passes},
		"just the real lifetime":         {spec: "renewBefore: 1080h", acme: "profile: tlsserver", want: passes},
		"on staging":                     {spec: "renewBefore: 2136h", acme: atStaging, status: daily, want: passes},
		"a CA with no known limit":       {spec: "renewBefore: 2136h", acme: atGoogle, status: daily, want: passes},
		"a limit that the policy raises": {spec: "renewBefore: 2136h", authority: "limits: {certificatesPerSet: 50}", want: passes},
		"the CA chooses the time":        {spec: "renewBefore: 2136h", status: "acme: {ari: {}}", want: passes},
		"renewal is off":                 {spec: "renewBefore: 2136h, renewal: {policy: Disabled}", want: passes},
		"a temporary certificate": {
			meta: `annotations: {cert-manager.io/issue-temporary-certificate: "true"}`, status: daily, want: passes,
		},
	})
}
