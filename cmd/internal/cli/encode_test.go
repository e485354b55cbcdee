package cli

import (
	"io"
	"maps"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"
)

func TestHostileTextSurvivesEncoding(t *testing.T) {
	want := map[string]string{"plain": "no", "lines": "one\ntwo", "accent": "bücher", "key\u202e": "x"}
	for _, hostile := range []string{"\x7f", "\u009b", "\u202e", "\x1b[2J", "\u0085", "\u2028", "\ufeff", "\uffff", "\x00"} {
		want["in "+hostile] = "shop" + hostile + "\n.example.com"
	}
	for format, write := range map[string]func(io.Writer, any) error{JSON: WriteJSON, YAML: WriteYAML} {
		var out strings.Builder
		if err := write(&out, want); err != nil {
			t.Fatalf("%s: %v", format, err)
		}
		if strings.ContainsFunc(out.String(), unprintable) || !strings.Contains(out.String(), "bücher") {
			t.Errorf("%s: escaped too little or too much: %q", format, &out)
		}
		var got map[string]string
		if err := yaml.Unmarshal([]byte(out.String()), &got); err != nil || !maps.Equal(got, want) {
			t.Errorf("%s: read back %q, %v", format, got, err)
		}
	}
}

func TestEscapesBeyondTheBasicPlane(t *testing.T) {
	var asJSON, asYAML strings.Builder
	if err := WriteJSON(&asJSON, "\U000E0001"); err != nil || asJSON.String() != `"\udb40\udc01"`+"\n" {
		t.Errorf("JSON: got %q, %v", &asJSON, err)
	}
	if err := WriteYAML(&asYAML, "\U000E0001"); err != nil || asYAML.String() != `"\U000E0001"`+"\n" {
		t.Errorf("YAML: got %q, %v", &asYAML, err)
	}
}
