package cli

import (
	"slices"
	"testing"

	"github.com/certfence/certfence/policy"
)

func TestFailOn(t *testing.T) {
	findings := []struct {
		name    string
		verdict policy.Verdict
		action  policy.Action
	}{
		{"held", policy.Fail, policy.Hold},
		{"exempt", policy.Fail, policy.Allow},
		{"warn", policy.Warn, policy.Allow},
		{"unknown", policy.Unknown, ""},
		{"pass", policy.Pass, policy.Allow},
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
		for _, finding := range findings {
			if failOn.Fails(finding.verdict, finding.action) {
				got = append(got, finding.name)
			}
		}
		if !slices.Equal(got, want) {
			t.Errorf("%s fails on %v, want %v", level, got, want)
		}
	}
}
