package app_test

import (
	"flag"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var (
	update     = flag.Bool("update", false, "rewrite the transcripts in the docs")
	transcript = regexp.MustCompile("(?s)```console\n\\$ certfence ([^\n]*)\n(.*?)```")
)

// The README's first commands need no cluster and no resolver, and give the same text on any day.
func TestTheTranscriptsAreReal(t *testing.T) {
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

	for path, count := range map[string]int{"README.md": 1, "docs/scan.md": 2} {
		page, err := os.ReadFile(path)
		must(t, err)
		actual := transcript.ReplaceAllStringFunc(string(page), func(block string) string {
			command := transcript.FindStringSubmatch(block)[1]
			stdout, _, _ := certfence(t, strings.Fields(command)...)
			count--
			return "```console\n$ certfence " + command + "\n" + stdout + "```"
		})
		if *update {
			must(t, os.WriteFile(path, []byte(actual), 0o600))
		} else if diff := cmp.Diff(string(page), actual); diff != "" || count != 0 {
			t.Errorf("%s lacks %d transcripts, or they differ (-docs +got):\n%s", path, count, diff)
		}
	}
}
