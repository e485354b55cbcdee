package app_test

import (
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// The README's first commands need no cluster and no resolver, and give the same text on any day.
func TestTheExampleTranscriptsAreReal(t *testing.T) {
	t.Chdir("../../..")
	t.Setenv("COLUMNS", "100")
	t.Setenv("KUBECONFIG", os.DevNull)
	readme, err := os.ReadFile("README.md")
	must(t, err)

	want := map[string]struct {
		status int
		phrase string
	}{
		"scan":    {1, "GatewayNotFound: 4 stuck Challenges on member1"},
		"list":    {0, "NotIssued  PointsElsewhere"},
		"explain": {1, "DNS moved.example.com  ← first broken link"},
		"fix":     {0, "Plan: 2 overrides, and 4 deletions"},
	}
	commands := regexp.MustCompile(`(?m)^go run \./cmd/certfence (.*)$`).FindAllStringSubmatch(string(readme), -1)
	if len(commands) != len(want) {
		t.Fatalf("the README has %d commands, want %d", len(commands), len(want))
	}
	for _, command := range commands {
		args := strings.Fields(command[1])
		stdout, stderr, status := certfence(t, args...)
		if want := want[args[0]]; status != want.status || stderr != "" || !strings.Contains(stdout, want.phrase) {
			t.Errorf("%s: got status %d, want %+v:\n%s%s", command[0], status, want, stdout, stderr)
		}
	}

	block := transcript.FindStringSubmatch(string(readme))
	stdout, _, _ := certfence(t, strings.Fields(block[1])...)
	if diff := cmp.Diff(block[2], stdout); diff != "" && *update {
		updated := strings.Replace(string(readme), block[0], "```console\n$ certfence "+block[1]+"\n"+stdout+"```", 1)
		must(t, os.WriteFile("README.md", []byte(updated), 0o600))
	} else if diff != "" {
		t.Errorf("certfence %s (-README +got):\n%s", block[1], diff)
	}
}
