package cli

import (
	"slices"
	"testing"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
)

func TestFailOn(t *testing.T) {
	findings := []struct {
		name    string
		verdict finding.Verdict
		action  policy.Action
	}{
		{"held", finding.Fail, policy.Hold},
		{"exempt", finding.Fail, policy.Allow},
		{"warn", finding.Warn, policy.Allow},
		{"unknown", finding.Unknown, ""},
		{"pass", finding.Pass, policy.Allow},
	}
	for level, want := range map[string][]string{
		"action":  {"held"},
		"fail":    {"held", "exempt"},
		"Warn":    {"held", "exempt", "warn"},
		"unknown": {"held", "exempt", "warn", "unknown"},
	} {
		var failOn FailOn
		if err := failOn.Set(level); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, f := range findings {
			if failOn.Fails(f.verdict, f.action) {
				got = append(got, f.name)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s fails on %v, want %v", level, got, want)
		}
	}
}
