package finding

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the tables in docs/reasons.md")

func TestTheDocsHaveTheTableOfReasons(t *testing.T) {
	const path = "../../docs/reasons.md"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	const header = "| Reason | Verdict | Who acts | Meaning | What to do |\n|---|---|---|---|---|\n"
	parts := regexp.MustCompile(regexp.QuoteMeta(header)+`(\|.*\n)*`).Split(string(page), -1)
	groups := []string{"shared", "topology", "preflight", "diagnosis", "served"}
	if len(parts) != len(groups)+1 {
		t.Fatalf("%s has %d tables of reasons, want %d", path, len(parts)-1, len(groups))
	}
	want := parts[0]
	for i, group := range groups {
		want += header
		for _, reason := range declaredIn(t, group) {
			want += markdown(reason)
		}
		want += parts[i+1]
	}
	for reason := range declared {
		if !strings.Contains(want, markdown(reason)) {
			t.Errorf("%s is in none of the tables", reason)
		}
	}
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want, string(page)); diff != "" {
		t.Errorf("run \"go test ./policy/finding -update\" (-want +got):\n%s", diff)
	}
}

// declaredIn gives the reasons of one group's file, in its order.
func declaredIn(t *testing.T, group string) (reasons []Reason) {
	t.Helper()
	source, err := os.ReadFile("reasons_" + group + ".go")
	if err != nil {
		t.Fatal(err)
	}
	for _, match := range regexp.MustCompile(`(\w+) = declare\("(\w+)"`).FindAllStringSubmatch(string(source), -1) {
		if match[1] != match[2] {
			t.Errorf("%s has the code %s", match[1], match[2])
		}
		reasons = append(reasons, Reason(match[2]))
	}
	return reasons
}

func markdown(r Reason) string {
	verdicts := strings.ReplaceAll(strings.Trim(fmt.Sprint(r.facts().verdicts), "[]"), " ", " or ")
	who := r.Who()
	if r.Advice() == "" {
		who = ""
	}
	return fmt.Sprintf("| `%s` | %s | %s | %s | %s |\n", r, verdicts, who, r.Meaning(), r.Advice())
}

func TestAnUndeclaredReasonBlocksNothing(t *testing.T) {
	if got := Reason("FromALaterRelease").Verdict(); got != Unknown {
		t.Errorf("its verdict is %s", got)
	}
}
