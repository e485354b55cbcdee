package fleet

import (
	"testing"
)

func TestIsBlank(t *testing.T) {
	for text, want := range map[string]bool{
		"": true, "# nothing\n": true, "---\n# Source: policy.yaml\n---\n": true, "{}": false, "---\n---\npaused: true\n": false, "[": false,
	} {
		if isBlank([]byte(text)) != want {
			t.Errorf("%q: want %t", text, want)
		}
	}
}
