package finding_test

import (
	"testing"

	"github.com/certfence/certfence/policy/finding"
)

func TestPrintable(t *testing.T) {
	for text, want := range map[string]string{
		"plain <b>é</b>":        "plain <b>é</b>",
		"a\nb\x1b[2J":           `a\nb\x1b[2J`,
		"\u202egpj":             `\u202egpj`,
		"\xff":                  `\ufffd`,
		"éééééééééééé":          "éééééééé...",
		"twenty bytes exactly":  "twenty bytes exactly",
		"twenty-one bytes long": "twenty-one bytes ...",
	} {
		if got := finding.Printable(text, 20); got != want {
			t.Errorf("Printable(%q) = %q, want %q", text, got, want)
		}
	}
}
