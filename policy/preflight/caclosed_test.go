package preflight_test

import (
	"testing"
)

func TestCAClosed(t *testing.T) {
	const buypass = "server: https://api.buypass.com/acme/directory"
	runOrders(t, map[string]order{
		"Buypass": {
			acme: buypass, want: "Warn/CAClosed",
			message: `ClusterIssuer "acme" orders from Buypass, which stopped issuing on 2025-10-15; move it to another CA`,
		},
		"it hides no Fail": {acme: buypass, zone: `example.com. CAA 0 issue ";"`, want: "Fail/CAAForbids"},
	})
}
