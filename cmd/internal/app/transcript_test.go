package app_test

import (
	"bytes"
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
	dates      = regexp.MustCompile(`\d{4}-\d\d-\d\d|\d\d:\d\d`)
)

func TestTheDocsTranscriptsAreReal(t *testing.T) {
	t.Setenv("COLUMNS", "100")
	w := newWorld()
	w.unissue()
	w.zone = elsewhere
	w.failRenewal("blog.example.com", 12, "Failed to create Order: 429 urn:ietf:params:acme:error:rateLimited: "+
		"too many certificates (5) already issued for this exact set of identifiers")
	enforce := writeFile(t, "enforce.yaml", "{version: 1, topology: {mode: enforce}, preflight: {edge: {addresses: [192.0.2.10]}}}")

	for page, count := range map[string]int{"scan.md": 3, "explain.md": 1} {
		text, err := os.ReadFile("../../../docs/" + page)
		must(t, err)
		blocks := transcript.FindAllStringSubmatch(string(text), -1)
		if len(blocks) != count {
			t.Errorf("%s has %d transcripts, want %d", page, len(blocks), count)
		}
		for _, block := range blocks {
			output, _ := w.run(t, strings.Fields(strings.Replace(block[1], "enforce.yaml", enforce, 1))...)
			got := dates.ReplaceAllString(output, "DATE")
			want, abridged := strings.CutPrefix(dates.ReplaceAllString(block[2], "DATE"), "...\n")
			if abridged && want != "" && strings.Contains(got, want) {
				continue
			}
			if diff := cmp.Diff(want, got); diff != "" && *update && !abridged {
				text = bytes.Replace(text, []byte(block[2]), []byte(output), 1)
				must(t, os.WriteFile("../../../docs/"+page, text, 0o600))
			} else if diff != "" {
				t.Errorf("%s: certfence %s (-docs +got):\n%s", page, block[1], diff)
			}
		}
	}
}
