package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/certfence/certfence/policy"
	"github.com/certfence/certfence/policy/finding"
)

// FailOn is the value of the --fail-on flag, which says what gives exit status 1.
type FailOn string

// The levels.
const (
	// FailOnAction counts only what enforce would act on, so an exempt Fail passes.
	FailOnAction FailOn = "action"
	// FailOnFail counts every Fail. It is the default.
	FailOnFail FailOn = "fail"
	// FailOnWarn also counts every Warn.
	FailOnWarn FailOn = "warn"
	// FailOnUnknown also counts what could not be checked.
	FailOnUnknown FailOn = "unknown"
)

var failOnLevels = []string{string(FailOnAction), string(FailOnFail), string(FailOnWarn), string(FailOnUnknown)}

// AddFlag adds --fail-on.
func (f *FailOn) AddFlag(cmd *cobra.Command) {
	*f = FailOnFail
	cmd.Flags().Var(f, "fail-on", "what gives exit status 1: action (only what enforce would act on), "+
		"fail, warn (Fail or Warn) or unknown (Fail, Warn or Unknown)")
	Complete(cmd, "fail-on", failOnLevels...)
}

// String implements pflag.Value.
func (f *FailOn) String() string { return string(*f) }

// Type implements pflag.Value.
func (*FailOn) Type() string { return "level" }

// Set implements pflag.Value. It ignores case, since reports capitalise the verdicts.
func (f *FailOn) Set(level string) error {
	level = strings.ToLower(level)
	if !slices.Contains(failOnLevels, level) {
		return fmt.Errorf("use one of %s", strings.Join(failOnLevels, ", "))
	}
	*f = FailOn(level)
	return nil
}

// Fails reports whether a finding gives exit status 1. The action is what enforce would do about it.
func (f *FailOn) Fails(verdict finding.Verdict, action policy.Action) bool {
	switch *f {
	case FailOnAction:
		return action != "" && action != policy.Allow
	case FailOnWarn:
		return verdict.WorseThan(finding.Unknown)
	case FailOnUnknown:
		return verdict.WorseThan(finding.Pass)
	default:
		return verdict == finding.Fail
	}
}
