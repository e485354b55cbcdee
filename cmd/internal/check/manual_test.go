package check

import (
	"os"
	"strings"
	"testing"
)

func TestTranscriptInTheManual(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/check.md")
	if err != nil {
		t.Fatal(err)
	}
	_, transcript, _ := strings.Cut(string(manual), "```console\n$ certfence check ")
	transcript, _, _ = strings.Cut(transcript, "```")
	arguments, want, _ := strings.Cut(transcript, "\n")

	t.Setenv("COLUMNS", "110")
	inFolder(t, map[string]string{
		"karmada/platform.yaml": issuer + solverGateway,
		"karmada/shop.yaml":     tenantGateway,
		"karmada/policies.yaml": propagate("issuers", issuers, "") + propagate("shop/gateways", gateways, ""),
	})
	if got, failed := run(t, "", strings.Fields(arguments)...); got != want || !failed {
		t.Errorf("failed is %t, and the output is\n%s", failed, got)
	}
}
