package app_test

import (
	"bytes"
	"encoding/json"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"

	"github.com/certfence/certfence/cmd/internal/app"
	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/engine"
)

func TestCases(t *testing.T) {
	paths, err := filepath.Glob("../../../test/cases/*.txtar")
	if err != nil || len(paths) == 0 {
		t.Fatalf("found %d cases: %v", len(paths), err)
	}
	for _, path := range paths {
		t.Run(strings.TrimSuffix(filepath.Base(path), ".txtar"), func(t *testing.T) {
			t.Parallel()
			sections := readSections(t, path)
			compare(t, check(t, sections), strings.Fields(sections["want"]))
		})
	}
}

func readSections(t *testing.T, path string) map[string]string {
	t.Helper()
	archive, err := txtar.ParseFile(path)
	if err != nil {
		t.Fatal(err)
	}
	sections := map[string]string{}
	for _, file := range archive.Files {
		sections[file.Name] = string(file.Data)
	}
	return sections
}

// check runs the command, and holds its exit status against its own verdicts.
func check(t *testing.T, sections map[string]string) []engine.Result {
	t.Helper()
	policyFile := writeFile(t, "policy.yaml", sections["policy.yaml"])
	args := []string{"certfence", "check", "-o", "json", "--role", strings.TrimSpace(sections["role"]), "-f", "-", "--policy", policyFile}
	args = append(args, "--resolver", serveFaultyZone(t, sections["zone"], sections["faults"]))
	if zone, found := sections["zone2"]; found {
		args = append(args, "--resolver", serveFaultyZone(t, zone, sections["faults2"]))
	}

	var stdout, stderr bytes.Buffer
	status := app.Run(t.Context(), args, strings.NewReader(sections["cluster.yaml"]), &stdout, &stderr)
	var report struct {
		Results []engine.Result `json:"results"`
	}
	if err := json.Unmarshal(stdout.Bytes(), &report); err != nil {
		t.Fatalf("no JSON report: %v\n%s", err, &stderr)
	}
	wantStatus := 0
	if slices.ContainsFunc(report.Results, engine.Result.Failed) {
		wantStatus = 1
	}
	if status != wantStatus {
		t.Errorf("exit status %d, want %d", status, wantStatus)
	}
	return report.Results
}

func serveFaultyZone(t *testing.T, zone, faults string) (address string) {
	t.Helper()
	server := serveZone(t, zone)
	must(t, server.SetFaults(faults))
	return server.Addr()
}

func compare(t *testing.T, results []engine.Result, want []string) {
	t.Helper()
	if len(want) < 2 {
		t.Fatal("the case expects nothing")
	}
	results = slices.DeleteFunc(results, func(r engine.Result) bool { return r.Namespace+"/"+r.Name != want[0] })
	if len(results) != 1 {
		t.Fatalf("%d results for %s, want 1", len(results), want[0])
	}
	got := map[string]string{"action": string(results[0].Action)}
	for name, decision := range map[string]*policy.Decision{"topology": results[0].Topology, "preflight": results[0].Preflight} {
		if decision != nil {
			got[name] = string(decision.Verdict) + "/" + string(decision.Reason)
			got["mentions"] += decision.Message + "\n"
		}
	}
	for _, expectation := range want[1:] {
		key, value, _ := strings.Cut(expectation, "=")
		if got[key] != value && (key != "mentions" || !strings.Contains(got[key], value)) {
			t.Errorf("%s is %q, want %q\n%s", key, got[key], value, got["mentions"])
		}
	}
}
