// Package cli holds what the commands share in talking to a person: output
// formats, styled and wrapped text, progress, and the exit status.
package cli

import (
	"errors"

	"github.com/spf13/cobra"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
)

// ErrFaults ends a command that did its work and has reported a fault.
var ErrFaults = errors.New("faults were found")

// Complete offers fixed values for a flag in the shell.
func Complete(cmd *cobra.Command, flag string, values ...string) {
	complete := cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
	utilruntime.Must(cmd.RegisterFlagCompletionFunc(flag, complete))
}
