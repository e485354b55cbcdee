package app_test

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/certfence/certfence/cmd/internal/app"
	"github.com/certfence/certfence/policy/engine"
	"github.com/certfence/certfence/policy/finding"
	"github.com/certfence/certfence/test/casefile"
)

// caseReport has the fields of each command's JSON that a case can ask about.
type caseReport struct {
	Results []engine.Result
	Causes  []struct {
		finding.Finding
		Problem, Who, Advice string
		Findings             []finding.Finding
	}
	FirstBroken          finding.Finding
	ForTenant            string
	Overrides, Deletions []json.RawMessage
	Notes                []string
}

// caseFacts are what a line of "want" is matched against, by key.
type caseFacts map[string]string

func TestCases(t *testing.T) {
	casefile.Each(t, "../../../test/cases", func(t *testing.T, c casefile.Case) {
		subjects := runCase(t, c)
		want := strings.TrimSpace(c.Sections["want"])
		if want == "" {
			t.Fatal("the case expects nothing")
		}
		if whole := subjects["report"][0]; whole["exit"] == "2" && !strings.Contains(want, "exit=2") {
			t.Fatalf("exit status 2: %s", whole["mentions"])
		}
		for line := range strings.Lines(want) {
			words := strings.Fields(line)
			subject, forbidden := strings.CutPrefix(words[0], "no-")
			candidates := subjects[subject]
			if subject != "cause" && !forbidden && len(candidates) != 1 {
				t.Fatalf("%d results for %s, want 1", len(candidates), subject)
			}
			met := slices.ContainsFunc(candidates, func(facts caseFacts) bool { return facts.meet(t, words[1:]) })
			if met == forbidden {
				t.Errorf("want %s\ngot %s", line, subjects["report"][0]["output"])
			}
		}
	})
}

// runCase gives the facts about each subject, and holds the exit status against the verdicts.
func runCase(t *testing.T, c casefile.Case) map[string][]caseFacts {
	t.Helper()
	var stdout, stderr bytes.Buffer
	status := app.Run(t.Context(), slices.Concat([]string{"certfence"}, c.Command(), c.Flags()), strings.NewReader(""), &stdout, &stderr)
	var report caseReport
	if err := json.Unmarshal(stdout.Bytes(), &report); err != nil && status != 2 {
		t.Fatalf("no JSON report: %v\n%s", err, &stderr)
	}
	subjects := map[string][]caseFacts{"report": {{
		"exit": strconv.Itoa(status), "output": stdout.String(), "mentions": stderr.String() + strings.Join(report.Notes, " "),
		"broken": string(report.FirstBroken.Reason), "tenant": report.ForTenant,
		"overrides": strconv.Itoa(len(report.Overrides)), "deletions": strconv.Itoa(len(report.Deletions)),
	}}}
	failed := false
	for _, result := range report.Results {
		facts := caseFacts{"action": string(result.Action), "topology": "", "preflight": "", "mentions": ""}
		for check, decision := range map[string]*engine.Decision{"topology": result.Topology, "preflight": result.Preflight} {
			if decision != nil {
				facts[check] = string(decision.Verdict) + "/" + string(decision.Reason)
				facts["mentions"] += decision.Message + " "
				failed = failed || decision.Verdict == finding.Fail
			}
		}
		name := result.Namespace + "/" + result.Name
		subjects[name] = append(subjects[name], facts)
	}
	for _, cause := range report.Causes {
		facts := caseFacts{"is": string(cause.Verdict) + "/" + string(cause.Reason), "problem": cause.Problem, "who": cause.Who, "mentions": cause.Advice}
		for _, f := range cause.Findings {
			facts["mentions"] += " " + f.Message
		}
		subjects["cause"], failed = append(subjects["cause"], facts), failed || cause.Verdict == finding.Fail
	}
	// scan also fails on what is stuck or expired, however unsure the cause.
	if len(subjects) > 1 && failed != (status == 1) && (failed || len(report.Causes) == 0) {
		t.Errorf("exit status %d, although a Fail is %t", status, failed)
	}
	return subjects
}

var patternSyntax = strings.NewReplacer(`\|`, "|", `\*`, ".*", "~", `\s`)

func (f caseFacts) meet(t *testing.T, expectations []string) bool {
	t.Helper()
	for _, expectation := range expectations {
		key, pattern, _ := strings.Cut(expectation, "=")
		key, negated := strings.CutSuffix(key, "!")
		got, known := f[key]
		if !known {
			t.Fatalf("the case names the unknown key %q", key)
		}
		pattern = patternSyntax.Replace(regexp.QuoteMeta(pattern))
		if isText := slices.Contains([]string{"mentions", "tenant", "output"}, key); !isText {
			pattern = "^(" + pattern + ")$"
		}
		if regexp.MustCompile(pattern).MatchString(got) == negated {
			return false
		}
	}
	return true
}
