package policy

import (
	"flag"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var update = flag.Bool("update", false, "rewrite the tables in docs/reasons.md")

func TestTheDocsHaveTheTableOfReasons(t *testing.T) {
	const path = "../docs/reasons.md"
	page, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	const header = "| Reason | Verdict | Who acts | Meaning | What to do |\n|---|---|---|---|---|\n"
	parts := regexp.MustCompile(regexp.QuoteMeta(header)+`(\|.*\n)*`).Split(string(page), -1)
	groups := [][]reasonRow{sharedReasons, topologyReasons, preflightReasons, commandReasons}
	if len(parts) != len(groups)+1 {
		t.Fatalf("%s has %d tables of reasons, want %d", path, len(parts)-1, len(groups))
	}
	want := parts[0]
	for i, rows := range groups {
		want += header
		for _, row := range rows {
			want += row.markdown()
		}
		want += parts[i+1]
	}
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o600); err != nil {
			t.Fatal(err)
		}
	} else if diff := cmp.Diff(want, string(page)); diff != "" {
		t.Errorf("run \"go test ./policy -update\" (-want +got):\n%s", diff)
	}
}

func (r reasonRow) markdown() string {
	verdicts := strings.ReplaceAll(strings.Trim(fmt.Sprint(r.verdicts), "[]"), " ", " or ")
	who := r.who
	if r.advice == "" {
		who = ""
	}
	return fmt.Sprintf("| `%s` | %s | %s | %s | %s |\n", r.reason, verdicts, who, r.meaning, r.advice)
}

func TestEveryReasonHasOneRow(t *testing.T) {
	file, err := parser.ParseFile(token.NewFileSet(), "reason.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	declared := 0
	for node := range ast.Preorder(file) {
		if spec, ok := node.(*ast.ValueSpec); ok && fmt.Sprint(spec.Type) == "Reason" {
			declared++
			if name := spec.Names[0].Name; reasonRows[Reason(name)] == nil {
				t.Errorf("%s has no row", name)
			}
		}
	}
	if rows := len(sharedReasons) + len(topologyReasons) + len(preflightReasons) + len(commandReasons); rows != declared {
		t.Errorf("%d reasons have %d rows", declared, rows)
	}
}

func TestAReasonWithNoRowBlocksNothing(t *testing.T) {
	if got := Reason("FromALaterRelease").Verdict(); got != Unknown {
		t.Errorf("its verdict is %s", got)
	}
}
